"""The gate, rollback and the kept releases."""

import os
import stat

import pytest

from recsys import Recommender, RecsysError
from recsys.errors import HeldError
from recsys.pipeline import accuracy_drift
from recsys.releases.draft import Draft


def edges(project):
    return project.warehouse("FROM inferred_trust_edges ORDER BY ALL")


def test_hold_accept_and_roll_back(service):
    results, inferred = service.results(), edges(service)
    service.warehouse(
        "DELETE FROM listens WHERE rowid % 10 > 0; DELETE FROM trust_edges WHERE rowid % 5 = 0"
    )
    assert "listens shrank" in service.cli("run", expect=3).stderr
    assert (service.results(), edges(service)) == (results, inferred)
    assert "held" in service.cli("status", expect=1).stderr

    service.cli("run", "--accept")
    assert service.live() == 3
    assert service.results() != results
    assert service.edges_agree()

    service.cli("rollback")
    assert (service.live(), service.results(), edges(service)) == (1, results, inferred)
    service.cli("run", expect=3)
    assert service.statuses() == ["published", "held", "published", "held"]


def test_a_rolled_back_result_is_not_republished(service):
    service.warehouse("CREATE TABLE good AS FROM listens; UPDATE listens SET play_count = 1")
    api = service.api()
    api.run()
    assert api.rollback() == 1
    with pytest.raises(HeldError, match="release 2, which was rolled back"):
        api.run()
    service.insert("listens", [("1", "new", 1)])
    with pytest.raises(HeldError, match="undo the change that it brought to listens"):
        api.run()
    service.warehouse("TRUNCATE listens; INSERT INTO listens FROM good WHERE rowid > 0")
    assert api.run().status == "published"
    assert api.rollback() == 1  # not the bad release between them


def test_a_rolled_back_setting_is_held_even_when_data_moves_on(service):
    service.api(cfbis__formula=1).run()
    service.api().rollback()
    service.insert("listens", [("1", "new", 1)])
    with pytest.raises(HeldError, match="rolled back"):
        service.api(cfbis__formula=1).run()
    assert service.api().run().status == "published"


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"cfbis__min_common": 1000}, "artist_neighbors had rows and is now empty"),
        ({"cfbis__input": "ratings"}, "CFBIS would read ratings"),
        ({"lists__model": "popular"}, "coverage of recommendations"),
    ],
)
def test_drift_holds_a_run(service, settings, reason):
    with pytest.raises(HeldError, match=reason):
        service.api(**settings).run()
    assert service.live() == 1
    assert [path.name for path in service.config.releases.iterdir()] == ["1"]


def test_data_that_lowers_accuracy_holds_a_run_whatever_else_changes(project):
    project.fill(users=1500, artists=2000, listens_per_user=40, rated_share=0)
    project.configure(lists__model="nbi", gate__max_input_shrink=1)
    project.api().run(only="recommendations")
    project.warehouse("UPDATE listens SET user_id = hash(rowid) % 1500 + 1")
    for settings in {}, {"friends__max_friends": 500}, {"privacy__min_listeners": 4}:
        with pytest.raises(HeldError, match=r"NDCG fell .*check the latest imports"):
            project.api(**settings).run(only="recommendations")


def test_too_much_novelty_is_held_on_the_demo(tmp_path):
    demo = Recommender.demo(tmp_path / "demo")
    live = demo.run(only="recommendations").accuracy
    novel = Recommender(demo.config.path, {"lists.novelty": 0.6})
    with pytest.raises(HeldError, match=r"NDCG fell .* on the same .*lists\.novelty"):
        novel.run(only="recommendations", force=True)
    # The data is the same, so each side is what its own run measured, on the same held-out rows.
    held = demo.run_details(2)["accuracy"]
    assert held["paired"]["before"] == pytest.approx(live["served_ndcg"])
    assert held["paired"]["after"] == pytest.approx(held["served_ndcg"])
    assert held["paired"]["users"] == live["users"]


def test_stricter_privacy_is_never_held_and_excuses_nothing_else(project):
    project.fill(users=400, artists=600, listens_per_user=30, rated_share=0)
    project.configure(lists__model="rp3beta")
    project.api().run(only="recommendations")
    with pytest.raises(HeldError, match=r"undo the change to lists\.model\)"):
        project.api(privacy__min_listeners=4, lists__model="popular").run(only="recommendations")
    paired = project.api(privacy__min_listeners=100).run(only="recommendations").accuracy["paired"]
    assert paired["after"] < 0.9 * paired["before"]
    assert paired["high"] < 0
    assert project.live() == 3


def test_nothing_is_measured_again_unless_a_setting_of_the_lists_changed(service, monkeypatch):
    monkeypatch.setattr(accuracy_drift, "measure_together", lambda *_: pytest.fail("measured"))
    service.insert("listens", [("1", "new", 1)])
    record = service.api(lists__because=True).run(only="recommendations")
    assert record.status == "published"
    assert "paired" not in record.accuracy


@pytest.mark.parametrize(
    ("audit", "damage"),
    [
        (
            "nothing_known",
            "UPDATE recommendations SET artist_id = 'heard' WHERE user_id = '1' AND rank = 1",
        ),
        (
            "no_blocked_artist",
            "UPDATE feltpn_recommendations SET artist_id = 'banned' WHERE rowid = 0",
        ),
        (
            "no_blocked_friend",
            "UPDATE friend_suggestions SET friend_id = 'private' WHERE rowid = 0",
        ),
        (
            "no_repeats",
            "UPDATE recommendations SET artist_id = 'x' WHERE user_id = '1' AND rank < 3",
        ),
        ("no_repeats", "UPDATE popular_artists SET artist_id = 'x' WHERE rank < 3"),
        ("no_rank_gaps", "DELETE FROM recommendations WHERE user_id = '1' AND rank = 2"),
        (
            "no_rank_gaps",
            "UPDATE recommendations SET rank = 3 WHERE user_id = '1' AND rank IN (2, 4)",
        ),
        ("finite_scores", "UPDATE artist_neighbors SET similarity = 'nan' WHERE rowid = 0"),
        ("not_itself", "UPDATE artist_neighbors SET neighbor_id = artist_id WHERE rowid = 0"),
    ],
)
def test_nothing_overrides_an_invariant(service, monkeypatch, audit, damage):
    service.insert("listens", [("1", "heard", 1)])
    service.insert("blocked_artists", [("banned",)])
    service.insert("blocked_friends", [("private",)])
    write = Draft.write

    def write_then_damage(draft, *arguments):
        write(draft, *arguments)
        if draft.count("recommendations") and draft.count("popular_artists"):
            draft.db.execute(damage)

    monkeypatch.setattr(Draft, "write", write_then_damage)
    with pytest.raises(RecsysError, match=f"fails {audit} with 1 bad"):
        service.api().run(accept=True)
    assert (service.live(), service.statuses()) == (1, ["published", "failed"])


def test_a_stage_that_fails_is_recorded(service):
    with pytest.raises(RecsysError, match="does not converge"):
        service.api(friends__index="katz", friends__katz_beta=0.9).run()
    assert service.warehouse(
        "SELECT status FROM run_stages WHERE run_id = 2 AND stage = 'friends'"
    ) == [("failed",)]
    assert "katz_beta" in service.api().runs().error[0]


def test_a_job_too_large_for_its_memory_says_so_first(service):
    with pytest.raises(RecsysError, match="GB of memory"):
        service.api(compute__memory_gb=0.01).run(force=True)
    assert service.warehouse("SELECT stage FROM run_stages WHERE run_id = 2") == [("pull",)]


def test_rollback_names_what_is_kept(service):
    assert "no earlier release" in service.cli("rollback", expect=1).stderr
    assert "Kept: 1" in service.cli("rollback", "9", expect=1).stderr


def test_a_lost_published_file_is_restored_by_rollback(service):
    results = service.results()
    service.config.published.unlink()
    assert service.api().rollback() == 1
    assert service.results() == results


def test_disk_use_stays_level(project):
    project.insert("trust_edges", [(str(i), str(i + 1)) for i in range(3000)])
    api, sizes = project.api(), []
    for _ in range(100):
        api.run(only="friends", force=True)
        sizes.append(sum(path.stat().st_size for path in project.config.data_dir.rglob("*")))
    assert sorted(path.name for path in project.config.releases.iterdir()) == ["100", "98", "99"]
    assert max(sizes[60:]) <= 1.1 * max(sizes[10:40])


@pytest.mark.skipif(os.name != "posix", reason="permission bits")
def test_results_are_no_more_readable_than_the_warehouse(project):
    project.fill().config.warehouse.chmod(0o600)
    project.api(export__after_run=True).run()
    files = [
        path
        for path in project.config.data_dir.rglob("*")
        if path.is_file() and path.stat().st_size
    ]
    assert [path for path in files if path.stat().st_mode & 0o077] == []
    project.api(storage__published_mode="644").run(force=True)
    assert stat.S_IMODE(project.config.published.stat().st_mode) == 0o444
    assert not (project.config.releases / "2/users-2.arrow").stat().st_mode & 0o077


def test_old_clients_can_open_a_release(service):
    [(tags,)] = service.published(
        "SELECT tags FROM duckdb_databases() WHERE database_name = 'published'"
    )
    assert tags["storage_version"].startswith("v1.4.0")


def test_ids_with_a_long_common_prefix_get_an_index_that_rules_keep_true(project):
    project.warehouse(
        "INSERT INTO listens SELECT 'https://example.org/user/' || i, i % 50, 1, NULL "
        "FROM range(13000) r(i)"
    )
    api = project.api(lists__model="popular")
    api.run(only="recommendations")
    assert project.published("SELECT table_name FROM duckdb_indexes()") == [("recommendations",)]
    before = api.recommend("https://example.org/user/77").artist_id.tolist()
    api.block(artist=before[0])
    assert api.recommend("https://example.org/user/77").artist_id.tolist() == before[1:]

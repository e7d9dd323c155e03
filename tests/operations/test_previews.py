"""Previews: building one, looking into it, comparing it, and promoting it."""

import csv
import io
import threading
from collections import Counter
from datetime import UTC, datetime

import pytest

from recsys import RecsysError
from recsys.errors import HeldError, InputError
from recsys.operations.scheduler import Scheduler, missed_a_run
from recsys.releases import repair, store
from recsys.releases.ledger import Ledger
from tests.operations.test_upgrades import unpack
from tests.operations.traces import SECRET, files_with_the_secret
from tests.project import Project

LISTS = "SELECT user_id, list(artist_id ORDER BY rank) FROM recommendations GROUP BY user_id"


@pytest.fixture(scope="module")
def template(published_once, tmp_path_factory):
    project = published_once.copy_to(tmp_path_factory.mktemp("previewed"))
    project.api(lists__length=5).run(preview=True)
    return project


@pytest.fixture
def previewed(template, tmp_path):
    """Release 1 is live, and preview 2 has shorter lists."""
    return template.copy_to(tmp_path)


def lists_of(project, run):
    return {user: list(artists) for user, artists in project.api().sql(LISTS, run=run).values}


def quick_run(project, **options):
    return project.api().run(only="friends", force=True, **options).run_id


def test_a_preview_touches_no_sink(service):
    def sinks():
        files = [service.config.published, *sorted(service.config.state.glob("sink-*"))]
        return [path.read_bytes() for path in files], service.warehouse("FROM inferred_trust_edges")

    before = sinks()
    api = service.api(friends__add=2, export__after_run=True, publish__url="sqlite:///app.sqlite")
    record = api.run(preview=True)
    assert (record.status, record.kind, record.succeeded) == ("previewed", "preview", True)
    assert sinks() == before
    assert not service.config.exports.exists()
    assert not (service.folder / "app.sqlite").exists()


def test_a_block_that_a_preview_finds_is_not_kept_waiting(service):
    artist = service.lists()["1"][0]
    service.insert("blocked_artists", [(artist,)])
    service.api().run(preview=True, only="friends")
    assert (service.live(), artist in service.lists()["1"]) == (1, False)


def test_status_heeds_a_preview_only_once_it_is_promoted(service):
    api = service.api()
    with pytest.raises(RecsysError, match="does not converge"):
        service.api(friends__index="katz", friends__katz_beta=0.9).run(preview=True)
    assert (api.status().healthy, api.status().last_run) == (True, 1)
    service.warehouse("DELETE FROM listens WHERE rowid % 2 = 0")
    with pytest.raises(HeldError):
        api.run()
    api.run(preview=True, accept=True)
    assert "Run 3 is held" in api.status().problem
    api.promote()
    assert api.status().healthy


def test_runs_refreshes_and_rollback_pass_a_preview_by(previewed):
    api = previewed.api()
    assert api.run().status == "unchanged"
    previewed.insert("listens", [("late", "1", 3)])
    assert api.refresh().run_id == 4
    assert len(previewed.lists()["late"]) == 20
    with pytest.raises(RecsysError, match="is a preview"):
        api.rollback(2)
    assert api.rollback() == 1


def test_previews_are_pruned_and_displace_no_release(previewed):
    quick_run(previewed)
    for _ in range(3):
        quick_run(previewed, preview=True)
    assert store.kept_ids(previewed.config) == [1, 3, 4, 5, 6]
    quick_run(previewed)
    assert store.kept_ids(previewed.config) == [1, 3, 5, 6, 7]


def test_promotion_publishes_the_preview_under_the_rules_made_since(previewed):
    api, computed = previewed.api(), lists_of(previewed, 2)
    artist = computed["1"][0]
    api.block(artist=artist)
    api.forget("2")
    expected = {u: [a for a in row if a != artist] for u, row in computed.items() if u != "2"}
    assert lists_of(previewed, 2) == expected
    shown = previewed.json("recommend", "1", "--run", "2")
    assert [row["artist_id"] for row in shown] == expected["1"]
    assert not list(previewed.config.scratch.iterdir())

    assert "set lists.length = 5" in previewed.cli("promote").stderr
    assert (previewed.live(), previewed.lists()) == (2, expected)
    assert previewed.statuses() == ["published", "published"]
    assert previewed.edges_agree()
    assert len(api.recommend("3", run=1)) > 5
    with pytest.raises(RecsysError, match="There is no preview"):
        api.promote()


def test_a_preview_of_the_written_settings_is_as_good_as_a_run(previewed):
    previewed.configure(lists__length=5)
    assert "lacks" not in previewed.cli("promote", "2").stderr
    assert previewed.api().run().status == "unchanged"


def test_a_held_preview_is_kept_and_needs_accepting(service):
    service.warehouse("DELETE FROM listens WHERE rowid % 2 = 0")
    assert "listens shrank" in service.cli("run", "--preview").stderr
    assert "listens shrank" in service.cli("diff").stdout
    assert "listens shrank" in service.cli("promote", expect=3).stderr
    assert service.live() == 1
    with pytest.raises(HeldError, match="listens shrank"):  # the gate still compares with release 1
        quick_run(service)
    assert service.api().promote(accept=True) == 2
    assert quick_run(service) == service.live() == 4


def test_a_stale_preview_needs_accepting_and_then_follows_the_release_that_it_replaced(previewed):
    api = previewed.api()
    quick_run(previewed)
    with pytest.raises(HeldError, match="release 3 has gone live since"):
        api.promote()
    assert api.promote(accept=True) == previewed.live() == 2
    states = "SELECT state FROM release_ledger ORDER BY run_id"
    assert previewed.warehouse(states) == [("kept",), ("live",), ("kept",)]
    assert api.rollback() == 3
    with pytest.raises(HeldError, match="release 2, which was rolled back"):
        previewed.api(lists__length=5).run()
    assert api.rollback() == 1


def test_a_promotion_that_dies_after_the_rename_is_finished(previewed, monkeypatch):
    quick_run(previewed)
    with monkeypatch.context() as patch:
        patch.setattr(Ledger, "set_live", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            previewed.api().promote(accept=True)
    assert previewed.live() == 2
    assert previewed.api().rollback() == 3


def test_the_first_release_can_be_a_preview(project):
    api = project.fill().api()
    api.run(preview=True)
    assert not project.config.published.exists()
    assert "Nothing is published yet" in api.status().problem
    assert len(api.recommend("1", run=1)) == 20
    with pytest.raises(RecsysError, match="No release is live"):
        api.diff()
    assert api.promote() == project.live() == 1
    assert quick_run(project) == 2


def test_a_preview_is_backed_up_and_erased_from(service, tmp_path_factory):
    service.insert("listens", [(SECRET, "1", 3), (SECRET, "2", 1)])
    api, backup = service.api(), tmp_path_factory.mktemp("backup")
    api.run(preview=True)
    assert SECRET in lists_of(service, 2)
    api.backup(backup)
    api.forget(SECRET)
    assert files_with_the_secret(service) == []
    assert api.restore(backup) == 1
    assert api.promote() == 2
    assert files_with_the_secret(service) == []


def test_a_preview_stays_one_when_the_ledger_loses_it(previewed):
    previewed.warehouse("DELETE FROM release_ledger")
    previewed.api().publish()
    assert previewed.live() == 1
    assert previewed.api().promote() == 2


def test_a_scheduled_run_outwaits_a_preview(service, monkeypatch):
    monkeypatch.setattr(repair, "REFRESH_SECONDS", 0)
    scheduler, codes = Scheduler(service.config), []
    started, refused = threading.Event(), threading.Event()

    def run_here(kind):
        try:
            quick_run(service)
            codes.append(0)
        except RecsysError as error:
            codes.append(error.exit_code)
        return codes[-1]

    def pause(*_):
        started.set()
        refused.wait(30)

    monkeypatch.setattr(scheduler, "_run_child", run_here)
    monkeypatch.setattr(scheduler.stopping, "wait", lambda _: refused.set() or preview.join())
    options = {"preview": True, "force": True, "progress": pause}
    preview = threading.Thread(target=service.api().run, kwargs=options)
    preview.start()
    assert started.wait(30)
    scheduler.fire()
    refused.set()
    preview.join()
    assert (codes, service.live()) == ([4, 0], 3)


def test_a_preview_does_not_make_up_for_a_missed_run(previewed):
    journal = previewed.config.state / "run-1.json"
    year = str(datetime.now(UTC).year)
    journal.write_text(journal.read_text().replace(f'"{year}-', '"2020-'))
    assert missed_a_run(previewed.config, datetime.now(UTC))


def test_diff_matches_a_slow_reference(service):
    service.warehouse("UPDATE users SET name = 'Ann \x1b[31m' || user_id")
    api = service.api(lists__model="rp3beta")
    paired = api.run(preview=True).accuracy["paired"]
    old, new = ({u: row[:10] for u, row in lists_of(service, n).items()} for n in (1, 2))
    rows = service.json("diff")
    found = {(row["section"], row["item"]): row for row in rows}

    def sides(*key):
        return found[key]["before"], found[key]["after"]

    assert [key for key in found if key[0] == "settings"] == [("settings", "lists.model")]
    assert sides("settings", "lists.model") == ("blend", "rp3beta")
    changed = sum(old[user] != new[user] for user in old) / len(old)
    assert found["lists", "first_tens_changed"]["change"] == pytest.approx(changed)
    replaced = sum(len(set(new[user]) - set(old[user])) for user in old) / (10 * len(old))
    assert found["lists", "artists_replaced"]["change"] == pytest.approx(replaced)
    was, now = (Counter(a for row in side.values() for a in row) for side in (old, new))
    assert sides("lists", "coverage") == pytest.approx((len(was) / 150, len(now) / 150))
    listeners = Counter(artist for (artist,) in service.warehouse("SELECT artist_id FROM listens"))
    popularity = [sum(listeners[a] for a in side.elements()) / side.total() for side in (was, now)]
    assert sides("lists", "popularity") == pytest.approx(popularity)
    gains = sorted((now[artist] - was[artist] for artist in was | now), reverse=True)
    assert [row["change"] for row in rows if row["section"] == "gains"] == gains[:5]
    assert [row["change"] for row in rows if row["section"] == "losses"] == gains[:-6:-1]
    names = dict(service.published("FROM artists"))
    examples = [row for row in rows if row["section"] == "examples"]
    assert len(examples) == 30
    for row in examples:
        expected = [names[side[row["item"]][row["rank"] - 1]] for side in (old, new)]
        assert [row["before"], row["after"]] == expected

    ndcg = found["accuracy", "ndcg"]
    assert (ndcg["name"], ndcg["low"], ndcg["high"]) == ("paired", paired["low"], paired["high"])
    assert ndcg["low"] < ndcg["change"] < ndcg["high"]
    backwards = api.diff(2, 1).set_index("item").loc["ndcg"]
    assert (backwards.low, backwards.high) == (-ndcg["high"], -ndcg["low"])

    screen = service.cli("diff").stdout
    assert len(screen.splitlines()) <= 50
    assert "95% interval" in screen
    assert "Ann" in screen
    assert "\x1b" not in screen
    assert len(
        list(csv.DictReader(io.StringIO(service.cli("diff", "--format", "csv").stdout)))
    ) == len(rows)


def test_a_preview_of_nothing_new_differs_in_nothing(service):
    service.api().run(preview=True)
    rows = service.api().diff()
    assert set(rows.section) == {"release", "accuracy", "lists"}
    assert set(rows.change.dropna()) == {0}


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_an_upgrade_can_be_previewed(tmp_path, version):
    project = Project(unpack(version, tmp_path))
    live, lists = project.live(), project.lists()
    preview = project.api(lists__model="rp3beta").run(preview=True).run_id
    assert f"From release {live} (live) to release {preview}" in project.cli("diff").stdout
    assert lists_of(project, 1) not in ({}, lists)
    assert project.api().promote(accept=True) == preview


def test_mistakes_are_named(previewed):
    api = previewed.api()
    for mistake in api.promote, api.diff, lambda run: api.recommend("1", run=run):
        with pytest.raises(RecsysError, match=r"no whole release 9\. Kept: 1, 2"):
            mistake(9)
    with pytest.raises(RecsysError, match="not a preview"):
        api.promote(1)
    with pytest.raises(InputError, match="not for both"):
        api.sql("SELECT 1", warehouse=True, run=2)
    with pytest.raises(InputError, match="not for picks"):
        api.recommend(artists=["1"], run=2)

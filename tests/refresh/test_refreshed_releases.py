"""How refreshes get on with runs, rollback, erasure, outcomes and monitoring."""

import threading
from datetime import UTC, datetime, timedelta

import pytest

from recsys.errors import BusyError, HeldError, RunNeededError
from recsys.operations.scheduler import Scheduler, missed_a_run
from recsys.operations.status import read_status
from recsys.pipeline import building, plan
from recsys.releases import draft, store
from recsys.releases.repair import taking_turn
from tests.refresh.test_refreshed_lists import OTHER, USER, play


def refresh_after_a_play(project, user=USER, **settings):
    play(project, user, project.lists()[user][:1])
    return project.api(**settings).refresh()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda p, _: p.configure(lists__length=5), r"settings have changed \(lists.length\)"),
        (lambda _, patch: patch.setattr(plan, "code_version", lambda: "new"), "code has changed"),
        (lambda p, _: p.insert("artist_aliases", [("1", "2")]), "aliases"),
        (lambda p, _: p.warehouse("UPDATE listens SET play_count = play_count + 1"), "most users"),
        (lambda p, _: (p.config.releases / "1/users-1.arrow").unlink(), "no whole live release"),
    ],
)
def test_it_says_when_a_run_is_needed(service, monkeypatch, change, reason):
    change(service, monkeypatch)
    with pytest.raises(RunNeededError, match=reason):
        service.api().refresh()
    assert service.live() == 1
    assert service.warehouse("SELECT kind, status FROM runs ORDER BY run_id")[-1] == (
        "refresh",
        "held",
    )


def test_the_gate_holds_a_refresh(service):
    service.warehouse("DELETE FROM ratings WHERE hash(user_id) % 3 > 0")
    with pytest.raises(HeldError, match="ratings shrank"):
        service.api().refresh()
    assert service.live() == 1


def test_a_run_recomputes_after_a_refresh_even_if_the_rows_are_as_they_were(service):
    before, artist = service.results(), service.lists()[USER][0]
    refresh_after_a_play(service)
    service.warehouse("DELETE FROM listens WHERE user_id = ? AND artist_id = ?", [USER, artist])
    assert service.api().run().status == "published"
    assert service.results() == before
    assert not (service.config.releases / "3/refreshed.arrow").exists()


def test_refreshes_share_the_models_and_push_out_no_run(service, monkeypatch):
    monkeypatch.setattr(building, "SORTED_PAST", 0.04)  # every third refresh
    service.api().run(force=True)
    for user in USER, OTHER, "10":
        refresh_after_a_play(service, user, storage__keep_releases=2)
    assert store.kept_ids(service.config) == [1, 2, 4, 5]
    assert (service.config.releases / "5/recommendations-2.arrow").samefile(
        service.config.releases / "2/recommendations-2.arrow"
    )
    owners = service.published("SELECT user_id, rank FROM recommendations")
    assert owners == sorted(owners)
    assert [service.api().rollback() for _ in range(3)] == [4, 2, 1]


def test_a_refresh_that_was_rolled_back_is_not_brought_back(service):
    refresh_after_a_play(service)
    service.api().rollback()
    with pytest.raises(HeldError, match="rolled back"):
        service.api().refresh()


def test_each_play_is_counted_once(service):
    refresh_after_a_play(service)
    refresh_after_a_play(service, OTHER)
    refresh_after_a_play(service, OTHER)
    service.api().run()
    service.api().run(force=True)
    sql = "SELECT run_id, sum(played) FROM outcomes GROUP BY 1"
    assert dict(service.warehouse(sql)) == {1: 1, 2: 1, 3: 1}


@pytest.mark.parametrize("left_first", [False, True])
def test_forget_leaves_no_trace_of_a_refreshed_user(service, left_first):
    user = "someone-who-must-go"
    play(service, user, service.lists()[USER][:5])
    service.api().refresh()
    if left_first:  # their rows are then deleted from the tables, but still in the file
        service.warehouse("DELETE FROM listens WHERE user_id = ?", [user])
    refresh_after_a_play(service)
    service.api().forget(user)
    files = [path for path in service.config.data_dir.rglob("*") if path.is_file()]
    assert [path for path in files if user.encode() in path.read_bytes()] == []
    assert refresh_after_a_play(service).status == "published"


def test_models_stay_shared_after_an_erasure(service):
    refresh_after_a_play(service)
    service.api().forget(OTHER)
    assert (service.config.releases / "2/recommendations-1.arrow").samefile(
        service.config.releases / "1/recommendations-1.arrow"
    )


def test_refreshes_do_not_stand_in_for_runs_that_have_stopped(service, monkeypatch):
    later = datetime.now(UTC) + timedelta(days=2)
    monkeypatch.setattr(draft, "now", lambda: later.replace(tzinfo=None))
    refresh_after_a_play(service)
    assert "stale" in read_status(service.config, later).problem
    assert missed_a_run(service.config, later)


def test_a_refresh_does_not_hide_a_failed_run(service):
    service.configure(monitor__prometheus_file="metrics.prom")
    with pytest.raises(HeldError):
        service.api(
            cfbis__input="ratings"
            if store.live_release(service.config).manifest.cfbis_input == "listens"
            else "listens"
        ).run()
    refresh_after_a_play(service)
    assert service.api().status().problem.startswith("Run 2 is held")
    metrics = (service.folder / "metrics.prom").read_text()
    assert "recsys_last_run_success 0.0" in metrics
    assert "recsys_last_refresh_success 1.0" in metrics


def test_a_run_waits_for_a_refresh_but_not_the_other_way_round(service):
    records = []
    run = threading.Thread(target=lambda: records.append(service.api().run()))
    with taking_turn(service.config, "refresh"):
        run.start()
        run.join(1.5)
        assert run.is_alive()
    run.join()
    assert records[0].status == "unchanged"
    with taking_turn(service.config, "run"), pytest.raises(BusyError):
        service.api().refresh()


def test_the_scheduler_refreshes_and_reports_the_first_failure_only(service):
    service.configure(schedule__on_failure=["sh", "-c", "echo >> reports"])
    scheduler = Scheduler(service.api().config)
    play(service, USER, service.lists()[USER][:1])
    scheduler.refresh()
    assert service.live() == 2
    service.configure(lists__length=5)
    scheduler.refresh()
    scheduler.refresh()
    assert (service.folder / "reports").read_text() == "\n"

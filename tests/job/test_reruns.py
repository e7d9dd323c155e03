"""What a run computes, skips and carries over."""

import pytest

from recsys import RecsysError

ALL = {"friends", "neighbors", "predictions", "feltpn", "suggestions", "recommendations"}


def computed(record):
    return {stage.stage for stage in record.stages if stage.status == "computed"} & ALL


def test_nothing_changed_publishes_nothing(service):
    before = service.config.published.stat()
    done = service.cli("run")
    assert "Nothing has changed" in done.stderr
    assert service.config.published.stat().st_ino == before.st_ino
    assert service.statuses() == ["published", "unchanged"]
    assert computed(service.api().run(force=True)) == ALL


@pytest.mark.parametrize(
    ("change", "stages"),
    [
        ("UPDATE ratings SET rating = 6 - rating WHERE rowid < 9", ALL - {"friends", "neighbors"}),
        (
            "UPDATE listens SET play_count = play_count + 1 WHERE rowid = 0",
            ALL - {"friends"},  # CFBIS reads the listens of this service
        ),
        ("INSERT INTO trust_edges VALUES ('1', 'new')", ALL - {"neighbors", "predictions"}),
        ("INSERT INTO users VALUES ('new', NULL)", {"recommendations"}),
        ("UPDATE artists SET name = 'Renamed' WHERE artist_id = '1'", set()),
    ],
)
def test_plain_sql_recomputes_just_what_it_touches(service, change, stages):
    service.warehouse(change)
    api = service.api()
    assert api.status().inputs_changed
    assert set(api.plan().query("action == 'compute'").stage) == stages
    record = api.run()
    assert (computed(record), record.status) == (stages, "published")
    partial = service.results()
    api.run(force=True)
    assert service.results() == partial
    assert service.published("FROM artists ORDER BY 1") == service.warehouse(
        "FROM artists ORDER BY 1"
    )


def test_dry_run_says_why_and_changes_nothing(service):
    plan = {row["stage"]: row for row in service.json("run", "--dry-run", "--set", "cfbis.k=5")}
    assert plan["neighbors"] == {
        "stage": "neighbors",
        "action": "compute",
        "reason": "changed: cfbis.k",
    }
    assert plan["predictions"]["action"] == "compute"
    assert plan["feltpn"]["action"] == "skip"
    assert service.statuses() == ["published"]


def test_new_code_recomputes(service, monkeypatch):
    monkeypatch.setattr("recsys.pipeline.plan.code_version", lambda: "another")
    assert computed(service.api().run()) == ALL


def test_only_carries_the_rest_over_less_what_is_now_seen(service):
    before, neighbors = service.lists(), service.results()["artist_neighbors"]
    [(friend,)] = service.published(
        "SELECT friend_id FROM friend_suggestions WHERE user_id = '1' AND rank = 1"
    )
    service.insert("listens", [("1", before["1"][0], 3)])
    service.insert("blocked_artists", [(before["2"][1], "2")])
    service.insert("trust_edges", [(friend, "1")])
    assert computed(service.api().run(only=["friends"])) == {"friends"}
    assert service.lists() == before | {
        "1": before["1"][1:],
        "2": [before["2"][0], *before["2"][2:]],
    }
    assert service.published(
        "SELECT min(rank), max(rank) FROM recommendations WHERE user_id = '1'"
    ) == [(1, 19)]
    assert not service.published(
        "FROM friend_suggestions WHERE user_id = '1' AND friend_id = ?", [friend]
    )
    assert service.results()["artist_neighbors"] == neighbors
    assert len(service.api().explain("3", before["3"][0]))
    assert "recommendations" in computed(service.api().run())


def test_tables_of_stages_that_never_ran_exist_empty(project):
    api = project.fill().api()
    api.run(only=["feltpn"])
    first = project.results()
    assert {name for name, rows in first.items() if rows} == {"feltpn_recommendations"}
    with pytest.raises(RecsysError, match="--only recommendations"):
        api.explain("1", "1")
    api.run()
    assert project.results()["feltpn_recommendations"] == first["feltpn_recommendations"]


def test_an_unknown_stage_is_named(service):
    assert "There is no stage 'frends'" in service.cli("run", "--only", "frends", expect=1).stderr

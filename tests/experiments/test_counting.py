"""What is counted, for whom and from when, on plays whose true counts are known."""

from datetime import datetime, timedelta

import pytest

from recsys.errors import HeldError, InputError
from recsys.warehouse.history import now

LONG_AGO = datetime(2020, 1, 1)


def split(share=0.5, **variant):
    return {"variants": {"v": {"share": share, **variant}}}


@pytest.fixture(scope="module")
def quiet(new_service):
    """120 users with play counts and no times."""
    service = new_service().fill(users=120, friends_per_user=0)
    service.configure(lists__model="popular", lists__length=6)
    return service


@pytest.fixture(scope="module")
def started(quiet, tmp_path_factory):
    service = quiet.copy_to(tmp_path_factory.mktemp("started")).experiments(e=split())
    service.run()
    return service


@pytest.fixture
def service(started, tmp_path):
    return started.copy_to(tmp_path)


def values(service, variant):
    rows = service.api().experiment("e").query("variant == @variant")
    return dict(zip(rows["metric"], rows["value"], strict=True))


def test_nothing_is_counted_from_before_the_start(started):
    assert values(started, "v") == {"discoveries": 0, "plays": 0, "active_days": 0}
    row = started.result()
    assert (row.users, row.lift) == (len(started.users_in("v")), 0)
    assert row.verdict == "Not known yet: nothing has been played since it began."
    with pytest.raises(InputError, match="Choose from e"):
        started.api().experiment("f")


def test_timed_plays_count_from_the_assignment_on(service):
    soon, tomorrow = now(), now() + timedelta(days=1)
    known = dict(service.warehouse("SELECT user_id, min(artist_id) FROM listens GROUP BY 1"))
    for user in service.assigned():
        known.setdefault(user, "none")
    service.insert("plays", [(user, "old", LONG_AGO) for user in known])
    service.insert("plays", [(user, "old", soon) for user in known])
    service.insert("plays", [(user, "new", soon) for user in known])
    more = [(user, artist) for user in service.users_in("v") for artist in (known[user], "newer")]
    service.insert("plays", [(*pair, tomorrow) for pair in more])
    assert values(service, "control") == {"discoveries": 1, "plays": 2, "active_days": 1}
    assert values(service, "v") == {"discoveries": 2, "plays": 4, "active_days": 2}
    [row] = [r for r in service.json("experiment", "e") if r["variant"] + r["metric"] == "vplays"]
    assert row["low"] < row["lift"] == pytest.approx(1)
    assert row["verdict"] == "Better than the control."


def test_counts_without_times_outlast_releases_and_lose_the_forgotten(service):
    control, treated = service.users_in("control"), service.users_in("v")
    service.insert("listens", [(user, "new", 3) for user in control])
    assert values(service, "control") == {"discoveries": 1, "plays": 3, "active_days": 1}
    service.run()
    service.warehouse("UPDATE listens SET play_count = 5 WHERE artist_id = 'new'")
    service.insert("artists", [("same",)])
    service.api().merge("new", "same")
    service.configure(storage__keep_releases=1)
    service.experiments().run()
    assert service.assigned() == {}
    service.insert("listens", [(user, "too late", 1) for user in treated])
    service.run()
    assert values(service, "control") == {"discoveries": 1, "plays": 5, "active_days": 1}
    assert service.result().verdict == "Worse than the control."

    service.api().forget(control[0])
    assert service.result("control").users == len(control) - 1
    for table in "assignments", "counts", "checksums":
        assert not service.warehouse(f"FROM experiment_{table} WHERE user_id = ?", control[:1])


def test_rows_that_are_lost_and_come_back_are_no_plays(service):
    service.warehouse("CREATE TABLE kept AS FROM listens WHERE hash(artist_id) % 20 = 0")
    service.warehouse("DELETE FROM listens WHERE hash(artist_id) % 20 = 0")
    service.run(accept=True)
    service.warehouse("INSERT INTO listens FROM kept")
    assert values(service, "v") == {"discoveries": 0, "plays": 0, "active_days": 0}


def test_a_larger_share_keeps_its_users_and_a_newcomer_counts_from_their_own_start(service):
    before = service.users_in("v")
    service.insert("listens", [(user, "first", 1) for user in service.assigned()])
    service.insert("listens", [("newcomer", "first", 50)])
    service.experiments(e=split(0.75)).run()
    assert set(before) < set(service.users_in("v"))
    service.insert("listens", [(user, "second", 1) for user in service.assigned()])
    assert values(service, "v")["plays"] == values(service, "control")["plays"] == 2
    assert service.result().lift == pytest.approx(0)


def test_changed_settings_are_held_and_counted_apart(service):
    service.insert("listens", [(user, "new", 1) for user in service.assigned()])
    service.experiments(e=split(set={"lists.length": 3}))
    with pytest.raises(HeldError, match=r"lists\.length changed under the running experiment 'e'"):
        service.run()
    service.run(accept=True)
    assert service.result().value == 0
    service.api().rollback()
    assert service.result().value == 1


def test_a_preview_assigns_nobody_until_it_is_promoted(quiet, tmp_path):
    service = quiet.copy_to(tmp_path)
    service.run()
    service.experiments(e=split()).run(preview=True)
    service.warehouse("INSERT INTO listens SELECT user_id, 'early', 1, NULL FROM users")
    assert service.api().experiment("e").empty
    assert service.cli("diff").stdout.count("experiments.e.variants.v.share") == 1
    service.api().promote()
    service.warehouse("INSERT INTO listens SELECT user_id, 'late', 1, NULL FROM users")
    assert values(service, "v")["discoveries"] == 1

    service.experiments(e=split(set={"lists.length": 3})).run(preview=True)
    with pytest.raises(HeldError, match="changed under the running experiment"):
        service.api().promote()


def test_with_impressions_only_those_who_were_shown_something_count(service, caplog):
    control, treated = service.users_in("control"), service.users_in("v")
    service.insert("impressions", [(user, "1", now()) for user in control[:30] + treated[:30]])
    service.insert("plays", [(user, "new", now()) for user in treated[:15] + treated[30:]])
    row = service.result()
    assert (row.users, row.value) == (30, 0.5)

    service.warehouse("DELETE FROM impressions WHERE user_id IN ?", [control[2:]])
    assert service.result().verdict == "Not to be trusted: the split is uneven."
    assert "control has 2 users where about 16 are due" in caplog.text


def test_a_replay_of_the_past_is_counted_on_its_own_clock_and_plotted(quiet, tmp_path):
    service = quiet.copy_to(tmp_path).experiments(**{"<e>": split()})
    users = [user for (user,) in service.warehouse("SELECT user_id FROM users")]
    service.insert("plays", [(user, "before", LONG_AGO) for user in users])
    service.run()
    for day in -1, 1, 2, 3:
        moment = LONG_AGO + timedelta(days=day)
        service.insert("plays", [(user, f"day {day}", moment) for user in users[day + 1 :: 2]])
    assert 1 < service.result().value < 2
    assert service.result().verdict.startswith("Not known yet: ")
    page = service.api().report(tmp_path / "report.html", examples=0).read_text()
    assert "Experiment: &lt;e&gt;" in page
    assert "Lift in active days</figcaption><svg" in page


def test_preference_goes_to_the_side_that_placed_what_was_shown_and_played(quiet, tmp_path):
    service = quiet.copy_to(tmp_path)
    artists = service.warehouse("SELECT artist_id FROM artists ORDER BY hash(artist_id) LIMIT 60")
    service.insert("outside_lists", [("old", None, n + 1, *a) for n, a in enumerate(artists)])
    service.experiments(e={"design": "interleave", **split(1.0, list_name="old")}).run()
    sides = service.published(
        "SELECT user_id, min(artist_id) FILTER (variant = 'v'), "
        "min(artist_id) FILTER (variant = 'control') FROM interleaved_artists GROUP BY 1"
    )
    shown_at = now()
    taken = [(user, own) for user, own, _ in sides[:90]] + [(u, c) for u, _, c in sides[80:]]
    service.insert("listens", [(*pair, 1) for pair in taken])
    service.run()  # which takes those artists out of the lists
    row = service.result(metric="preference")
    assert (row.users, row.value, row.lift) == (120, 80 / 110, 50 / 110)
    assert row.verdict == "Better than the control."

    service.insert("impressions", [(*pair, shown_at) for pair in taken[:10] + taken[90:]])
    row = service.result(metric="preference")
    assert (row.users, row.value) == (50, 10 / 50)


def test_the_gate_still_measures_new_settings_beside_an_outside_list(quiet, tmp_path, caplog):
    service = quiet.copy_to(tmp_path)
    service.insert("outside_lists", [("old", None, 1, "7")])
    service.experiments(e=split(list_name="old")).run()
    service.configure(lists__model="rp3beta")
    assert "paired" in service.run(accept=True).accuracy, caplog.text

"""The lists that the variants' users get, with a blend as the control."""

from dataclasses import asdict

import pytest

from recsys.data.synthetic import Shape
from recsys.errors import ConfigError
from recsys.serving import selection

SHELVES = '\n[shelves.for_you]\nkind = "for_you"\n[shelves.because]\nkind = "because"\n'
SERVING = {"lists.novelty": 0.8, "lists.length": 12, "shelves.again.kind": "rediscover"}
OTHER_FIT = {"lists.model": "rp3beta", "cfbis.max_artists": 10, "gate.beat_popular": False}
EXPERIMENTS = {
    "a": {
        "variants": {
            "same": {"share": 0.1},
            "serving": {"share": 0.15, "set": SERVING},
            "old": {"share": 0.15, "list_name": "old"},
        }
    },
    "b": {"variants": {"other": {"share": 0.15, "set": OTHER_FIT}}},
    "c": {"design": "interleave", "variants": {"mixed": {"share": 0.2, "set": OTHER_FIT}}},
}
OLD = [str(artist) for artist in range(100, 140)]
BLOCKED = OLD[0]


@pytest.fixture(scope="module")
def plain(new_service):
    shape = Shape(users=300, artists=400, listens_per_user=25, friends_per_user=6).lifelike()
    service = new_service().fill(**asdict(shape))
    service.config.path.write_text(service.config.path.read_text() + SHELVES)
    service.configure(gate__beat_popular=False)
    service.insert("outside_lists", [("old", None, n, artist) for n, artist in enumerate(OLD, 1)])
    service.warehouse("INSERT INTO outside_lists SELECT 'old', user_id, 1, '77' FROM users")
    service.insert("blocked_artists", [(BLOCKED,)])
    return service


@pytest.fixture(scope="module")
def alone(plain, tmp_path_factory):
    """The project as it would be with only one variant's settings, for everyone."""

    def run(overrides):
        service = plain.copy_to(tmp_path_factory.mktemp("alone"))
        service.api(**overrides).run(only=["recommendations"])
        return service

    return {"control": run({}), "serving": run(SERVING), "other": run(OTHER_FIT)}


@pytest.fixture(scope="module")
def running(plain, tmp_path_factory):
    service = plain.copy_to(tmp_path_factory.mktemp("running")).experiments(**EXPERIMENTS)
    service.trainings, train = [], selection.train
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(selection, "train", lambda f: service.trainings.append(1) or train(f))
        service.api().run()
    return service


def rows(service, table, users):
    return service.published(f"FROM {table} WHERE user_id IN ? ORDER BY ALL", [users])


def test_every_user_is_in_exactly_one_experiment(running, alone):
    assert running.published("SELECT count(*), count(DISTINCT user_id) FROM assignments") == [
        (300, 300)
    ]
    controls = "SELECT DISTINCT experiment FROM assignments WHERE variant = 'control' ORDER BY 1"
    assert running.published(controls) == [("a",), ("b",)]
    assert alone["control"].assigned() == {}


@pytest.mark.parametrize("variant", ["control", "same", "serving", "other"])
def test_a_variants_users_get_what_its_settings_would_give_everyone(running, alone, variant):
    users, expected = running.users_in(variant), alone.get(variant, alone["control"])
    for table in "recommendations", "shelves":
        assert rows(running, table, users) == rows(expected, table, users) != []


def test_variants_that_differ_in_serving_share_the_training(running):
    assert len(running.trainings) == 1
    [(note,)] = running.warehouse("SELECT note FROM run_stages WHERE stage = 'recommendations'")
    assert note.count("variant ") == 1


def test_an_outside_list_keeps_its_order_under_every_rule(running):
    sql = "FROM listens UNION ALL BY NAME FROM plays UNION ALL BY NAME FROM ratings"
    known = set(running.warehouse(f"SELECT user_id, artist_id FROM ({sql})"))
    by_group = running.published("FROM group_blocked_artists")
    for user, group in running.warehouse("FROM user_groups"):
        known |= {(user, artist) for name, artist in by_group if name == group}
    withheld = {artist for (artist,) in running.published("FROM globally_blocked_artists")}
    lists = running.lists()
    for user in running.users_in("old"):
        allowed = [a for a in ["77", *OLD] if (user, a) not in known and a not in withheld]
        assert lists[user] == allowed[:20]
    assert BLOCKED in withheld


def test_an_outside_list_does_not_rotate_but_loses_a_disliked_artist(running, tmp_path):
    service, user = running.copy_to(tmp_path), running.users_in("old")[0]
    first, disliked, *rest = service.lists()[user]
    shown = [(user, first, f"2025-12-{day}", None, 1) for day in range(20, 31)]
    service.insert("impressions", shown)
    service.insert("feedback", [(user, disliked, "dislike")])
    service.api().refresh()
    assert service.lists()[user][:19] == [first, *rest]


def test_an_interleaved_list_is_drafted_from_both_sides(running, alone):
    offers = {"control": alone["control"].lists(), "mixed": alone["other"].lists()}
    sides = {
        (user, artist): side
        for user, artist, _, side in running.published("FROM interleaved_artists")
    }
    users, lists = running.users_in("mixed"), running.lists()
    assert len(sides) == 20 * len(users) > 0
    shelves = running.lists("(FROM shelves WHERE shelf = 'for_you')")
    for user in users:
        for place, artist in enumerate(lists[user]):
            left = [a for a in offers[sides[user, artist]][user] if a not in lists[user][:place]]
            assert artist == left[0]
        assert [sides[user, artist] for artist in lists[user]].count("mixed") == 10
        assert shelves[user] == lists[user][:10]


@pytest.mark.parametrize("variant", ["control", "serving", "old", "other", "mixed"])
def test_explain_gives_the_published_score_in_every_variant(running, variant):
    user, api = running.users_in(variant)[0], running.api()
    sql = "SELECT artist_id, score, source FROM recommendations WHERE user_id = ? AND rank <= 2"
    for artist, score, source in running.published(sql, [user]):
        for shelf in None, "for_you":
            found = api.explanation(user, artist, shelf)
            assert (found.model, found.score) == (source, pytest.approx(score))
            assert "other candidates" not in [part.signal for part in found.parts]
            assert ("the list 'old'" in found.summary) == (variant == "old")
    assert " is not in the list" in api.explanation(user, "398").summary


def test_a_shelf_that_only_a_variant_has_can_be_looked_up(running):
    [(user, artist)] = running.published(
        "SELECT user_id, artist_id FROM shelves WHERE shelf = 'again' AND rank = 1 LIMIT 1"
    )
    assert running.api().recommend(user, shelf="again")["artist_id"][0] == artist
    assert (
        "is not on the shelf"
        in running.api().explanation(running.users_in("control")[0], artist, "again").summary
    )


def test_picks_get_the_controls_list(running, alone):
    found, expected = (s.api().recommend(artists=["1", "2"]) for s in (running, alone["control"]))
    assert found.equals(expected)


def test_a_refresh_keeps_variants_assigns_newcomers_and_pins_for_everyone(running, tmp_path):
    service = running.copy_to(tmp_path)
    service.insert("listens", [("newcomer", "1", 3)])
    service.warehouse("INSERT INTO promotions (artist_id, pin_rank) VALUES ('77', 3)")
    service.api().refresh()
    assigned = service.assigned()
    assert assigned.pop("newcomer")
    assert assigned == running.assigned()
    assert service.warehouse("SELECT count(*) FROM experiment_assignments") == [(301,)]
    pinned = service.published(
        "SELECT DISTINCT variant, rank FROM recommendations JOIN assignments USING (user_id) "
        "WHERE source = 'promoted'"
    )
    assert set(pinned) == {(variant, 3) for variant in assigned.values()}
    assert service.published("FROM interleaved_artists WHERE artist_id = '77'") == []


def test_a_list_that_is_not_there_is_named(plain, tmp_path):
    wrong = {"variants": {"v": {"share": 0.5, "list_name": "odl"}}}
    with pytest.raises(ConfigError, match=r"'odl'.*Its lists are: old"):
        plain.copy_to(tmp_path).experiments(e=wrong).run()

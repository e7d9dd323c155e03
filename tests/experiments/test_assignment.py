"""The settings of experiments, who gets which variant, and the team draft."""

import hashlib

import numpy as np
import pytest

from recsys.config import override
from recsys.config.experiments import BUCKETS
from recsys.config.settings import Settings
from recsys.data.ranked import RankedLists
from recsys.errors import ConfigError
from recsys.experiments.assignment import allocate, changed_arms, text_keys
from recsys.experiments.interleaving import team_draft


def settings_of(**experiments):
    """Each experiment is given as its variants' shares."""
    described = {
        name: {"variants": {variant: {"share": share} for variant, share in shares.items()}}
        for name, shares in experiments.items()
    }
    return override(Settings(), {"experiments": described})


def buckets(arms):
    return {(arm.experiment, arm.variant): set(np.flatnonzero(arm.holds)) for arm in arms}


@pytest.mark.parametrize(
    ("experiment", "message"),
    [
        ({"variants": {}}, "needs a variant"),
        ({"variants": {"control": {"share": 0.5}}}, "outside every variant"),
        ({"variants": {"v": {}}}, "share"),
        ({"variants": {"v": {"share": 0}}}, "share cannot be 0"),
        ({"variants": {"v": {"share": 0.6}, "w": {"share": 0.5}}}, "add up to 1.1"),
        ({"variants": {"v": {"share": 0.5, "set": {"lists.seed": 1}, "list_name": "a"}}}, "both"),
        ({"variants": {"v": {"share": 0.5, "set": {"lists.novlty": 1}}}}, "mean lists.novelty"),
        ({"variants": {"v": {"share": 0.5, "set": {"lists.novelty": 2}}}}, "v.set: lists.novelty"),
        ({"variants": {"v": {"share": 0.5, "set": {"privacy.min_listeners": 1}}}}, "cannot set"),
        ({"variants": {"v": {"share": 0.5, "set": {"friends": {"stored_once": True}}}}}, "cannot"),
        (
            {"design": "interleave", "variants": {"v": {"share": 1, "set": {"lists.length": 5}}}},
            "split for lists.length",
        ),
    ],
)
def test_impossible_experiments_are_refused(experiment, message):
    with pytest.raises(ConfigError, match=message):
        override(Settings(), {"experiments.e": experiment})


def test_a_users_key_is_the_documented_hash():
    expected = int(hashlib.sha256("recsys:Björk 7".encode()).hexdigest()[:16], 16)
    assert text_keys(["Björk 7"]).tolist() == [expected]


def test_the_experiments_name_salts_the_assignment():
    one, other = (buckets(allocate(settings_of(**{name: {"v": 0.5}}), [])) for name in "ab")
    assert len(one["a", "v"] & other["b", "v"]) == pytest.approx(BUCKETS / 4, rel=0.05)


def test_variants_keep_their_buckets_whatever_grows_or_starts_beside_them():
    random, shares, arms = np.random.default_rng(0), {}, []
    for _ in range(25):
        own = shares.setdefault(str(random.choice(["c", "b", "a"])), {})
        variant = str(random.choice(["z", "y", "x"]))
        own[variant] = round(own.get(variant, 0) + 0.04, 2)
        before, arms = buckets(arms), allocate(settings_of(**shares), arms)
        after = buckets(arms)
        assert (sum(arm.holds.astype(int) for arm in arms) == 1).all()
        for (experiment, name), held in after.items():
            if name != "control":
                assert held >= before.get((experiment, name), set())
                assert len(held) == round(shares[experiment][name] * BUCKETS)
        assert allocate(settings_of(**shares), arms) == arms


def test_changed_settings_are_noticed_and_changed_shares_are_not():
    settings = settings_of(e={"v": 0.2})
    running = allocate(settings, [])

    def noticed(change):
        return list(changed_arms(allocate(override(settings, change), running), running))

    assert noticed({"experiments.e.variants.v.share": 0.4, "privacy.min_listeners": 9}) == []
    for name, change in {
        "lists.novelty": {"experiments.e.variants.v.set.lists.novelty": 0.5},
        "lists.length": {"lists.length": 7},
        "list_name": {"experiments.e.variants.v.list_name": "old"},
        "design": {"experiments.e.design": "interleave"},
    }.items():
        [reason] = noticed(change)
        assert reason.startswith(f"{name} changed")


def ranked(lists):
    columns = np.array([artist for each in lists for artist in each], np.int32)
    counts = np.array([len(each) for each in lists])
    return RankedLists(np.arange(len(lists)), counts, columns, np.ones(len(columns), np.float32))


def test_each_side_of_a_draft_picks_its_best_in_fair_turns():
    random, users, length = np.random.default_rng(0), 400, 6
    sides = [
        [random.permutation(9)[: random.choice([0, 2, 6, 6, 6])].tolist() for _ in range(users)]
        for _ in range(2)
    ]
    first, second = map(ranked, sides)
    lists, entries = team_draft(first, second, text_keys(list(map(str, range(users)))), length)
    placed_by, starters = entries >= len(first.columns), []
    for user, offers in enumerate(zip(*sides, strict=True)):
        own = lists.owners() == user
        artists, turns = lists.columns[own].tolist(), placed_by[own].tolist()
        assert len(artists) == min(length, len({*offers[0], *offers[1]}))
        for place, (artist, side) in enumerate(zip(artists, turns, strict=True)):
            assert artist == next(a for a in offers[side] if a not in artists[:place])
        if len(offers[0]) == len(offers[1]) == length:
            assert all(turns[place] != turns[place + 1] for place in range(0, length, 2))
            starters += turns[::2]
    assert np.mean(starters) == pytest.approx(0.5, abs=0.07)

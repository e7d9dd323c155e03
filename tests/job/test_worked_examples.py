"""Small cases worked out by hand from the papers' formulas, through a whole run."""

import pandas as pd
import pytest

FRIENDSHIPS = [("1", "2"), ("2", "3"), ("2", "4"), ("3", "4"), ("4", "5")]
PLAYS = {
    "1": {"a": 80, "b": 20},
    "2": {"a": 10, "c": 30},
    "3": {"b": 50, "d": 50},
    "4": {"a": 60, "d": 10, "e": 30},
    "5": {"c": 40, "e": 10},
}
LTPN = {
    "1": {"c": 0.230089},
    "2": {"e": 0.083925, "b": 0.061357, "d": 0.027975},
    "3": {"a": 0.062554, "e": 0.031277},
    "4": {"c": 0.295637, "b": 0.052129},
    "5": {"a": 0.064368, "d": 0.010728},
}
FELTPN = {
    "1": {"e": 0.257471, "c": 0.230089, "d": 0.085824},
    "2": {"e": 0.267997, "b": 0.061357, "d": 0.027975},
    "3": LTPN["3"],
    "4": {"c": 0.295637, "b": 0.223776},
    "5": {"a": 0.294457, "d": 0.010728},
}
RATINGS = {
    "1": {"a": 5, "b": 4, "d": 1},
    "2": {"a": 4, "b": 5, "c": 3},
    "3": {"b": 3, "c": 4, "d": 2},
    "4": {"a": 2, "c": 5, "d": 4},
    "5": {"c": 4, "d": 5},
}
PREDICTIONS = {
    1: [2.437074, 3.140892, 3.049645, 3.073667, 4.414453],
    2: [3.045258, 2.187856, 2.836571, 3.287704, 4.495573],
    3: [2.392454, 3.123493, 3.035327, 3.073667, 4.5],
    4: [3.005423, 2.164657, 2.828535, 3.287704, 4.666667],
}


def rows(table, digits=None):
    return [
        (user, artist, pytest.approx(value, abs=1e-6) if digits else value)
        for user, values in table.items()
        for artist, value in values.items()
    ]


@pytest.fixture
def network(project):
    project.insert("trust_edges", FRIENDSHIPS)
    project.insert("listens", rows(PLAYS))
    project.configure(friends__stored_once=True)
    return project


def test_srw_scores(network):
    network.api(friends__below=2, friends__add=3).run(only="friends")
    found = network.published(
        "SELECT friend_id, score FROM inferred_trust_edges WHERE user_id = '1'"
    )
    assert dict(found) == pytest.approx({"4": 0.1, "3": 0.088889, "5": 0.022222}, abs=1e-6)


def test_inferred_edges_are_written_back_and_never_read(network):
    for _ in range(2):
        network.api(friends__below=2).run(force=True)
        assert network.warehouse("SELECT user_id, friend_id FROM inferred_trust_edges") == [
            ("1", "4"),
            ("5", "2"),
        ]
    found = network.warehouse(
        "SELECT friend_id, source FROM expanded_trust_edges WHERE user_id = '4' ORDER BY 1"
    )
    assert found == [("1", "inferred"), ("2", "declared"), ("3", "declared"), ("5", "declared")]


def test_feltpn_and_ltpn(network):
    network.api(friends__below=2, lists__model="ltpn").run()
    query = "SELECT user_id, artist_id, score FROM {} ORDER BY user_id, rank"
    assert network.published(query.format("feltpn_recommendations")) == rows(FELTPN, 6)
    assert network.published(query.format("recommendations WHERE source = 'ltpn'")) == rows(LTPN, 6)


def test_explanation_names_each_declared_friend_and_their_part(network):
    api = network.api(friends__below=2)
    api.run()
    found = api.explain("5", "a")
    assert found[["through_id", "friendship"]].to_numpy().tolist() == [["4", "declared"]]
    assert found.contribution.tolist() == pytest.approx([0.064368], abs=1e-6)


@pytest.mark.parametrize("formula", PREDICTIONS)
def test_cfbis(project, formula):
    project.insert("ratings", rows(RATINGS))
    paper = {
        "similarity": "cosine",
        "center": "item_mean",
        "shrinkage": 0,
        "damping": 0,
        "min_common": 1,
    }
    settings = paper | {"k": 2, "reverse_k": 2, "formula": formula}
    api = project.api(**{f"cfbis__{key}": value for key, value in settings.items()})
    api.run()
    found = api.predict(pd.DataFrame({"user_id": list("12345"), "artist_id": list("cdaba")}))
    assert found.rating.tolist() == pytest.approx(PREDICTIONS[formula], abs=1e-6)
    assert set(found.source) == {"neighbors"}
    listed = project.published(
        "SELECT rating FROM predicted_ratings WHERE user_id < '5' OR artist_id = 'a' "
        "ORDER BY user_id"
    )
    assert [rating for (rating,) in listed] == pytest.approx(PREDICTIONS[formula], abs=1e-6)

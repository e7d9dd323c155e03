"""Look-ups and runs say plainly what they found, and why."""

import logging

import pandas as pd
import pytest

from recsys import RecsysError
from recsys.queries.explanations import Explanation, Part, reasons_in_words
from tests.project import Project


@pytest.fixture
def said(caplog, monkeypatch):
    """Returns what has been logged since it was last called."""
    monkeypatch.setattr(logging.getLogger("recsys"), "propagate", True)

    def text():
        found = caplog.text
        caplog.clear()
        return found

    return text


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("answers"))
    names = ["The Beatles", "Björk", "Radiohead", "Muse", "Lonely Act"]
    project.insert("artists", list(zip("abcde", names, strict=True)))
    project.insert("users", [(user, user.title()) for user in ("ann", "bo", "cy", "di", "ed")])
    heard = {"ann": "ac", "bo": "abc", "cy": "abd", "di": "bc", "ed": "d", "all": "abcde"}
    project.insert("listens", [(u, a, 2) for u, artists in heard.items() for a in artists])
    project.insert("trust_edges", [("ann", "bo"), ("cy", "ann"), ("bo", "di"), ("di", "cy")])
    project.insert("trust_edges", [("di", "bo"), ("di", "ed")])
    project.configure(friends__stored_once=True, privacy__min_listeners=1)
    project.api().run()
    return project


@pytest.fixture
def small(template, tmp_path):
    return template.copy_to(tmp_path)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("beetles", "The Beatles"), ("bjork", "Björk"), ("Radio head", "Radiohead"), ("Msue", "Muse")],
)
def test_a_misspelt_artist_gets_a_suggestion(template, typed, meant):
    with pytest.raises(RecsysError, match=f"Did you mean '{meant}'"):
        template.api().similar(typed)


def test_a_name_like_no_other_gets_none(template):
    with pytest.raises(RecsysError, match="lists them all"):
        template.api().similar("Metallica")


def test_suggestions_show_mutual_friends(small):
    def mutual():
        found = small.api().friends("ann").query("source == 'suggested'").set_index("friend_id")
        return found.mutual_friends["ed"], found.mutual_friends["di"], found.mutual_names["di"]

    assert mutual() == (0, 2, "Bo, Cy")
    small.api().block(user="bo", all_friends=True)
    assert mutual() == (0, 2, "Cy")


def test_an_empty_answer_gets_its_reason(small, said):
    api = small.api()
    api.block(artist="b")
    api.block(user="ed", all_friends=True)
    for lookup, argument, reason in [
        (api.recommend, "all", "every artist"),
        (
            lambda artist: api.similar(artist, reverse=True),
            "e",
            "must share 2 listeners or raters, and it has 1",
        ),
        (api.similar, "b", "it is blocked"),
        (api.friends, "nobody", "no such user"),
        (api.predict, pd.DataFrame({"user_id": [], "artist_id": []}, dtype=str), "No pairs"),
    ]:
        assert lookup(argument).empty
        assert reason in said()
    assert set(api.friends("ed").source) == {"declared"}
    assert "opted out" in said()
    for artist, reason in ("a", "already knows"), ("b", "blocked"), ("e", "many people"):
        assert reason in api.explanation("ann", artist).summary
    small.api(lists__length=1).run(accept=True)
    assert "nothing links" in api.explanation("ann", "e").summary


def test_a_look_up_says_that_a_setting_cannot_change_it(small, said):
    assert "cannot change" in small.cli("recommend", "ann", "--set", "lists.length=50").stderr
    api = small.api(lists__length=2, compute__threads=1, cfbis__k=70)
    assert len(api.recommend("ann")) == 3
    assert "Setting lists.length cannot change a published result" in said()
    api.run()
    assert len(api.recommend("ann")) == 2
    assert "cannot change" not in said()


def test_explain_opens_with_a_sentence(template):
    sentence = template.cli("explain", "ann", "Björk").stdout.splitlines()[0]
    assert sentence.startswith("Björk is number 1 in the list of user ann, mainly because their")
    assert "Bo" in sentence
    assert "Cy" in sentence
    assert {row["name"] for row in template.json("explain", "ann", "b")} >= {"Bo", "Cy"}


def test_parts_add_up_across_signals_and_the_rest_is_never_the_largest_row():
    parts = [
        Part("ease", "artist", "x", "X", None, 1, 3),
        Part("f", "friend", "7", None, "declared", 1, 1),
    ]
    parts += [Part(signal, "artist", "y", "Y", None, 1, 2) for signal in ("ease", "walk")]
    assert (
        reasons_in_words(parts)
        == "mainly because they like Y and X, and their friend user 7 likes it"
    )
    parts += [Part("ease", "artist", str(n), None, None, 1, 0.3) for n in range(60)]
    *shown, rest = Explanation("", "blend", 26, parts).short_rows().rows
    assert (shown[0].name, shown[0].contribution, rest.signal) == ("Y", 4, "the rest")
    assert rest.contribution < 4
    assert sum(row.contribution for row in [*shown, rest]) == pytest.approx(26)


def test_an_inferred_friend_is_never_named(small):
    assert small.published("FROM inferred_trust_edges WHERE user_id = 'ann' AND friend_id = 'di'")
    assert set(small.api().explain("ann", "b").through_id) == {"bo", "cy"}


@pytest.mark.parametrize("users", [60, 300])
def test_explain_sums_to_the_published_score_under_every_rule(project, users):
    api = project.fill(users=users, artists=400, listens_per_user=25).api()
    hubs = project.warehouse(
        "SELECT friend_id FROM trust_edges GROUP BY 1 ORDER BY count(*) DESC, 1"
    )
    charts = project.warehouse("SELECT artist_id FROM listens GROUP BY 1 ORDER BY count(*) DESC, 1")
    project.insert("blocked_friends", [(user,) for (user,) in hubs[:5]])
    project.insert("users", [("idle",)])
    api.block(artist=charts[0][0])
    api.block(artist=charts[1][0], user="1")
    api.block(user="1", friend="2")
    api.run()
    user, friend = project.published("SELECT user_id, friend_id FROM inferred_trust_edges")[0]

    def check():
        for each in "1", hubs[0][0], user, "idle":
            listed = api.recommend(each).iloc[1]
            found = api.explain(each, listed.artist_id)
            assert found.contribution.sum() == pytest.approx(listed.score, abs=1e-4)

    assert api.recommend("1").source[0] == ("blend" if users == 300 else "feltpn")
    check()
    api.block(artist=project.lists()[user][0])
    api.block(artist=project.lists()["1"][0], user="1")
    api.block(user=user, friend=friend)
    api.block(user=hubs[5][0], all_friends=True)
    check()
    api.forget(hubs[1][0])
    check()


def test_the_log_names_strays_and_capped_accounts_and_the_history_does_not(project, said):
    project.fill()
    project.insert("ratings", [("typist", "7", 55)])
    project.warehouse("""
        INSERT INTO listens SELECT 'collector', i, i, NULL FROM range(1, 141) r(i);
        INSERT INTO trust_edges SELECT 'celebrity', i FROM range(1, 61) r(i);
    """)
    project.api(cfbis__max_artists=100, friends__max_friends=55).run()
    log = said()
    assert "user 'typist' gave artist '7' 55" in log
    assert "user 'collector' (who has 140)" in log
    assert "user 'celebrity' (who has 60)" in log
    notes = str(project.warehouse("SELECT note FROM run_stages"))
    for fact in "1, such as 55", "cfbis.max_artists: 1", "friends.max_friends: 1":
        assert fact in notes
    assert not any(user in notes for user in ("typist", "collector", "celebrity"))
    for table in "recommendations", "predicted_ratings":
        assert min(map(int, project.lists(table)["collector"])) > 140

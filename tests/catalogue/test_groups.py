"""Rules for groups of users."""

import duckdb
import numpy as np
import pandas as pd
import pytest

from recsys import RecsysError
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.snapshot import pull
from tests.catalogue.shown import blocked_for, chart, column, shown


def test_a_run_obeys_the_rules_and_fills_the_lists(small_demo):
    sql = "SELECT user_id FROM user_groups WHERE group_name = 'children'"
    explicit = column(small_demo, "SELECT artist_id FROM artist_tags WHERE tag = 'explicit'")
    children = small_demo.warehouse(sql)
    assert children
    assert blocked_for(small_demo, "children") == explicit
    assert explicit & shown(small_demo)
    assert not any(explicit & shown(small_demo, child) for (child,) in children)
    assert {len(artists) for artists in small_demo.lists().values()} == {20}


def test_a_rule_acts_at_once_through_a_rollback_and_until_it_is_lifted(demo):
    api, before, others = demo.api(), demo.results(), shown(demo, "2")
    first = demo.lists()["1"][0]
    demo.insert("user_groups", [("1", "free")])
    [seed] = column(demo, "SELECT seed_artist_id FROM shelves WHERE user_id = '1'") - {None}
    [(tag,)] = demo.published(
        "SELECT tag FROM recommendations JOIN artist_tags USING (artist_id) "
        "WHERE user_id = '1' ORDER BY rank, tag LIMIT 1"
    )
    excluded = {seed} | column(demo, "SELECT artist_id FROM artist_tags WHERE tag = ?", [tag])
    demo.cli("block", "--group", "free", "--tag", f" {tag.upper()}")
    assert not api.block(group="free", tag=tag)
    assert api.block(group="free", artist=seed)
    assert blocked_for(demo, "free") == excluded
    assert not excluded & shown(demo, "1")
    assert shown(demo, "2") == others
    assert "blocked" in api.explanation("1", first).summary

    api.run()
    assert len(demo.lists()["1"]) == 20
    assert not excluded & shown(demo, "1")
    api.rollback()
    assert not excluded & shown(demo, "1")
    assert api.unblock(group="free", tag=tag.title())
    assert api.unblock(group="free", artist=seed)
    assert demo.results() == before
    assert not blocked_for(demo, "free")


def test_joining_a_group_or_gaining_a_tag_acts_at_once(demo, caplog):
    api, (first, second, *rest) = demo.api(), demo.lists()["1"]
    api.block(group="quiet", artist=first)
    api.block(group="quiet", tag="loud")
    assert "no user in the group 'quiet'" in caplog.text
    assert "no artist with the tag 'loud'" in caplog.text
    api.import_frame("groups", pd.DataFrame({"user_id": ["1"], "group_name": ["quiet"]}))
    assert demo.lists()["1"] == [second, *rest]
    api.import_frame("tags", pd.DataFrame({"artist_id": [second], "tag": ["Loud"]}))
    assert demo.lists()["1"] == rest
    assert api.plan().set_index("stage").action["feltpn"] == "compute"


def test_a_user_who_is_only_in_a_group(demo):
    api = demo.api()
    first = api.recommend("newcomer").artist_id[0]
    demo.insert("user_groups", [("newcomer", "free")])
    api.block(group="free", artist=first)
    assert first not in api.recommend("newcomer").artist_id.tolist()
    assert first in api.recommend("stranger").artist_id.tolist()
    with duckdb.connect(demo.config.warehouse):
        listed = [row["artist_id"] for row in demo.json("recommend", "newcomer")]
    assert listed
    assert first not in listed
    api.run(only="recommendations")
    assert len(demo.lists()["newcomer"]) == 20
    assert first not in demo.lists()["newcomer"]


def test_the_pull_has_each_groups_own_artists(project):
    random = np.random.default_rng(0)
    expected = random.random((17, 21)) < 0.3
    project.insert("artists", [(f"a{n:02}",) for n in range(21)])
    project.insert("user_groups", [("u", "g09"), ("u", "g09"), ("v", "no rules")])
    rules = [(f"g{group:02}", f"a{artist:02}") for group, artist in np.argwhere(expected)]
    project.insert("group_blocks", [*rules, *rules[:5], ("g00", "not yet here")])
    with open_warehouse(project.config) as db:
        found = pull(db).data.rules
    assert (
        np.unpackbits(found.group_blocks, axis=1, count=21, bitorder="little") == expected
    ).all()
    assert np.argwhere(found.groups.toarray()).tolist() == [[0, 9]]


def test_the_audit_stops_a_run_that_ignores_a_rule(demo, monkeypatch):
    monkeypatch.setattr("recsys.warehouse.snapshot._groups", lambda *_: (None, None))
    demo.insert("group_blocks", [("us", chart(demo)[0])])
    with pytest.raises(RecsysError, match="recommendations fails no_blocked_artist"):
        demo.api().run(only="recommendations")


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ({"tag": "rock"}, "name of a group"),
        ({"group": " ", "artist": "1"}, "name of a group"),
        ({"group": "g"}, "--artist ID or --tag TAG"),
        ({"group": "g", "tag": " "}, "--artist ID or --tag TAG"),
        ({"group": "g", "tag": "rock", "artist": "1"}, "not both"),
        ({"group": "g", "artist": "1", "user": "1"}, "no user"),
    ],
)
def test_a_bad_rule_names_its_cause(small_demo, rule, cause):
    with pytest.raises(RecsysError, match=cause):
        small_demo.api().block(**rule)

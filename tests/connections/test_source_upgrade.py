"""A project that version 0.2.0 fetched into goes on from where its sources were."""

import tarfile
from pathlib import Path

import pytest
import tomlkit

from tests.connections.servers import Database
from tests.connections.sourced import as_text
from tests.project import Project

AS_FROZEN = {
    "SELECT user_id, count(*) FROM plays GROUP BY 1": ["ann 2", "bob 1", "cy 2", "dee 2"],
    "SELECT user_id, play_count FROM listens": ["ann 4", "bob 10", "eve 7"],
    "SELECT user_id, rating FROM ratings": ["ann 3", "bob 4"],
    "FROM trust_edges": ["ann bob", "ann cy", "bob ann"],
    "SELECT artist_id FROM blocked_artists": ["b1", "b2", "by-admin"],
    "FROM user_groups": ["ann kids", "bob kids"],
}


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).parent / "frozen/sources-0.2.0.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return Project(tmp_path)


def change_and_fetch(project, *statements):
    for statement in statements:
        Database(f"sqlite:///{project.folder}/app.sqlite")(statement)
    project.api().fetch()
    return [as_text(project.warehouse(sql)) for sql in AS_FROZEN]


def test_nothing_is_doubled_or_lost(old):
    for _ in range(2):
        assert change_and_fetch(old) == list(AS_FROZEN.values())
    assert old.warehouse("SELECT DISTINCT source_name FROM delivered_ratings") == [("stars",)]
    *_, blocks, groups = change_and_fetch(old, "DELETE FROM banned", "DELETE FROM members")
    assert (blocks, groups) == (["by-admin"], [])


def test_what_changed_around_the_upgrade_arrives(old):
    old.insert("trust_edges", [("by", "hand")])
    with (old.folder / "inbox/1.csv").open("a") as file:
        file.write("eve,z,1\n")
    plays, listens, ratings, friends, *_ = change_and_fetch(
        old,
        "INSERT INTO plays VALUES (6, 'ann', 'x', '2025-01-01 10:00:00')",
        "UPDATE plays SET played_at = '2025-01-05 10:00:00' WHERE id = 4",
        "INSERT INTO scrobbles VALUES ('dee', 'Velvet Orchard', '2025-02-02 10:00:00')",
        "INSERT INTO counts VALUES (5, 'ann', 'z', 2)",
        "INSERT INTO stars VALUES (4, 'bob', 'x', 1)",
        "DELETE FROM friends WHERE friend_id = 'cy'",
    )
    assert plays == ["ann 3", "bob 1", "cy 2", "dee 3"]
    assert listens == ["ann 6", "bob 10", "eve 8"]
    assert ratings == ["ann 3", "bob 1"]
    assert friends == ["ann bob", "bob ann", "by hand"]


def test_sources_can_be_renamed_and_given_keys_at_the_upgrade(old):
    document = tomlkit.parse(old.config.path.read_text()).unwrap()
    sources = {f"new_{name}": source for name, source in document["sources"].items()}
    for name in "new_plays", "new_counts", "new_stars":
        sources[name] |= {"key": ["id"], "query": sources[name]["query"] + " WHERE id > 0"}
    old.config.path.write_text(tomlkit.dumps({"sources": sources}))
    assert change_and_fetch(old) == list(AS_FROZEN.values())
    edits = "UPDATE plays SET user_id = 'bob' WHERE id = 1", "UPDATE counts SET play_count = 1"
    plays, listens, *_ = change_and_fetch(old, *edits)
    assert plays == ["ann 1", "bob 2", "cy 2", "dee 2"]
    assert listens == ["ann 3", "bob 2", "eve 7"]

"""Tags, debuts, aliases, groups and blocks."""

from datetime import datetime

import duckdb
import pytest

from recsys.warehouse.forgotten import remember_forgotten
from tests.importing.files import parquet

TAGS = [("1", "indie", None), ("1", "rock", None)]


def test_tags_ignore_letter_case_and_keep_their_weights(importer):
    importer.load("tags", "artist_id,tag,weight\n1,Rock,3\n1, rock ,2\n1,Indie,\n")
    assert importer.load("tags", "1,ROCK\n1,indie\n").unchanged == 2
    assert importer.rows("artist_tags") == [("1", "indie", None), ("1", "rock", 5)]
    assert importer.rows("artists") == [("1", None)]


@pytest.mark.parametrize(
    "content",
    [
        "id,name,genres,released\n1,Low,Rock|indie|rock,1994\n2,Can,(no genres listed),soon\n",
        'id,name,tags,release_date\n1,Low,"rock, Indie",1994-01-01\n',
        '[{"id": 1, "name": "Low", "tags": ["Rock", "indie"], "debut": 1994}]',
        parquet(id=["1"], name=["Low"], genres=[["rock", "indie"]], year=[1994]),
    ],
    ids=["pipes", "commas", "json", "parquet"],
)
def test_an_artists_file_brings_tags_and_debuts(importer, content):
    importer.load("artists", content)
    assert importer.rows("artist_tags") == TAGS
    assert importer.rows("artist_debuts") == [("1", datetime(1994, 1, 1))]


def test_aliases_form_no_cycle_and_have_one_artist(importer):
    importer.load("aliases", "alias_id,artist_id\na,b\nb,c\n")
    assert "cycle" in importer.refusal("aliases", "alias,artist\nc,a\n")
    assert "cycle" in importer.refusal("aliases", "alias,artist\nx,x\n")
    assert "two artists" in importer.refusal("aliases", "alias,artist\nx,b\nx,c\n", mode="upsert")
    assert "two artists" in importer.refusal("aliases", "alias,artist\na,c\n")
    assert importer.load("aliases", "alias,artist\na,c\n", mode="upsert").changed == 1
    assert importer.rows("artist_aliases") == [("a", "c"), ("b", "c")]


def test_rules_load_once_and_without_forgotten_users(importer):
    with duckdb.connect(importer.config.warehouse) as db:
        remember_forgotten(db, ["gone"])
    files = {
        "groups": "user,group\nu,kids\ngone,kids\n",
        "group_blocks": "group,artist_id,tag\nkids,7,\nkids,,Explicit\n",
        "blocked_artists": "artist_id,user_id\n7,\n8,u\n9,gone\n",
        "blocked_friends": "user_id,friend_id\nu,\nv,u\nv,gone\n",
    }
    for table, content in files.items():
        assert importer.load(table, content).changed_rules
        assert not importer.load(table, content).changed_rules
    assert importer.rows("user_groups") == [("u", "kids")]
    assert importer.rows("group_blocks") == [("kids", "7", None), ("kids", None, "explicit")]
    assert importer.rows("blocked_artists") == [("7", None), ("8", "u")]
    assert importer.rows("blocked_friends") == [("u", None), ("v", "u")]


@pytest.mark.parametrize(
    ("table", "content", "cause"),
    [
        ("tags", "artist_id,tag\n1, \n", "line 2: tag is empty"),
        ("tags", "artist_id,tag,weight\n1,rock,-2\n", "is negative"),
        ("tags", "artist_id,genres\n1,rock|pop\n", "imported as `artists`"),
        ("group_blocks", "group,artist_id,tag\nkids,7,loud\n", "not both"),
        ("group_blocks", "group,artist_id,tag\nkids,,\n", "needs an artist or a tag"),
        ("blocked_artists", "artist_id,wer\n7,u\n", "--column user_id=NAME"),
    ],
    ids=range(6),
)
def test_a_bad_tag_or_rule_is_named(importer, table, content, cause):
    assert cause in importer.refusal(table, content)


def test_an_imported_block_is_published_at_once(importer):
    recommender = importer.fill(users=20, artists=40, listens_per_user=5).api()
    recommender.run()
    [(artist,)] = importer.published("SELECT min(artist_id) FROM recommendations")
    recommender.import_files("blocked_artists", importer.write(f"artist_id\n{artist}\n"))
    assert importer.published("FROM recommendations WHERE artist_id = ?", [artist]) == []

"""Headings, nestings and packings of public data sets and dumps."""

import json
from datetime import datetime

import pyarrow as pa
import pytest

from tests.importing.files import parquet, tarred, zipped

NOON, START = 1688212805, datetime(2023, 7, 1, 12, 0, 5)


@pytest.mark.parametrize(
    ("headings", "play", "skip"),
    [
        ("Listening Time", "200", "3"),
        ("Time listened (ms)", "200000", "3000"),
        ("play_time_seconds", "31", "29"),
        ("Minutes Played", "3.5", "0.2"),
        ("Playback duration", "0:31", "0:03"),
        ("Duration,Time Played", "200,200", "200,3"),
        ("duration_ms,Streaming time", "200000,200000", "200000,3000"),
    ],
)
def test_any_plain_heading_for_the_time_played(importer, headings, play, skip):
    rows = f"Heron,Reed,{NOON},{play}\nMoth,Wing,{NOON},{skip}\n"
    importer.load("plays", f"Artist,Title,Date,{headings}\n{rows}", user="ida")
    assert importer.named("plays", "played_at") == [("ida", "Heron", START)]


def test_a_list_of_artists_with_measures(importer):
    rows = """"['Grey Heron']",0.5,7,"['folk', ""rock 'n' roll""]",new\nMoth,n/a,9,[],\n"""
    importer.load("artists", "artists,valence,popularity,genres,remarks\n" + rows)
    assert importer.rows("artists", "name") == [("Grey Heron",), ("Moth",)]
    assert importer.rows("artist_tags", "tag") == [("folk",), ("rock 'n' roll",)]


@pytest.mark.parametrize(
    "content",
    [
        "act,origin,genres\nHeron,Hull,folk\n",
        "user,rating\nida,good\n",
        "act,valence\nHeron,0.5\nMoth,0.25\n",
    ],
    ids=["optional heading", "another table's", "numbers below"],
)
def test_a_header_is_never_an_artist(importer, content):
    assert "--no-header" in importer.refusal("artists", content)


@pytest.mark.parametrize(
    "content", ["Nummer,name\n1,Low\n2,Can\n", "name,tempo,uri\nLow,90,x:a\n", "name,k\nLow,7\n"]
)
def test_a_column_that_may_be_the_id_is_not_ignored(importer, content):
    assert "--column artist_id=" in importer.refusal("artists", content)


def test_a_trailing_comma_in_json_is_harmless(importer):
    importer.load("artists", '{"id": "1", "name": "Low",}\n{"id": "2", "name": "Can"}\n')
    assert importer.rows("artists") == [("1", "Low"), ("2", "Can")]


def with_tags(tags):
    return json.dumps([{"id": "1", "name": "Low", "tags": tags}])


OBJECTS = [{"name": "Rock", "count": 90}, {"name": "it's: folk", "count": 5}]
WEIGHTS = {tag["name"]: tag["count"] for tag in OBJECTS}
WEIGHTED = {
    "pairs": with_tags([[tag, str(weight)] for tag, weight in WEIGHTS.items()]),
    "objects": with_tags(OBJECTS),
    "object": with_tags(WEIGHTS),
    "lastfm": with_tags({"tag": OBJECTS}),
    "python tuples": with_tags(str(list(WEIGHTS.items()))),
    "python lists": with_tags(str([list(pair) for pair in WEIGHTS.items()])),
    "python dict": with_tags(str(WEIGHTS)),
    "python dicts": with_tags(str(OBJECTS)),
    "parquet": parquet(id=["1"], name=["Low"], tags=[OBJECTS]),
}


@pytest.mark.parametrize("form", WEIGHTED)
def test_tags_with_weights(importer, form):
    importer.load("artists", WEIGHTED[form])
    assert importer.rows("artist_tags") == [("1", "it's: folk", 5), ("1", "rock", 90)]


def test_a_negative_weight_of_a_tag_is_a_bad_row(importer):
    assert "negative" in importer.refusal("artists", with_tags([["rock", -1]]))


@pytest.mark.parametrize("codec", ["zstd", "lz4"])
def test_a_listenbrainz_dump_as_it_is_packed(importer, codec):
    def listen(name, seconds):
        metadata = {"artist_name": name, "additional_info": {"duration_played": seconds}}
        return json.dumps({"user_name": "ida", "timestamp": NOON, "track_metadata": metadata})

    listens = f"{listen('Heron', 200)}\n{listen('Moth', 5)}\n"
    tar = tarred({"d/COPYING": "Free", "d/START_TIMESTAMP": "2023", "d/7.listens": listens}, "w")
    frames = b"".join(pa.compress(part, codec, asbytes=True) for part in (tar[:700], tar[700:]))
    assert "cut off" in importer.refusal("plays", frames[:-9])
    importer.load("plays", frames)
    assert importer.named("plays", "played_at") == [("ida", "Heron", START)]


@pytest.mark.parametrize("is_listed", [True, False])
def test_a_page_with_only_the_track_now_playing(importer, is_listed):
    track = {"artist": {"#text": "Heron"}, "name": "Reed"}
    playing = track | {"@attr": {"nowplaying": "true"}}
    pages = [[playing] if is_listed else playing, [track | {"date": {"uts": NOON}}]]
    files = [json.dumps({"recenttracks": {"track": p, "@attr": {"user": "ida"}}}) for p in pages]
    assert importer.load("plays", *files).left_out == {"tracks still playing": 1}
    assert importer.load("plays", zipped(dict(zip("ab", files, strict=True)))).unchanged == 1
    assert importer.named("plays", "played_at") == [("ida", "Heron", START)]


@pytest.mark.parametrize(
    "review",
    [
        {"reviewerID": "R", "asin": "007", "overall": 4.0, "unixReviewTime": NOON}
        | {"reviewerName": "Ida", "reviewTime": "07 1, 2023", "helpful": [0, 1]},
        {"rating": 4.0, "title": "Good", "asin": "008", "parent_asin": "007", "user_id": "R"}
        | {"timestamp": NOON * 1000, "images": []},
        {"customer_id": "R", "product_id": "007", "star_rating": 4, "review_date": str(START)},
    ],
    ids=["2014", "2023", "customer reviews"],
)
def test_amazons_review_sets(importer, review):
    importer.load("ratings", json.dumps(review))
    assert importer.rows("ratings") == [("R", "007", 4, START)]


def test_an_asin_does_not_replace_the_artist(importer):
    importer.load("plays", f"artist,track,asin,date\nHeron,Reed,B07,{NOON}\n", user="ida")
    assert importer.rows("artists", "name") == [("Heron",)]
    assert importer.rows("plays", "artist_id ^@ 'name:'") == [(True,)]

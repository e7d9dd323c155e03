"""Each named export, and what is left out of it."""

import json
from datetime import datetime

import pytest

from tests.importing.files import tarred, workbook, zipped

HERON, MOTH = "aaaaaaaa-0000-4000-8000-000000000001", "bbbbbbbb-0000-4000-8000-000000000002"
UTS, START = 1688212805, datetime(2023, 7, 1, 12, 0, 5)
ISO = "2023-07-01T12:00:05Z"


def spotify(*plays):
    keys = "endTime", "artistName", "trackName", "msPlayed"
    return json.dumps([dict(zip(keys, play, strict=True)) for play in plays], indent=1)


def listen(credit, mbids, **more):
    metadata = {
        "artist_name": credit,
        "track_name": "Reed",
        "mbid_mapping": {"artist_mbids": mbids},
    }
    return json.dumps({"track_metadata": metadata, **more}) + "\n"


def koito_artist(name, is_primary):
    aliases = [{"alias": "Other", "is_primary": False}, {"alias": name, "is_primary": True}]
    return {"mbid": None, "is_primary": is_primary, "aliases": aliases}


SCROBBLE = {"artist": {"mbid": HERON, "#text": "Grey Heron"}, "name": "Reed"}
DATED = SCROBBLE | {"date": {"uts": str(UTS)}}
PLAYING = SCROBBLE | {"@attr": {"nowplaying": "true"}}
LOG = f"Grey Heron\tMarsh\tReed\t1\t200\tL\t{UTS}\t\n"
LOG += f"Moth\tLamp\tWing\t2\t200\tS\t{UTS + 200}\t{MOTH}\n"
APPLE = (
    "Artist Name,Content Name,Event Start Timestamp,Event Type,Play Duration Milliseconds\n"
    f"Grey Heron,Reed,{ISO},PLAY_START,0\nGrey Heron,Reed,{ISO},PLAY_END,200000\n"
    f"Moth,Wing,{ISO},PLAY_END,900\n"
)
WATCHED = {"title": "Watched Reed", "subtitles": [{"name": "Grey Heron - Topic"}], "time": ISO}
MALOJA = {"time": UTS, "track": {"artists": ["Grey Heron", "Moth"], "title": "Reed"}}
STATS = {"artist": "Grey Heron", "album": "Marsh", "track": "Reed", "date": UTS * 1000}
KOITO = {
    "listened_at": ISO,
    "artists": [koito_artist("Moth", False), koito_artist("Grey Heron", True)],
}

# The content, whether it names its user, and how many rows are left out.
ONE_PLAY = {
    "listenbrainz zip": (
        zipped(
            {
                "user.json": '{"user_id": 9, "username": "ida"}',
                "listens/2023/7.jsonl": listen(
                    "Grey Heron feat. Moth", [HERON, MOTH], listened_at=UTS
                ),
            }
        ),
        True,
        0,
    ),
    "listenbrainz dump": (
        listen("Grey Heron & Moth", [HERON, MOTH], timestamp=UTS, user_id=9, user_name="ida"),
        True,
        0,
    ),
    "lastfm pages": (json.dumps([{"track": [PLAYING, DATED], "@attr": {"user": "ida"}}]), True, 1),
    "lastfm page of one": (json.dumps({"recenttracks": {"track": DATED}}), False, 0),
    "lastfm bare pages": (json.dumps([[DATED], []]), False, 0),
    "lastfmstats": (
        f'Artist;Album;AlbumId;Track;Date#ida\n"Grey Heron";"";"";"Reed";"{UTS}000"',
        True,
        0,
    ),
    "scrobbler log": (LOG, False, 1),
    "scrobbler log with a header": (f"#AUDIOSCROBBLER/1.1\n#TZ/UTC\n{LOG}", False, 1),
    "scrobbler log with named columns": (
        "#TZ/UTC\n#ARTIST\t#ALBUM\t#TITLE\t#TRACKNUM\t#LENGTH\t#RATING\t#TIMESTAMP\t#MBID\n" + LOG,
        False,
        1,
    ),
    "lastfmstats without album ids": (
        json.dumps({"username": "ida", "scrobbles": [STATS]}),
        True,
        0,
    ),
    "a table with the unit in brackets": (
        f"Artist,Title,Date,Duration (s),length_ms\nGrey Heron,a,{ISO},40,\nMoth,b,{ISO},2,90000\n",
        False,
        1,
    ),
    "scrobbles saved as a workbook": (
        workbook(Sheet=[["Grey Heron", "Marsh", "Reed", START]]),
        False,
        0,
    ),
    "a table with remarks in its headings": (
        f"Track Name,Artist Name(s),Timestamp (ms)\nReed,Grey Heron,{UTS}000\n",
        False,
        0,
    ),
    "maloja": (json.dumps({"maloja": {}, "scrobbles": [MALOJA]}, indent=1), False, 0),
    "koito": (json.dumps({"user": "ida", "listens": [KOITO]}), True, 0),
    "apple": (APPLE, False, 2),
    "apple in two zips": (zipped({"a.zip": zipped({"b.csv": APPLE, "c.csv": "x\n"})}), False, 2),
    "youtube": (
        json.dumps([WATCHED | {"header": h} for h in ("YouTube Music", "YouTube")]),
        False,
        1,
    ),
    "lastfm 1k in a tar": (
        tarred(
            {
                "set/README.txt": "About the set",
                "set/userid-profile.tsv": "#id\tgender\nida\tf\n",
                "userid-timestamp-artid.tsv": f"ida\t{ISO}\t{HERON}\tGrey Heron\t\tReed\n",
            }
        ),
        True,
        0,
    ),
    "a table with minutes and seconds": (
        f"artist,track,mbid,time,length\nGrey Heron,Reed,{MOTH},{ISO},3:20\nMoth,a,,{ISO},0:02\n",
        False,
        1,
    ),
    "a table with durations": (
        f"user,artist_name,played_at,duration\nida,Grey Heron,{ISO},200\nida,Moth,{ISO},2\n",
        True,
        1,
    ),
}


@pytest.mark.parametrize("export", ONE_PLAY)
def test_an_export_gives_its_one_play(importer, export):
    content, names_user, left_out = ONE_PLAY[export]
    summary = importer.load("plays", content, user=None if names_user else "ida")
    assert importer.named("plays", "played_at") == [("ida", "Grey Heron", START)]
    assert (summary.read, summary.left_out.total()) == (1 + left_out, left_out)


def test_names_of_two_words_are_not_split(importer):
    rows = "Grey Heron,Marsh,Reed,01 Jul 2023 12:00\nPale Moth,Lamp,Wing,01 Jul 2023 12:04\n"
    importer.load("plays", rows, user="ida")
    assert importer.rows("artists", "name") == [("Grey Heron",), ("Pale Moth",)]


def test_other_tables_of_four_fields_are_not_taken_for_scrobbles(importer):
    assert "--column" in importer.refusal("plays", f"ida,Grey Heron,Reed,{ISO}\n")
    assert importer.load("listens", f"a,5,{ISO},{ISO}\n", user="ida").table == "listens"


def test_beside_a_title_an_artist_is_a_name(importer):
    importer.load("plays", f"Date,Artist,Title\n{ISO},U2,Reed\n{ISO},u2,Wing\n", user="ida")
    assert importer.rows("artists", "name") == [("U2",)]


def test_a_placeholder_is_known_whatever_its_spaces(importer):
    names = "Unknown\u00a0Artist", "Various  Artists\u200b", "Unknown Mortal Orchestra"
    history = spotify(
        *((f"2023-07-01 1{n}:00", name, "Reed", 300_000) for n, name in enumerate(names))
    )
    importer.load("plays", zipped({"StreamingHistory0.json": history}), user="ida")
    assert importer.named("plays", "1") == [("ida", "Unknown Mortal Orchestra", 1)]


def test_spotify_account_data_less_podcasts_and_placeholders(importer):
    history = spotify(
        ("2023-07-01 07:00", "The Daily Pour", "Episode 1", 50 * 60_000),
        ("2023-07-01 07:10", "The Daily Pour", "Trailer", 90_000),
        ("2023-07-01 08:00", "Unknown Artist", "Unknown Track", 200_000),
        ("2023-07-01 09:00", "Grey Heron", "Suite", 22 * 60_000),
        *((f"2023-07-01 1{n}:00", "Grey Heron", "Reed", 300_000) for n in range(5)),
    )
    wrapped = json.dumps({"topTracks": [{"count": 3, "msPlayed": 9}]})
    archive = zipped({"Data/StreamingHistory0.json": history, "Data/Wrapped2023.json": wrapped})
    summary = importer.load("plays", archive, user="ida")
    assert importer.named("plays", "1") == [("ida", "Grey Heron", 1)] * 6
    assert sorted(summary.left_out.values()) == [1, 2]


@pytest.mark.parametrize("mark", [",", ".", " "])
def test_a_spreadsheets_thousands_and_total(importer, mark):
    rows = f"Heron;a;{ISO};200{mark}000\nMoth;b;{ISO};2{mark}000\nTotal;;;202{mark}000\n"
    importer.load("plays", "artist;track;time;ms_played\n" + rows, user="ida")
    assert importer.named("plays", "played_at") == [("ida", "Heron", START)]


def test_the_thirty_second_rule_holds_for_any_table(importer):
    importer.load(
        "plays", f"user_id,artist_id,played_at,ms_played\nu,a,{ISO},30000\nu,b,{ISO},2000\n"
    )
    assert importer.rows("plays") == [("u", "a", START)]

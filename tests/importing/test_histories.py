"""The dumps and exports of music services."""

import json
from datetime import datetime

from tests.importing.files import zipped

MBID = "0f0f0f0f-1111-2222-3333-444444444444"
NOON = datetime(2021, 1, 31, 12, 34)
SCROBBLES = "Low,Album,One,31 Jan 2021 12:34\nLow,,Two,\nLow,,Three,01 Jan 1970 00:00\n"


def short_spotify(*plays):
    keys = "endTime", "artistName", "msPlayed"
    return json.dumps([dict(zip(keys, play, strict=True)) for play in plays], indent=2)


def extended_spotify(*plays):
    keys = "ts", "master_metadata_album_artist_name", "ms_played", "incognito_mode"
    return json.dumps([dict(zip(keys, p, strict=True), ip_addr="192.0.2.77") for p in plays])


def listen(second, artist, **more):
    return json.dumps({"listened_at": second, "track_metadata": {"artist_name": artist}, **more})


def test_lastfm_360k(importer):
    dump = f'u1\t{MBID}\tlow\t20\nu1\t\t"odd\t5\nu2\t\tLOW\t7\nu2\t{MBID}\t3\n'
    assert "line 4: fewer than 4 fields" in importer.refusal("listens", dump)
    importer.load("listens", dump, skip_bad_rows=True)
    assert importer.named("listens", "play_count") == [
        ("u1", '"odd', 5),
        ("u1", "low", 20),
        ("u2", "low", 7),
    ]
    assert (MBID, "low") in importer.rows("artists")


def test_lastfm_1k_goes_to_plays_once(importer):
    dump = f'u1\t2021-01-31T12:34:00Z\t{MBID}\tLow\t\t"A\nu1\t2021-01-31T12:34:50Z\t\tLow\t\tB\n'
    assert importer.load("listens", dump).table == "plays"
    assert importer.load("plays", dump).unchanged == 2
    assert importer.rows("plays") == [("u1", MBID, NOON), ("u1", MBID, NOON.replace(second=50))]
    assert importer.rows("listens") == []
    assert "replace `plays`" in importer.refusal("listens", dump, mode="replace")


def test_scrobbles_need_a_user_and_keep_undated_plays(importer):
    assert "--user" in importer.refusal("plays", SCROBBLES)
    importer.load("plays", SCROBBLES, "My scrobbles,,,\n" + SCROBBLES, user="me")
    assert importer.load("plays", SCROBBLES, user="me").added == 0
    assert importer.named("plays", "played_at") == [
        ("me", "Low", NOON),
        ("me", "Low", None),
        ("me", "Low", None),
    ]


def test_both_scrobble_forms_count_a_play_once(importer):
    importer.load("plays", SCROBBLES.partition("\n")[0], user="me")
    header = "uts,utc_time,artist,artist_mbid,album,album_mbid,track,track_mbid\n"
    row = f'1612096456,"31 Jan 2021, 12:34",Low,{MBID},Album,,One,\n'
    assert importer.load("plays", header + row, user="me").changed == 1
    assert importer.load("plays", SCROBBLES.partition("\n")[0], user="me").unchanged == 1
    assert importer.named("plays", "played_at") == [("me", "Low", NOON.replace(second=16))]


def test_listenbrainz_archive(importer):
    archive = {
        "feedback.jsonl": '{"score": 1, "track_metadata": {"artist_name": "Liked"}}',
        "pinned_recording.jsonl": '{"pinned_until": 1}',
        "listens/2021/1.jsonl": listen(1612096440, "Low", user_name="ann") + "\n",
        "listens/2021/2.jsonl": listen(1612182840, "Can", user_name="ann"),
    }
    summary = importer.load("listens", zipped(archive))
    assert importer.named("plays", "played_at") == [
        ("ann", "Can", datetime(2021, 2, 1, 12, 34)),
        ("ann", "Low", NOON),
    ]
    assert "feedback.jsonl" in summary.notes[0]
    archive["listens/2021/1.jsonl"] += listen(1612096500, "Low", user_name="ann")[:-9]
    assert "1.jsonl, line 2" in importer.refusal("listens", zipped(archive))


def test_user_renames_one_account_but_never_merges_several(importer):
    ann, bob = (listen(1612096440, "Low", user_name=name) for name in ("ann", "bob"))
    assert "2 users" in importer.refusal("plays", f"{ann}\n{bob}\n", user="7")
    importer.load("plays", ann, user="7")
    assert importer.rows("users") == [("7", None)]


def test_spotify_leaves_out_podcasts_skips_and_private_plays(importer):
    short = short_spotify(
        ("2021-01-31 12:34", "Low", 200_000),
        ("2021-01-31 12:34", "Low", 200_000),
        ("2021-01-30 08:00", "Can", 30_000),
        ("2021-01-30 08:01", "Skipped", 29_999),
    )
    extended = extended_spotify(
        ("2021-01-31T12:34:56Z", "Low", 200_000, False),
        ("2021-01-31T13:00:00Z", None, 900_000, False),
        ("2021-01-31T14:00:00Z", "Secret", 200_000, True),
    )
    summary = importer.load("plays", short, extended, "[]", user="me")
    assert importer.named("plays", "played_at") == [
        ("me", "Can", datetime(2021, 1, 30, 8)),
        ("me", "Low", NOON.replace(second=56)),
    ]
    assert (summary.read, summary.added, summary.merged) == (7, 2, 2)
    assert list(summary.left_out.values()) == [1, 1, 1]
    assert importer.named("feedback", "kind") == [("me", "Skipped", "skip")]
    assert len(importer.rows("artists")) == 3
    assert "--column" in importer.refusal("plays", extended, user="me", columns={"played_at": "ts"})


def test_rejects_hold_no_ip_address(importer):
    export = extended_spotify(("soon", "Low", 200_000, False))
    rejects = importer.load("plays", export, user="me", skip_bad_rows=True).rejects_file
    assert "soon" in rejects.read_text()
    assert "192.0.2.77" not in rejects.read_text()


def test_a_name_joins_the_one_artist_known_by_it(importer):
    importer.load("artists", "id,name\n1,Björk\n2,Twin\n3,twin\n4,7\n")
    importer.load(
        "listens", "user,artist_name,plays\na,BJO\u0308RK,1\na,Twin,2\na,New,3\nb,NEW,4\n"
    )
    importer.load("listens", "user,artist,plays\nc,björk,5\nc,2,6\nc,7,7\nc,x1,8\n")
    ids = dict(importer.rows("listens", "play_count, artist_id"))
    assert [ids[count] for count in (1, 5, 6, 7, 8)] == ["1", "1", "2", "7", "x1"]
    assert ids[2].startswith("name:")
    assert ids[3] == ids[4] == "name:11507a0e2f5e69d5"

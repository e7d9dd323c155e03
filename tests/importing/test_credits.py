"""Who gets a play, when a history's id or name is not simply one artist's."""

import json

import pytest

from recsys.data.inputs.musicbrainz import SPECIAL_PURPOSE_IDS
from recsys.importing.artists import id_from_name
from recsys.importing.names import are_plainly_different, first_of_several
from tests.importing.files import workbook

HERON = "aaaaaaaa-0000-4000-8000-000000000001"
VARIOUS = "89ad4ac3-39f7-470e-963a-56509c546377"
NOON = 1688212805


def scrobbles(*artists, start=NOON):
    """Each artist is a name, or a name and a MusicBrainz id."""
    pairs = [(artist, "") if isinstance(artist, str) else artist for artist in artists]
    rows = (f'{start + 300 * n},,"{a}",{mbid},Song {n}\n' for n, (a, mbid) in enumerate(pairs))
    return "uts,utc_time,artist,artist_mbid,track\n" + "".join(rows)


def watched(*channels, day=1):
    play = {"header": "YouTube Music", "title": "Reed angesehen"}
    return json.dumps(
        [
            play | {"subtitles": [{"name": name}], "time": f"2023-06-0{day}T{n:02}:00:07Z"}
            for n, name in enumerate(channels)
        ]
    )


def heard(importer):
    """The artist of each play, in the order of time."""
    return [
        row[1] for row in importer.rows("plays JOIN artists USING (artist_id)", "played_at, name")
    ]


def test_no_special_purpose_id_identifies_anyone(importer):
    artists = [(f"Band {n}", mbid.upper()) for n, mbid in enumerate(SPECIAL_PURPOSE_IDS)]
    nobody = [("[dialogue]", SPECIAL_PURPOSE_IDS[3]), ("", VARIOUS)]
    summary = importer.load("plays", scrobbles(*artists, ("Кино", VARIOUS), *nobody), user="ida")
    names = [name for name, _ in artists] + ["Кино"]
    assert importer.rows("artists") == sorted((id_from_name(name), name) for name in names)
    assert summary.left_out.total() == 2


def test_names_stored_under_a_special_purpose_id_are_set_free(importer):
    importer.insert("artists", [(VARIOUS, "Heron")])
    importer.insert("artist_keys", [(VARIOUS, VARIOUS), (id_from_name("Moth"), VARIOUS)])
    importer.load("plays", scrobbles(("Moth", VARIOUS)), user="ida")
    assert heard(importer) == ["Moth"]


def test_a_scrobblers_id_joins_spellings_but_not_different_names(importer):
    names = "Grey Heron", "Pale Moth", "Gray Heron", "Grey Heron feat. Wren"
    importer.load("plays", scrobbles(*((name, HERON) for name in names)), user="ida")
    importer.load("plays", scrobbles(("Wren", HERON), start=NOON + 9000), user="ida")
    assert heard(importer) == ["Grey Heron", "Pale Moth", "Grey Heron", "Grey Heron", "Wren"]


def test_a_catalogue_does_not_take_over_a_name_that_a_scrobbler_gave_its_id(importer):
    importer.load("plays", scrobbles(("Pale Moth", HERON)), user="ida")
    importer.load("artists", f"id,name,mbid\n7,Grey Heron,{HERON}\n")
    importer.load("plays", scrobbles(("Grey Heron", HERON), start=NOON + 900), user="ida")
    assert heard(importer) == ["Pale Moth", "Grey Heron"]


@pytest.mark.parametrize(("told_by", "artists"), [("mbid_mapping", 1), ("additional_info", 2)])
def test_only_musicbrainz_itself_joins_a_renamed_artist(importer, told_by, artists):
    ids = {told_by: {"artist_mbids": [HERON]}}
    listens = [
        {"listened_at": NOON + 300 * n, "track_metadata": {"artist_name": name, **ids}}
        for n, name in enumerate(["Grey Heron", "Egret"])
    ]
    assert importer.load("plays", json.dumps(listens), user="ida").new_artists == artists


def test_which_names_are_plainly_different():
    alike = {
        "The Grey Herons": ["Grey Herons, The", "Gréy-Herons", "GreyHerons", "Herons", "GH"],
        "Kino": ["Кино", "キノ"],
    }
    different = {"Grey Heron": ["Grey Moth", "Wren", "!!!"], "Heron 1": ["Heron 2"], "A": ["B"]}
    for expected, pairs in enumerate([alike, different]):
        for name, others in pairs.items():
            assert [are_plainly_different(name, other) for other in others] == [expected] * len(
                others
            )


def test_a_credit_divides_only_into_whole_artists():
    known = {"Heron", "Moth", "Wren, the Elder", "Wren", "Rain"}.__contains__
    firsts = {
        "Moth, Heron": "Moth",
        "Moth;Heron feat. Rain": "Moth",
        "Wren, the Elder, Moth": "Wren, the Elder",
        "Rain, Heron & Moth": None,
        "Heron, Egret": None,
        "Heron,": None,
    }
    assert {credit: first_of_several(credit, known) for credit in firsts} == firsts


def test_a_duet_in_deezers_workbook_counts_for_its_first_artist(importer):
    plays = [
        ("Heron, Moth", 200),
        ("Heron", 90),
        ("Moth", 31),
        ("Wren", 4),
        ("Moth, Mud & Rain", 99),
    ]
    history = [["Song Title", "Artist", "ISRC", "Listening Time", "Date"]]
    history += [["Reed", name, "", s, 45108 + n / 24] for n, (name, s) in enumerate(plays)]
    book = workbook(liked=[["Artist", "Date"], ["Egret", "2023-01-01"]], history=history)
    importer.load("plays", book, user="ida")
    assert heard(importer) == ["Heron", "Heron", "Moth", "Moth, Mud & Rain"]
    assert importer.rows("plays", "min(played_at)::VARCHAR") == [("2023-07-01 00:00:00",)]
    assert importer.load("plays", book, user="ida").unchanged == 4


def test_a_duet_moves_once_its_artists_are_known_unless_others_play_it(importer):
    importer.load("plays", scrobbles("Heron, Moth", "Moth, Heron"), user="ida")
    importer.load("plays", scrobbles("Moth, Heron", start=NOON - 900), user="bo")
    importer.load("plays", scrobbles("Heron", "Moth", start=NOON + 900), user="ida")
    assert heard(importer) == ["Moth, Heron", "Heron", "Moth, Heron", "Heron", "Moth"]
    importer.load("artists", 'id,name\n7,"Heron, Moth"\n')
    assert heard(importer)[3] == "Heron"


def test_a_band_with_an_id_stays_whole(importer):
    history = scrobbles("Heron", "Moth", ("Heron, Moth", HERON), "Heron, Moth")
    importer.load("plays", history, user="ida")
    assert heard(importer) == ["Heron", "Moth", "Heron, Moth", "Heron, Moth"]


def test_an_artists_channels_are_one_artist_in_any_language(importer):
    ends = " - Topic", " – Thema", "\xa0– тема", " - トピック", " - Chủ đề", " (tema)", " Official"
    channels = ["greyheronVEVO", *(f"Grey Heron{end}" for end in ends), "Release – Thema"]
    importer.load("plays", watched(*channels, "Hot Topic", "Mud - Rain"), user="ida")
    assert heard(importer) == ["Grey Heron"] * 8 + ["Hot Topic", "Mud - Rain"]


def test_a_name_guessed_from_a_channel_gives_way_to_the_artists_own(importer):
    importer.load("plays", watched("McHeronVEVO", "PaleMothVEVO"), user="ida")
    assert heard(importer) == ["Mc Heron", "Pale Moth"]
    importer.load("plays", scrobbles("McHéron"), user="ida")
    importer.load("plays", watched("McHeronVEVO", day=2), user="ida")
    assert heard(importer) == ["McHéron", "Pale Moth", "McHéron", "McHéron"]


def test_maloja_credits_the_albums_artist(importer):
    albums = {"artists": ["moth"]}, {"artists": ["Various Artists"]}, {"artists": None}, None
    track = {"artists": ["Heron", "Moth"], "title": "Reed"}
    rows = [{"time": NOON + 300 * n, "track": track | {"album": a}} for n, a in enumerate(albums)]
    importer.load("plays", json.dumps({"scrobbles": rows}), user="ida")
    assert heard(importer) == ["Moth", "Heron", "Heron", "Heron"]

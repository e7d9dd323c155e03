"""One artist has one id and one play counts once, in whatever order exports arrive."""

import json
import random
from collections import Counter
from datetime import UTC, datetime
from itertools import permutations

import pytest

from recsys.importing.artists import Catalogue, Mention, id_from_name

HERON, TWIN = "aaaaaaaa-0000-4000-8000-000000000001", "bbbbbbbb-0000-4000-8000-000000000002"
NOON = 1688212805
SPELLINGS = ["Jo's Half-Moon", "JO’S HALF‐MOON", "\ufeffjo's\xa0half–moon", "Jo`s Half-Moon\u200b"]


def stamp(second, form="%Y-%m-%dT%H:%M:%SZ"):
    return datetime.fromtimestamp(second, UTC).strftime(form)


def by_minute(plays):
    rows = (f"{name},LP,{track},{stamp(at, '%d %b %Y %H:%M')}\n" for name, _, track, at, _ in plays)
    return "artist,album,track,utc_time\n" + "".join(rows)


def with_mbids(plays):
    rows = (f"{at},,{name},{mbid},{track}\n" for name, mbid, track, at, _ in plays)
    return "uts,utc_time,artist,artist_mbid,track\n" + "".join(rows)


def spotify(plays):
    keys = "master_metadata_album_artist_name", "master_metadata_track_name", "ts", "ms_played"
    rows = ((name, f"{t} - 2011 Remaster", stamp(at + s), 1000 * s) for name, _, t, at, s in plays)
    return json.dumps([dict(zip(keys, row, strict=True)) for row in rows])


def clear(importer):
    tables = "plays", "play_details", "artists", "artist_keys", "artist_aliases"
    importer.warehouse("; ".join(f"DELETE FROM {table}" for table in tables))


@pytest.mark.parametrize("seed", [1, 2])
def test_overlapping_exports_agree_in_every_order(importer, seed):
    chance, history, second = random.Random(seed), [], NOON
    artists = [(SPELLINGS, HERON), (["fun."], ""), (["Fun", "FUN"], TWIN), (["!!!"], "")]
    for _ in range(90):
        (spellings, mbid), length = chance.choice(artists), chance.randint(100, 400)
        history.append((spellings, mbid, chance.choice(["Reed", "Wing", "Tide"]), second, length))
        second += length + chance.choice([0, 0, 0, 2, 5000])
    parts = {
        by_minute: history[:60],
        with_mbids: history[20:70],
        spotify: history[::3] + history[40:],
    }
    files = [
        write([(chance.choice(s), *rest) for s, *rest in part]) for write, part in parts.items()
    ]
    expected = Counter(id_from_name(spellings[0]) for spellings, *_ in history)
    outcomes = set()
    for imports in [*permutations([file] for file in files), [files, files[::-1]]]:
        clear(importer)
        for together in imports:
            importer.load("plays", *together, user="ida")
        plays = sorted(
            (id_from_name(name), at) for _, name, at in importer.named("plays", "played_at")
        )
        assert Counter(artist for artist, _ in plays) == expected
        assert len(importer.rows("artists")) == len(artists)
        outcomes.add(tuple(plays))
    assert len(outcomes) == 1


def test_different_tracks_at_one_time_are_different_plays(importer):
    plays = [("Moth", "", track, NOON, 0) for track in ("Reed", "Wing", "Tide")]
    assert importer.load("plays", by_minute(plays[:2]), user="ida").added == 2
    assert importer.load("plays", by_minute(plays[2:]), user="ida").added == 1
    assert importer.load("plays", by_minute(plays), user="ida").unchanged == 3
    importer.warehouse("DELETE FROM plays")
    assert importer.load("plays", by_minute(plays), user="ida").added == 3


def test_what_revision_0001_stored_is_kept_and_not_doubled(importer):
    curly, typed = "name:ddca4b1b0ba8d3e5", "Grey Heron"
    plays = [("Jo’s", "", "Reed", NOON, 200), ("Jo’s", "", "Wing", NOON + 200, 200)]
    importer.insert("artists", [(curly, "Jo’s"), (typed, None)])
    stored = [("ida", curly, datetime(2023, 7, 1, 12, m, s)) for m, s in ((3, 25), (6, 45))]
    stored.insert(0, ("ida", typed, datetime(2023, 7, 1, 13, 0)))
    importer.insert("plays", stored)
    for content in spotify(plays), by_minute([("GREY HERON", "", "Tide", NOON + 3600, 0)]):
        assert importer.load("plays", content, user="ida").added == 0
    assert importer.rows("plays") == stored
    assert importer.load("plays", with_mbids(plays), user="ida").added == 0
    assert importer.rows("artists", "artist_id") == [(typed,), (curly,)]


def test_a_catalogue_that_comes_later_takes_over_its_artists(importer):
    importer.load(
        "plays", with_mbids([("Moth", "", "a", NOON, 0), ("Heron", HERON, "b", NOON, 0)]), user="u"
    )
    importer.load("artists", "id,name\n007,MOTH\n8,Heron\n")
    importer.load("plays", with_mbids([("Le Héron", HERON, "c", NOON, 0)]), user="u")
    assert importer.rows("plays", "artist_id") == [("007",), ("8",), ("8",)]
    assert importer.rows("artists") == [("007", "MOTH"), ("8", "Heron")]
    assert importer.rows("artist_aliases") == [(HERON, "8"), (id_from_name("Moth"), "007")]


def artists_of(*mentions):
    """How many artists the mentions end up as, in each order of separate imports."""
    counts = set()
    for order in permutations(mentions):
        known = Catalogue([], [], [])
        for mention in order:
            known.resolve([Mention(*mention, *[None] * (5 - len(mention)))])
            keys = [(key, known.current(artist_id)) for key, artist_id in known.keys]
            known = Catalogue(known.names.items(), keys, known.aliases.items())
        counts.add(len(known.names))
    return counts


def test_who_is_one_artist():
    assert artists_of(*((None, None, name) for name in SPELLINGS)) == {1}
    assert artists_of(
        (None, HERON, "A"), (None, HERON, "B"), (None, None, "a"), (None, None, "b")
    ) == {1}
    assert artists_of(
        (None, HERON, "A", "A feat. B"), (None, None, "A feat. B"), ("7", None, "a")
    ) == {1}
    assert artists_of((None, HERON, "Twin"), (None, TWIN, "Twin")) == {2}
    assert artists_of(("1", None, "Twin"), ("2", None, "Twin")) == {2}
    assert Catalogue([("a1", None)], [], []).resolve([Mention(*[None] * 4, "A1")]) == ["A1"]

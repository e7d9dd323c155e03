"""`--timezone`, for times that have no zone."""

import json
from datetime import UTC, datetime

import pandas as pd
import pytest

NOON = 1688212800
LOG = "#AUDIOSCROBBLER/1.1\n#TZ/{}\nHeron\tMarsh\tReed\t1\t200\tL\t{}\t\n"
BERLIN = {"user": "ida", "timezone": "Europe/Berlin"}


def times(importer):
    return [time for (time,) in importer.rows("plays", "played_at::VARCHAR")]


def test_only_times_without_a_zone_are_moved(importer):
    local = "2023-07-01 14:00:00", "2023-07-01T14:00", "1 Jul 2023 2:00 PM", "20230701140000"
    zoned = "2023-07-01T12:00:00Z", "2023-07-01 07:00:00-05", "1 Jul 2023 12:00 GMT", NOON
    cells = [*local, *zoned, NOON * 1000, "01.07.2023 13:00:00 +0100", "45108.5833333"]
    rows = "".join(f"a{n},{cell}\n" for n, cell in enumerate([*cells, "2023-12-01", "0"]))
    importer.load("plays", "artist_id,played_at\n" + rows, **BERLIN)
    assert times(importer) == ["2023-07-01 12:00:00"] * len(cells) + ["2023-11-30 23:00:00", None]


def test_times_that_the_clocks_skip_or_repeat_are_kept_with_a_note(importer):
    rows = "a,2024-03-31 02:30:00\na,2024-10-27 02:30:00\na,2024-10-27 03:00:00\n"
    summary = importer.load("plays", "artist_id,played_at\n" + rows, **BERLIN)
    assert times(importer) == ["2024-03-31 01:30:00", "2024-10-27 01:30:00", "2024-10-27 02:00:00"]
    assert "skipped or repeated 2 of its times" in summary.notes[0]


def test_a_players_local_log_matches_its_scrobbled_copy(importer):
    local = LOG.format("UNKNOWN", NOON + 7200)
    assert "has no time zone" in importer.load("plays", local, user="ida", dry_run=True).notes[0]
    assert importer.load("plays", LOG.format("UTC", NOON), **BERLIN).notes == []
    assert importer.load("plays", local, **BERLIN).unchanged == 1
    assert times(importer) == ["2023-07-01 12:00:00"]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps([{"endTime": "2023-07-01 12:00", "artistName": "Heron", "msPlayed": 99000}]),
        "artist,track,utc_time\nHeron,Reed,01 Jul 2023 12:00\n",
    ],
    ids=["spotify", "heading"],
)
def test_an_input_known_to_be_in_utc_stays_so(importer, content):
    assert "does not apply" in importer.load("plays", content, **BERLIN).notes[0]
    assert times(importer) == ["2023-07-01 12:00:00"]


def test_the_api_and_the_command_take_a_zone(importer):
    for artist, time in ("a", datetime(2023, 7, 1, 14)), ("b", datetime.fromtimestamp(NOON, UTC)):
        frame = pd.DataFrame({"artist_id": [artist], "played_at": [time]})
        importer.api().import_frame("plays", frame, **BERLIN)
    path = importer.write("ida,c,2023-07-01 21:00:00\n")
    importer.cli("import", "plays", str(path), "--timezone", "Asia/Tokyo")
    assert times(importer) == ["2023-07-01 12:00:00"] * 3


def test_a_source_takes_a_zone(importer):
    importer.write("ida,a,2023-07-01 21:00:00\n", "drop.csv")
    source = 'table = "plays"\nfiles = "drop.csv"\noptions = { timezone = "Asia/Tokyo" }\n'
    importer.write("[sources.app]\n" + source, "config.toml")
    importer.cli("fetch")
    assert times(importer) == ["2023-07-01 12:00:00"]


@pytest.mark.parametrize("zone", ["Mars/Olympus", "../UTC", "", 2])
def test_an_unknown_zone_is_refused(importer, zone):
    assert "no time zone" in importer.refusal("plays", "u,a,2023-07-01\n", timezone=zone)

"""Bad rows, damaged files and limits."""

import csv
import gzip
import json

import pytest

from recsys.importing import limits
from tests.importing.files import parquet, tarred, workbook, zipped

HEADER = "user_id,artist_id,play_count,note\n"
MIXED = HEADER + 'u,a,1,"two\nlines"\n\nu,b,-1,\nu,c\nu,d,,\n ,e,1,\nu,f,many,\nu,g,2.5,\nu,a,4,\n'


def test_the_first_bad_rows_are_listed_by_line(importer):
    lines = importer.refusal("listens", MIXED).splitlines()
    assert lines[0] == "6 bad rows:"
    assert [line.partition("in0, ")[2] for line in lines[1:6]] == [
        'line 5: play_count "-1" is negative',
        "line 6: fewer than 4 fields; is the file cut off?",
        "line 7: play_count is missing",
        "line 8: user_id is empty",
        'line 9: play_count "many" is not a number',
    ]
    assert "--skip-bad-rows" in lines[-1]


def test_skipping_loads_the_rest_and_accounts_for_every_row(importer):
    summary = importer.load("listens", MIXED, skip_bad_rows=True)
    assert (summary.read, summary.loaded, summary.merged, summary.rejected) == (8, 1, 1, 6)
    assert importer.rows("listens") == [("u", "a", 5, None)]
    with summary.rejects_file.open(newline="") as file:
        assert [row["line"] for row in csv.DictReader(file)] == ["5", "6", "7", "8", "9", "10"]
    assert importer.load("listens", MIXED, skip_bad_rows=True).rejects_file != summary.rejects_file


def test_one_bad_file_stops_them_all(importer):
    message = importer.refusal("ratings", "u,a,1\n", "u,b,1\nu,c,NaN\nu,d,inf\nu,e,1e99\n")
    assert message.count("is not finite") == 2
    assert "too large" in message


GOOD = HEADER + "".join(f"u,{artist},1,\n" for artist in range(50))
BROKEN = {
    "empty": ("", "empty"),
    "cut gzip": (gzip.compress(GOOD.encode())[:-12], "cut off"),
    "cut zip": (zipped({"a.csv": GOOD})[:-30], "cut off"),
    "cut xlsx": (workbook(Sheet=[["u", "a", 1]])[:-30], "cut off"),
    "cut parquet": (parquet(user=["u"])[:-9], "cut off"),
    "cut json": ('[{"user": 1, "item": 2, "plays": 3}, {"user": 1', "cut off"),
    "json cut between records": ('[{"user": 1, "item": 2, "plays": 3},\n', "cut off"),
    "open quote": (GOOD + 'u,"b,1,\nu,c,1,\n', "line 52 opens a quote"),
    "binary": (bytes(range(256)), "not text"),
    "long line": (GOOD + "x" * (limits.LINE_BYTES + 9), "limit"),
    "deep json": ('[{"user":' + "[" * 50_000 + "]" * 50_000 + "}]", "nests deeper"),
}


@pytest.mark.parametrize("kind", BROKEN)
def test_a_broken_file_is_refused_even_when_skipping(importer, kind):
    content, cause = BROKEN[kind]
    assert cause in importer.refusal("listens", content, skip_bad_rows=True)


def test_ids_that_are_no_ids(importer):
    rows = f"{'x' * 10_001},a,1,\n1.23457E+18,a,1,\n#N/A,a,1,\nu\0,a,1,\n"
    nested = '[{"user": 1, "item": [2], "plays": 3}]'
    message = importer.refusal("listens", HEADER + rows)
    assert all(
        cause in message for cause in ("limit of 10000", "rounded", "spreadsheet error", "NUL")
    )
    assert "a list or an object" in importer.refusal("listens", nested)


def test_an_archive_may_not_unpack_without_bound(importer, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    for packed in gzip.compress(b"0" * 2**21), zipped({"a.csv": "0" * 2**21}):
        assert "unpacks to more" in importer.refusal("listens", packed)


def test_repeated_text_counts_at_its_unpacked_size(importer, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    ids = ["x" * 9000] * 500
    for packed in parquet(id=ids), workbook(Sheet=[[i] for i in ids]), tarred({"a": "".join(ids)}):
        assert "unpacks to more" in importer.refusal("users", packed)


def test_every_container_has_a_limit_on_columns(importer):
    row = {f"k{n}": [1] for n in range(limits.COLUMNS + 1)}
    wide = ",".join(f"k{n}" for n in range(30_000))
    for content in wide, parquet(**row), workbook(Sheet=[list(row)]), json.dumps([row]):
        assert "columns, over the limit" in importer.refusal("users", content)

"""Ids and names come back as they went in."""

import csv
import gzip
import io
import json
import random

import pandas as pd
import pytest

from recsys.importing import import_frame
from tests.importing.files import parquet, workbook

AWKWARD = ["7", "007", str(2**64 + 1), "NA", "null", "1e3", "[unknown]", "+44", "=SUM(A1)", "<b>"]
AWKWARD += ["x'; --", '"Odd Al" Smith', '"quoted"', "a::b", "{x}", "%s", "\\N", "1,234"]
WESTERN = "abcXYZ019 ,;|:'\"\\=#-éßœ€"


def random_rows(seed, letters):
    chance = random.Random(seed)

    def text():
        return "".join(chance.choices(letters, k=chance.randint(1, 12))).strip() or "x"

    ids = dict.fromkeys([*AWKWARD, *(text() for _ in range(80))])
    rows = [(artist_id, chance.choice([text(), *AWKWARD])) for artist_id in ids]
    chance.shuffle(rows)
    return rows


def delimited(delimiter, encoding="utf-8", **dialect):
    def write(rows):
        text = io.StringIO()
        csv.writer(text, delimiter=delimiter, **dialect).writerows([("id", "name"), *rows])
        return text.getvalue().encode(encoding)

    return write


def double_colons(rows):
    cells = [['"' + cell.replace('"', '""') + '"' for cell in row] for row in rows]
    return "\n".join(["id::name", *map("::".join, cells)])


def objects(rows):
    return [{"id": artist_id, "name": name} for artist_id, name in rows]


WRITERS = {
    "comma": delimited(","),
    "semicolon cp1252": delimited(";", "cp1252"),
    "tab utf-16": delimited("\t", "utf-16"),
    "pipe all quoted": delimited("|", "utf-8-sig", quoting=csv.QUOTE_ALL),
    "double colon": double_colons,
    "bare tabs": lambda rows: "\n".join(["id\tname", *map("\t".join, rows)]),
    "gzip": lambda rows: gzip.compress(delimited(",")(rows)),
    "xlsx": lambda rows: workbook(Sheet=[("id", "name"), *rows]),
    "parquet": lambda rows: parquet(id=[r[0] for r in rows], name=[r[1] for r in rows]),
    "json": lambda rows: json.dumps(objects(rows)),
    "json lines": lambda rows: "\n".join(json.dumps(o, ensure_ascii=False) for o in objects(rows)),
}


@pytest.mark.parametrize("form", WRITERS)
def test_random_ids_and_names(importer, form):
    letters = WESTERN if "cp1252" in form else WESTERN + "Жя日本🎵\u0308"
    files = [random_rows(f"{form} {seed}", letters) for seed in range(2)]
    summary = importer.load("artists", *map(WRITERS[form], files))
    assert summary.read == sum(map(len, files))
    assert dict(importer.rows("artists")) == {k: v for rows in files for k, v in rows}


def test_a_frame_keeps_even_spaces_and_control_codes(importer):
    rows = [*random_rows(1, WESTERN + "\t\n\x1b"), (" padded ", " x ")]
    import_frame(importer.config, "artists", pd.DataFrame(rows, columns=["id", "name"]))
    assert dict(importer.rows("artists")) == dict(rows)


def test_a_json_number_above_64_bits_is_an_exact_id(importer):
    importer.load("users", f'[{{"id": {2**70 + 1}}}, {{"id": 7}}, {{"id": "007"}}]')
    assert importer.rows("users", "user_id") == [("007",), (str(2**70 + 1),), ("7",)]

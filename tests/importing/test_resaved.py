"""Each kind of table gives the same rows, however it was saved."""

import json

import pytest

from tests.importing.files import parquet, workbook

TABLES = {
    "users": "user_id,name\n007,Zoë Marsh\n7,Bo",
    "artists": "artist_id,name\n007,Grey Héron\n7,Pale Moth",
    "listens": "user_id,artist_id,play_count\n007,é,1200\n7,b,3",
    "plays": "user_id,artist_id,played_at\n007,é,2021-03-25 14:30:00\n7,b,2021-01-02 00:00:00",
    "ratings": "user_id,artist_id,rating\n007,é,3.5\n7,b,1.0",
    "trust_edges": "user_id,friend_id\n007,é\n7,b",
    "artist_tags": "artist_id,tag,weight\n007,café jazz,2.5\n7,rock,1.0",
    "artist_aliases": "alias_id,artist_id\n007,é\n7,b",
    "user_groups": "user_id,group_name\n007,côte d'or\n7,kids",
    "group_blocks": "group_name,artist_id,tag\nadults,,café\nkids,007,",
    "blocked_artists": "artist_id,user_id\n007,\n7,é",
    "blocked_friends": "user_id,friend_id\n007,\n7,é",
}


def resaved(rows):
    header, *data = rows
    european = [[cell.replace(".", ",") for cell in row] for row in rows]
    titled = [["Export"], [], [heading.upper().replace("_", " ") for heading in header], *data]
    return [
        "\r\n".join(";".join(row[::-1]) for row in european).encode("cp1252"),
        "\r\n".join("\t".join(row) for row in titled).encode("utf-16"),
        workbook(Sheet=titled),
        parquet(**dict(zip(header, zip(*data, strict=True), strict=True))),
        json.dumps([dict(zip(header, row, strict=True)) for row in data]),
    ]


@pytest.mark.parametrize("table", TABLES)
def test_every_form_gives_the_same_rows(importer, table):
    rows = [line.split(",") for line in TABLES[table].split("\n")]
    summary = importer.load(table, *resaved(rows), mode="upsert")
    assert (summary.read, summary.added, summary.merged) == (10, 2, 8)
    cells = ", ".join(f"coalesce({column}::VARCHAR, '')" for column in rows[0])
    assert importer.rows(table, cells) == list(map(tuple, rows[1:]))

"""Text stays text on the way out."""

import csv
import io
import json
import subprocess
import sys
from datetime import datetime

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from recsys.cli.output import Output
from recsys.errors import RecsysError
from recsys.warehouse.table_files import write_table

NAMES = [
    "[unknown]",
    "+44",
    "=SUM(A1)",
    "<b>",
    "x'; --",
    "@x",
    " =1",
    "-5",
    "-M-",
    "NaN",
    "a,\r\nb",
]
SAFE = ["[unknown]", "'+44", "'=SUM(A1)", "<b>", "x'; --", "'@x", "' =1", "-5", "'-M-", *NAMES[9:]]


@pytest.fixture(params=["rows", "table"])
def printed(request, capsysbinary):
    """Prints columns through either method, which must agree."""

    def print_columns(format, csv_text="ask", **columns):
        output = Output(format, csv_text)
        if request.param == "rows":
            output.rows(list(columns), list(zip(*columns.values(), strict=True)))
        else:
            output.table(pa.table(columns))
        return capsysbinary.readouterr().out.decode()

    return print_columns


def column(text, name):
    return [row[name] for row in csv.DictReader(io.StringIO(text, newline=""))]


def test_csv_holds_no_formula_unless_asked(printed):
    text = printed("csv", name=NAMES, score=[-1.5] * len(NAMES))
    assert column(text, "name") == SAFE
    assert set(column(text, "score")) == {"-1.5"}
    assert column(printed("csv", "exact", name=NAMES), "name") == NAMES
    assert printed("csv", **{"=1": [1]}) == "'=1\n1\n"


def test_csv_asks_before_it_alters_an_id(printed, capsysbinary):
    assert column(printed("csv", user_id=["-5", "007"]), "user_id") == ["-5", "007"]
    with pytest.raises(RecsysError, match=r"'\+44'.*--exact.*--escape"):
        printed("csv", artist_id=NAMES)
    assert capsysbinary.readouterr().out == b""
    assert column(printed("csv", "escape", artist_id=NAMES), "artist_id") == SAFE


def test_json_is_exact_and_valid(printed):
    names = [*NAMES, "\x1b\x9b\u202e"]
    text = printed("json", artist_id=names)
    assert [row["artist_id"] for row in json.loads(text)] == names
    assert text.replace("\n", "").isprintable()
    text = printed("json", n=[2**63 - 1], x=[float("nan")], at=[datetime(2021, 1, 2, 3)], no=[None])
    assert json.loads(text) == [
        {"n": 2**63 - 1, "x": "NaN", "at": "2021-01-02T03:00:00", "no": None}
    ]
    assert json.loads(printed("json", name=[])) == []


def test_a_table_shows_text_as_typed_and_whole(printed):
    names = [*NAMES[:5], "[red]x[/red]", "long " * 100 + "end", "\x1b[2J\n"]
    lines = printed("table", name=names).splitlines()
    assert lines[2:] == [*names[:-1], r"\x1b[2J\n"]


def test_a_table_lines_up_wide_letters_and_numbers(printed):
    lines = printed("table", name=["日本", "abcde"], n=[1, 20]).splitlines()
    assert lines == ["name    n", "-----  --", "日本    1", "abcde  20"]


def test_any_type_and_repeated_names_over_several_batches(capsys):
    query = "SELECT i, i, [i] l, {'a': i} s, INTERVAL 1 MONTH t, now() z FROM range(20001) r(i)"
    table = duckdb.connect().sql(query).to_arrow_table()
    Output("json").table(table)
    rows = json.loads(capsys.readouterr().out)
    assert [row["i_1"] for row in rows] == list(range(20001))
    assert (rows[1]["l"], rows[1]["s"], rows[1]["t"]) == ([1], {"a": 1}, "1 month")
    Output("table").table(table)
    assert len(capsys.readouterr().out.splitlines()) == 20003


def test_files_follow_the_same_rule(tmp_path):
    db = duckdb.connect()
    db.register("names", pa.table({"artist_id": NAMES}))
    write_table(db, "FROM names", tmp_path / "a", "parquet", "ask")
    assert pq.read_table(tmp_path / "a")["artist_id"].to_pylist() == NAMES
    with pytest.raises(RecsysError, match="--exact"):
        write_table(db, "FROM names", tmp_path / "b", "csv", "ask")
    assert not (tmp_path / "b").exists()


def test_small_results_import_nothing_heavy():
    script = (
        "import sys; from recsys.cli.output import Output\n"
        "for format in 'table', 'csv', 'json': Output(format).rows(['a'], [['x']])\n"
        "assert not {'numpy', 'pandas', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)

"""Times `recsys import`: a large CSV against bare DuckDB, an upsert into it, and each format.

    python benchmarks/imports.py [--rows 18000000] [--format-rows 1000000] [--only large|formats]

Every time is that of a whole process, start-up included. Needs a POSIX system.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RECSYS = [sys.executable, "-m", "recsys"]
UPSERT_ROWS = 100_000
SHEET_ROWS = 100_000

# Fifty different artists for each user, out of 300,000.
LISTENS = """
    SELECT
        'u' || i // 50 AS user_id,
        'a' || (hash(i // 50) % 300000 + i % 50 * 5003) % 300000 AS artist_id,
        1 + hash(i) % 500 AS play_count
    FROM range({rows}) AS rows(i)
"""
SPOTIFY = """
    SELECT
        strftime(TIMESTAMP '2015-01-01' + to_seconds(i * 200), '%Y-%m-%dT%H:%M:%SZ') AS ts,
        'u' AS username,
        200000 AS ms_played,
        'Artist ' || hash(i) % 20000 AS master_metadata_album_artist_name
    FROM range({rows}) AS rows(i)
"""
FORMATS = {
    "listens.csv": (LISTENS, "FORMAT csv"),
    "quoted.csv": (LISTENS, "FORMAT csv, FORCE_QUOTE *"),
    "listens.csv.gz": (LISTENS, "FORMAT csv, COMPRESSION gzip"),
    "listens.parquet": (LISTENS, "FORMAT parquet"),
    "listens.jsonl": (LISTENS, "FORMAT json"),
    "spotify.json": (SPOTIFY, "FORMAT json, ARRAY"),
}
WRITE_SHEET = """
import duckdb, openpyxl, sys
book = openpyxl.Workbook(write_only=True)
sheet = book.create_sheet()
for row in [("user_id", "artist_id", "play_count"), *duckdb.sql(sys.argv[1]).fetchall()]:
    sheet.append(row)
book.save("listens.xlsx")
"""


Cost = tuple[float, float, float]
"""Seconds, CPU seconds and peak GB."""


def measure(folder: Path, *command: str) -> Cost:
    """This process stays small, since a child starts at its parent's peak."""
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(command)}")
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_bytes / 1e9


def run_sql(folder: Path, sql: str, database: str = ":memory:") -> Cost:
    script = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute(sys.argv[2]).close()"
    return measure(folder, sys.executable, "-c", script, database, sql)


def import_listens(folder: Path, project: str, *arguments: str) -> Cost:
    command = [*RECSYS, "--config", f"{project}/config.toml"]
    (folder / project).mkdir(exist_ok=True)
    (folder / project / "config.toml").write_text("# Every setting has its default.\n")
    measure(folder, *command, "init")
    return measure(folder, *command, "import", "listens", *arguments)


def large(folder: Path, rows: int) -> None:
    run_sql(folder, f"COPY ({LISTENS.format(rows=rows)}) TO 'large.csv'")
    changes = f"""
        SELECT if(play_count % 2 = 0, user_id, 'new ' || user_id) AS user_id, artist_id,
            play_count + 1 AS play_count
        FROM 'large.csv' USING SAMPLE reservoir({UPSERT_ROWS} ROWS) REPEATABLE (1)"""
    run_sql(folder, f"COPY ({changes}) TO 'changes.csv'")
    recounted = "SELECT * REPLACE (play_count + 1 AS play_count) FROM 'large.csv'"
    run_sql(folder, f"COPY ({recounted}) TO 'recounted.csv'")
    bare = "CREATE TABLE listens AS FROM read_csv('large.csv', all_varchar = true)"
    results = {
        "bare DuckDB, into a file": run_sql(folder, bare, "bare.duckdb"),
        "bare DuckDB, into memory": run_sql(folder, bare),
        "recsys import": import_listens(folder, "large", "large.csv"),
        f"upsert of {UPSERT_ROWS:,} rows": import_listens(
            folder, "large", "changes.csv", "--mode", "upsert"
        ),
        "upsert of the whole file": import_listens(
            folder, "large", "large.csv", "--mode", "upsert"
        ),
        "upsert that changes every count": import_listens(
            folder, "large", "recounted.csv", "--mode", "upsert"
        ),
    }
    baseline = results["bare DuckDB, into a file"][0]
    print(f"| {rows:,} listens | Seconds | Times bare | CPU seconds | Peak GB |\n{'|---' * 5}|")
    for name, (seconds, cpu, peak) in results.items():
        print(f"| {name} | {seconds:.1f} | {seconds / baseline:.2f} | {cpu:.1f} | {peak:.2f} |")


def formats(folder: Path, rows: int) -> None:
    for name, (query, options) in FORMATS.items():
        run_sql(folder, f"COPY ({query.format(rows=rows)}) TO '{name}' ({options})")
    sheet_rows = min(rows, SHEET_ROWS)
    measure(folder, sys.executable, "-c", WRITE_SHEET, LISTENS.format(rows=sheet_rows))
    print("\n| File | Rows | Seconds | Rows per second |\n|---|---|---|---|")
    for name, count in (dict.fromkeys(FORMATS, rows) | {"listens.xlsx": sheet_rows}).items():
        seconds, *_ = import_listens(folder, f"{name}-project", name)
        print(f"| {name} | {count:,} | {seconds:.1f} | {count / seconds:,.0f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=18_000_000)
    parser.add_argument("--format-rows", type=int, default=1_000_000)
    parser.add_argument("--only", choices=["large", "formats"])
    arguments = parser.parse_args()
    work = Path(__file__).parent / "work"
    work.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=work) as folder:
        if arguments.only != "formats":
            large(Path(folder), arguments.rows)
        if arguments.only != "large":
            formats(Path(folder), arguments.format_rows)


if __name__ == "__main__":
    main()

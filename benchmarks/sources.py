"""Times the fetches of a source with a key and `mode = "replace"`, from PostgreSQL.

    source .ci/postgres.sh
    python -m benchmarks.sources [--rows 18000000] [--repeats 3]
    stop_postgres

Every time is that of a whole process, start-up included. It works in a database of its own on the
server of RECSYS_TEST_POSTGRES.
"""

import argparse
import os
import secrets
import tempfile
from pathlib import Path

import sqlalchemy as sa

from benchmarks.timing import heading, median_cost, recsys, row
from recsys import Recommender

# A play every five seconds, by 360,000 users of 300,000 artists.
INSERT = """INSERT INTO plays SELECT
        i, 'u' || i * 7919 % 360000, 'a' || i * 5003 % 300000,
        timestamptz '2020-01-01' + i * interval '5 seconds'
    FROM generate_series({}::bigint, {} - 1) AS i"""


def time_fetches(url, folder, rows, repeats):
    def execute(*statements):
        engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
        with engine.connect() as connection:
            for statement in statements:
                connection.execute(sa.text(statement))

    execute(
        "CREATE TABLE plays (id bigint, user_id text, artist_id text, played_at timestamptz)",
        INSERT.format(0, rows),
        "ALTER TABLE plays ADD PRIMARY KEY (id)",
        "VACUUM ANALYZE plays",
        "CHECKPOINT",
    )
    source = {"table": "plays", "url": url, "query": "SELECT * FROM plays", "mode": "replace"}
    source |= {"key": '["id"]', "since_column": "id"}
    fetch = ["fetch", *(f"--set=sources.app.{key}={value}" for key, value in source.items())]
    projects = [Recommender.init(folder / str(n) / "config.toml") for n in range(repeats)]

    def report(name, first=None):
        cost = median_cost([recsys(project.config, *fetch) for project in projects])
        row(name, cost.seconds, cost.gigabytes, cost.seconds / (first or cost).seconds)
        return cost

    first = report("First fetch")
    report("Nothing changed", first)
    execute(INSERT.format(rows, rows + rows // 1000))
    report("0.1% new plays", first)
    execute(
        f"DELETE FROM plays WHERE id < {rows} AND id % {rows // 500} = 0",
        f"UPDATE plays SET artist_id = 'edited' WHERE id < {rows} AND id % {rows // 500} = 1",
    )
    report("500 deleted and 500 edited, far apart", first)
    stored = "SELECT count(*) AS plays, count_if(artist_id = 'edited') AS edited FROM plays"
    [found] = projects[0].sql(stored, warehouse=True).to_numpy().tolist()
    assert found == [rows + rows // 1000 - 500, 500], found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=18_000_000, help="a multiple of 1,000")
    parser.add_argument("--repeats", type=int, default=3)
    given = parser.parse_args()
    server, name = os.environ["RECSYS_TEST_POSTGRES"], f"benchmark_{secrets.token_hex(4)}"
    url = sa.make_url(server).set(database=name).render_as_string(hide_password=False)
    with sa.create_engine(server, isolation_level="AUTOCOMMIT").connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name}")
        heading("Whole process", "Seconds", "GB", "Of a first fetch")
        try:
            with tempfile.TemporaryDirectory() as folder:
                time_fetches(url, Path(folder), given.rows, given.repeats)
        finally:
            admin.exec_driver_sql(f"DROP DATABASE {name}")


if __name__ == "__main__":
    main()

"""Times a publish to PostgreSQL and a first fetch from it, each against bare `psql`, and measures
how the published tables grow.

    source .ci/postgres.sh
    python -m benchmarks.postgres [--size large] [--rows 18000000] [--only publish|growth|fetch]
    stop_postgres

Every time is that of whole processes, start-up included. It works in a database of its own on the
server of RECSYS_TEST_POSTGRES.
"""

import argparse
import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import sqlalchemy as sa

from benchmarks.commands import published
from benchmarks.timing import Cost, heading, median_cost, process, recsys, row
from recsys import Recommender
from recsys.config import load_config
from recsys.releases.release_file import reading_live
from recsys.warehouse.database import literal

RECOMMENDATIONS = """CREATE TABLE bare (
    user_id text, rank integer, artist_id text, score real, source text, because_artist_id text)"""
SCHEMA_BYTES = """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
    WHERE relkind = 'r' AND relnamespace = 'recsys'::regnamespace"""
TARGET_RATIO = "at most 3 times"
# Fifty different artists for each user, out of 300,000.
LISTENS = """CREATE TABLE listens AS SELECT
        i AS id,
        'u' || i / 50 AS user_id,
        'a' || (i / 50 * 7919 + i % 50 * 5003) % 300000 AS artist_id,
        1 + i * 31 % 500 AS play_count
    FROM generate_series(0::bigint, {rows} - 1) AS i"""


def psql(url, *statements):
    return process("psql", url, "-v", "ON_ERROR_STOP=1", *(f"--command={s}" for s in statements))


def report(name, ours, bare):
    ours, bare = median_cost(ours), median_cost(bare)
    row(name, ours.seconds, ours.gigabytes, bare.seconds, ours.seconds / bare.seconds)


def copy_of_project(folder, size):
    """A project remembers every database that it has published to."""
    shutil.copytree(published(size).path.parent, folder)
    return load_config(folder / "config.toml")


def publish(config, url):
    settings = f"--set=publish.url={url}", '--set=publish.tables=["recommendations"]'
    return recsys(config, "publish", *settings)


def outdate(url, owners="true"):
    """Make these owners' lists look changed, as after a run."""
    spoil = "UPDATE recsys._recsys_{} SET checksum = 0".format
    psql(url, spoil("tables"), f"{spoil('checksums')} WHERE {owners}")


def time_publish(url, config, repeats):
    rows = config.path.with_name("recommendations.csv")
    with reading_live(config) as db:
        db.execute(f"COPY recommendations TO {literal(rows)} (HEADER false)")
    load = RECOMMENDATIONS, f"\\copy bare FROM '{rows}' CSV", "CREATE INDEX ON bare (user_id)"
    bare, first, again, at_once = [], [], [], []
    for _ in range(repeats):
        psql(url, "DROP SCHEMA IF EXISTS recsys CASCADE", "CHECKPOINT")
        bare.append(psql(url, *load))
        psql(url, "DROP TABLE bare", "CHECKPOINT")
        first.append(publish(config, url))
        for costs, upkeep in (again, ["VACUUM", "CHECKPOINT"]), (at_once, ["CHECKPOINT"]):
            outdate(url)
            psql(url, *upkeep)
            costs.append(publish(config, url))
    report("Publish recommendations, first", first, bare)
    report(f"All changed (target: {TARGET_RATIO})", again, bare)
    report("All changed again, before autovacuum has run", at_once, bare)
    outdate(url, "hashtext(owner) % 100 = 0")
    psql(url, "VACUUM", "CHECKPOINT")
    report("1% changed", [publish(config, url)], bare)


def measure_growth(url, config):
    """The publishes follow each other at once, which is the hardest case for autovacuum."""

    def megabytes():
        return float(subprocess.check_output(["psql", url, "-Atc", SCHEMA_BYTES])) / 1e6

    psql(url, "DROP SCHEMA IF EXISTS recsys CASCADE")
    publish(config, url)
    first = megabytes()
    for _ in range(30):
        outdate(url)
        publish(config, url)
    heading("Tables and indexes", "First, MB", "Last, MB", "last / first")
    last = megabytes()
    row(f"30 publishes of every list (target: {TARGET_RATIO})", first, last, last / first)


def time_fetch(url, folder, rows, repeats):
    def new_project():
        return Recommender.init(folder / secrets.token_hex(4) / "config.toml").config

    psql(url, LISTENS.format(rows=rows), "CREATE INDEX ON listens (id)", "VACUUM ANALYZE listens")
    columns, file = "user_id, artist_id, play_count", folder / "listens.csv"
    bare = []
    for _ in range(repeats):
        copied = psql(url, f"\\copy (SELECT {columns} FROM listens) TO '{file}' CSV HEADER")
        loaded = recsys(new_project(), "import", "listens", file)
        bare.append(Cost(copied.seconds + loaded.seconds, loaded.gigabytes))
    by_id = {"query": f"SELECT id, {columns} FROM listens", "since_column": "id"}
    for name, source in {
        "whole query": {"query": f"SELECT {columns} FROM listens"},
        "since_column, upsert": by_id | {"mode": "upsert"},
        "since_column, add": by_id | {"mode": "add"},
    }.items():
        source |= {"table": "listens", "url": url}
        settings = [f"--set=sources.app.{key}={value}" for key, value in source.items()]
        projects = [new_project() for _ in range(repeats)]
        report(f"First fetch, {name}", [recsys(p, "fetch", *settings) for p in projects], bare)
        if "since_column" in source:
            report("The next, with nothing new", [recsys(projects[0], "fetch", *settings)], bare)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", default="large", help="the data set whose lists are published")
    parser.add_argument("--rows", type=int, default=18_000_000, help="listens to fetch")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", choices=["publish", "growth", "fetch"])
    given = parser.parse_args()
    server, name = os.environ["RECSYS_TEST_POSTGRES"], f"benchmark_{secrets.token_hex(4)}"
    url = sa.make_url(server).set(database=name).render_as_string(hide_password=False)
    psql(server, f"CREATE DATABASE {name}")
    heading("Whole process", "Seconds", "GB", "Bare", "recsys / bare")
    try:
        with tempfile.TemporaryDirectory() as folder:
            if given.only != "fetch":
                config = copy_of_project(Path(folder) / "project", given.size)
            if given.only in (None, "publish"):
                time_publish(url, config, given.repeats)
            if given.only in (None, "fetch"):
                time_fetch(url, Path(folder), given.rows, given.repeats)
            if given.only in (None, "growth"):
                measure_growth(url, config)
    finally:
        psql(server, f"DROP DATABASE {name}")


if __name__ == "__main__":
    main()

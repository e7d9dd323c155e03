"""recsys and its peers, side by side on the same data, threads and work.

    python -m benchmarks.speed [kernels] [job] [default] [ratings] [lookups] [commands] [tenfold]

With no part named it runs all but `tenfold`. Run nothing else meanwhile.
"""

import argparse
import shutil
import sys

import duckdb

from benchmarks.commands import time_commands, time_lookups
from benchmarks.datasets import WORK, available, dataset, project
from benchmarks.kernels import compare_kernels
from benchmarks.rating_speed import compare_rating_speed
from benchmarks.timing import heading, median_cost, process, recsys, row
from recsys.data.sparse import row_counts
from recsys.machine import thread_count
from recsys.warehouse.database import attach
from recsys.warehouse.history import journal

PAPER_STAGES = ["--only", "friends", "--only", "neighbors", "--only", "feltpn"]
PLAIN_COSINE = [
    "--set=cfbis.similarity=cosine",
    "--set=cfbis.shrinkage=0",
    "--set=cfbis.min_common=1",
]
SIZES = ["lastfm", "36k", "hubs", "large"]
THREADS = thread_count()


def first_run(config, *arguments):
    """A run with no earlier release to skip or carry anything from."""
    shutil.rmtree(config.releases, ignore_errors=True)
    config.published.unlink(missing_ok=True)
    return recsys(config, "run", *arguments)


def compile_kernels():
    first_run(project("check-ins"))


def kernels(repeats):
    compare_kernels(((name, dataset(name)) for name in available(SIZES)), THREADS, repeats)


def job(repeats):
    compile_kernels()
    heading(
        "Data",
        "recsys",
        "GB",
        "Script",
        "GB",
        "Script / recsys",
        "recsys, default similarity",
        "GB",
    )
    for name in available(SIZES):
        config, output = project(name), WORK / "scripted.duckdb"
        same_work = [*PAPER_STAGES, *PLAIN_COSINE]
        usual, ours, theirs = first_run(config, *PAPER_STAGES), [], []
        for _ in range(repeats):
            output.unlink(missing_ok=True)
            ours.append(first_run(config, *same_work))
            theirs.append(
                process(
                    sys.executable,
                    "-m",
                    "benchmarks.scripted_job",
                    config.warehouse,
                    output,
                    THREADS,
                )
            )
        check_same_tables(config.published, output, same_neighbors=name != "lastfm")
        ours, theirs = median_cost(ours), median_cost(theirs)
        row(name, *ours, *theirs, theirs.seconds / ours.seconds, *usual)


def check_same_tables(ours, theirs, same_neighbors):
    """Row counts and score totals. Ties, and so the inferred friends, may go either way."""
    tables = {"inferred_trust_edges": "score", "feltpn_recommendations": "score"}
    # Without ratings, recsys turns play counts into stars and the script does not.
    tables |= (
        {"artist_neighbors": "similarity", "artist_reverse_neighbors": "similarity"}
        if same_neighbors
        else {}
    )
    with duckdb.connect() as db:
        attach(db, ours, "ours")
        attach(db, theirs, "theirs")
        for table, score in tables.items():
            tolerance = 0.02 if table == "feltpn_recommendations" else 1e-4
            sides = [
                db.sql(f"SELECT count(*), sum({score}) FROM {side}.{table}").fetchall()[0]
                for side in ("ours", "theirs")
            ]
            if any(abs(a - b) > tolerance * b for a, b in zip(*sides, strict=True)):
                sys.exit(f"{table} differs: {sides}")


def default(repeats):
    """Once each, as the largest takes minutes."""
    compile_kernels()
    heading("Data", "Default run", "GB", "Unchanged run", "implicit ALS", "GB", "implicit / recsys")
    for name in available(["lastfm", "36k", "large"]):
        config = project(name)
        ours, unchanged = first_run(config), recsys(config, "run")
        theirs = process(sys.executable, "-m", "benchmarks.als_job", name, THREADS)
        row(name, *ours, unchanged.seconds, *theirs, theirs.seconds / ours.seconds)


def tenfold(repeats):
    heading(
        "Data", "Paper stages", "GB", "Stages", "Terms in the walk", "Terms in the similarities"
    )
    for name in "large", "tenfold":
        config = project(name)
        cost = first_run(config, *PAPER_STAGES)
        stages = ", ".join(
            f"{s.stage} {s.seconds:.1f}"
            for s in journal(config)[-1].stages
            if s.status != "carried"
        )
        data = dataset(name)
        friends = data.acquainted.astype(float)
        degrees = row_counts(friends).astype(float)
        terms = (
            (friends @ (friends @ degrees))[degrees < 10].sum(),
            (row_counts(data.ratings) ** 2.0).sum(),
        )
        row(name, *cost, stages, *(f"{count:.2g}" for count in terms))


PARTS = {
    "kernels": kernels,
    "job": job,
    "default": default,
    "ratings": compare_rating_speed,
    "lookups": time_lookups,
    "commands": time_commands,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--data", nargs="+", default=SIZES, help="For kernels and job.")
    arguments = parser.parse_args()
    SIZES = arguments.data
    for part in arguments.parts or PARTS:
        (PARTS | {"tenfold": tenfold})[part](arguments.repeats)

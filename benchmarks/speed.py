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
from recsys.config.loading import load_config
from recsys.machine import thread_count
from recsys.warehouse.database import attach
from recsys.warehouse.history import journal

PAPER_STAGES = ["--only", "friends", "--only", "neighbors", "--only", "feltpn"]
PLAIN_COSINE = [
    "--set=cfbis.similarity=cosine",
    "--set=cfbis.shrinkage=0",
    "--set=cfbis.min_common=1",
    "--set=friends.max_friends=1000000",
]
SIZES = ["lastfm", "36k", "36k-flat", "hubs", "large", "large-flat"]
WHOLE_RUNS = ["lastfm", "36k", "36k-lifelike", "large", "large-lifelike"]
TIMED = WORK / "timed/config.toml"
THREADS = thread_count()


def first_run(config, *arguments):
    """A run on a copy of the warehouse, in `WORK / "timed"`, with no earlier release."""
    shutil.rmtree(TIMED.parent, ignore_errors=True)
    shutil.copytree(config.path.parent, TIMED.parent)
    return recsys(load_config(TIMED), "run", *arguments)


def compile_kernels():
    first_run(project("36k-lifelike"))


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
    )
    for name in available(SIZES):
        config, output = project(name), WORK / "scripted.duckdb"
        reads = "listens" if name == "lastfm" else "ratings"  # as the script does
        same_work = [*PAPER_STAGES, *PLAIN_COSINE, f"--set=cfbis.input={reads}"]
        ours, theirs = [], []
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
        check_same_tables(load_config(TIMED).published, output, same_neighbors=name != "lastfm")
        ours, theirs = median_cost(ours), median_cost(theirs)
        row(name, *ours, *theirs, theirs.seconds / ours.seconds)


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
    """The large ones take minutes, and so run once."""
    compile_kernels()
    heading("Data", "Default run", "GB", "Unchanged run", "ALS-64", "/ recsys", "BM25", "/ recsys")
    for name in available(WHOLE_RUNS):
        config, ours, theirs = project(name), [], {"als": [], "bm25": []}
        for _ in range(1 if name.startswith("large") else repeats):
            ours.append(first_run(config))
            for peer, costs in theirs.items():
                costs.append(
                    process(sys.executable, "-m", "benchmarks.peer_job", peer, name, THREADS)
                )
        ours, unchanged = median_cost(ours), recsys(load_config(TIMED), "run")
        peers = [median_cost(costs).seconds for costs in theirs.values()]
        compared = (figure for seconds in peers for figure in (seconds, seconds / ours.seconds))
        row(name, *ours, unchanged.seconds, *compared)


def tenfold(repeats):
    heading("Data", "Default run", "GB", "Stages")
    for name in "large", "tenfold":
        cost, stages = first_run(project(name)), journal(load_config(TIMED))[-1].stages
        row(name, *cost, ", ".join(f"{each.stage} {each.seconds:.1f}" for each in stages))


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
    parser.add_argument("--data", nargs="+", help="For kernels, job and default.")
    arguments = parser.parse_args()
    if arguments.data:
        SIZES = WHOLE_RUNS = arguments.data
    for part in arguments.parts or PARTS:
        (PARTS | {"tenfold": tenfold})[part](arguments.repeats)

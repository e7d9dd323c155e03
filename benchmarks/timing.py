"""Clocks for calls and for whole processes."""

import statistics
import subprocess
import sys
import time
from typing import NamedTuple

RECSYS = [sys.executable, "-m", "recsys"]

# A child's peak memory starts at its parent's, so a small process in between does the measuring.
MEASURE = """
import os, subprocess, sys, time
start = time.perf_counter()
child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL)
_, status, usage = os.wait4(child.pid, 0)
unit = 1 if sys.platform == "darwin" else 1024
print(time.perf_counter() - start, usage.ru_maxrss * unit / 1e9)
sys.exit(bool(status))
"""


class Cost(NamedTuple):
    seconds: float
    gigabytes: float


def process(*command, cwd=None):
    done = subprocess.run(
        [sys.executable, "-c", MEASURE, *map(str, command)], cwd=cwd, capture_output=True, text=True
    )
    if done.returncode:
        sys.exit(f"Failed: {command}\n{done.stderr}")
    return Cost(*map(float, done.stdout.split()))


def recsys(config, *arguments):
    return process(*RECSYS, "--config", config.path, *arguments)


def call(function):
    start = time.perf_counter()
    result = function()
    return time.perf_counter() - start, result


def median_cost(costs):
    return Cost(
        statistics.median(cost.seconds for cost in costs), max(cost.gigabytes for cost in costs)
    )


def row(*cells):
    print(
        "| "
        + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
        + " |",
        flush=True,
    )


def heading(*names):
    print()
    row(*names)
    print("|---" * len(names) + "|")

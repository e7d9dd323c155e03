"""Times the gate's look at the inputs: `python -m benchmarks.gate [LISTENS]`."""

import sys
import tempfile
import time
from pathlib import Path

from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.fingerprints import measure_inputs
from recsys.warehouse.project import init_project
from recsys.warehouse.samples import compare_sample, store_sample, take_sample


def timed(name, function, *arguments):
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*arguments)
    print(f"{name}: {time.perf_counter() - wall:.2f} s, {time.process_time() - cpu:.2f} s of CPU")
    return result


if __name__ == "__main__":
    listens = int(sys.argv[1]) if sys.argv[1:] else 18_000_000
    with (
        tempfile.TemporaryDirectory() as folder,
        open_warehouse(init_project(Path(folder, "config.toml"))) as db,
    ):
        db.execute(f"""
            INSERT INTO listens SELECT i // 50, hash(i) % 300000, 1, NULL
            FROM range({listens}) r(i);
            CHECKPOINT
        """)
        inputs = timed("checksums", measure_inputs, db)
        sample = timed("sample", take_sample, db, inputs.row_counts)
        timed("store", store_sample, db, 1, sample)
        timed("compare", compare_sample, db, sample, 1, None)

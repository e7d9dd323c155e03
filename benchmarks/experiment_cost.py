"""What experiments add to a run: `python -m benchmarks.experiment_cost [DATASET]`."""

import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.datasets import project
from benchmarks.timing import heading, recsys, row
from recsys.config import load_config

EXPERIMENTS = {
    "none": "",
    "a split, two variants that differ in serving": """
        [experiments.cost.variants]
        novel = { share = 0.3, set = { "lists.novelty" = 0.3 } }
        short = { share = 0.3, set = { "lists.length" = 10 } }
    """,
    "a tenth of the users interleaved": """
        [experiments.cost]
        design = "interleave"
        variants.novel = { share = 0.1, set = { "lists.novelty" = 0.3 } }
    """,
}


def main(name="36k"):
    source = project(name)
    heading("Experiment", "First run, s", "Next run, s", "Peak GB", "`experiment`, s")
    for title, settings in EXPERIMENTS.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "config.toml")
            path.write_text(f"{source.path.read_text()}\n{settings}")
            config = load_config(path)
            config.data_dir.mkdir()
            shutil.copyfile(source.warehouse, config.warehouse)
            first, second = (recsys(config, "run", "--force") for _ in range(2))
            results = recsys(config, "experiment")
        row(title, first.seconds, second.seconds, first.gigabytes, results.seconds)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""A signal from another package: the one in the manual, installed with pip."""

import os
import re
import subprocess
import sys

import pytest

from recsys.bundled_files import ROOT


def block(language):
    section = (ROOT / "docs/development.md").read_text().partition("## A signal from another")[2]
    return re.search(f"```{language}\n(.*?)```", section, re.DOTALL)[1]


def test_it_is_learned_explained_and_recomputed_when_its_code_changes(project, tmp_path):
    source, site = tmp_path / "source", tmp_path / "site"
    source.mkdir()
    (source / "pyproject.toml").write_text(block("toml"))
    (source / "jaccard_signal.py").write_text(block("python"))
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--target", site, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    path = os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))
    installed = {"env": os.environ | {"PYTHONPATH": path}}

    # A live project, whose blend was learned without it.
    project.fill(users=250, artists=400, listens_per_user=30).configure(lists__signals=["popular"])
    alone = project.api().run(only="recommendations").accuracy["ndcg"]
    project.configure(lists__signals=["popular", "jaccard"])
    project.cli("run", "--only", "recommendations", **installed)
    assert project.warehouse("SELECT max(accuracy.ndcg::DOUBLE) FROM runs")[0][0] > 1.3 * alone

    [(artist, score)] = project.published(
        "SELECT artist_id, score FROM recommendations WHERE user_id = '1' AND rank = 1"
    )
    parts = project.json("explain", "1", artist, **installed)
    assert sum(part["contribution"] for part in parts) == pytest.approx(score, abs=1e-4)
    assert any(part["signal"] == "jaccard" and part["through"] == "artist" for part in parts)

    with (site / "jaccard_signal.py").open("a") as file:
        file.write("# changed\n")
    plan = {row["stage"]: row["reason"] for row in project.json("run", "--dry-run", **installed)}
    assert plan["recommendations"] == "changed: code of jaccard_signal"
    assert "Run `recsys run`" in project.cli("explain", "1", artist, expect=1, **installed).stderr
    assert "lists.signals" in project.cli("run", expect=1).stderr

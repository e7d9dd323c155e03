"""Tuning finds planted gains, claims none from noise, and keeps to its budget."""

import tomllib
from types import SimpleNamespace

import numpy as np
import pytest

from recsys.config import load_config, override
from recsys.errors import ConfigError, InputError
from recsys.evaluation import tuning
from recsys.evaluation.tuned_config import Tuning
from recsys.evaluation.tuning import tune_data
from tests.evaluation.datasets import dataset, random_data, settings

CLANS = random_data(users=300, artists=200, density=0.08, clans=8)
POOR = settings(cfbis__input="listens", cfbis__min_common=30, lists__model="popular")


def test_poor_settings_are_put_right():
    found = Tuning(tune_data(CLANS, POOR))
    better = override(POOR, found.changes)
    assert better.cfbis.min_common < 30
    assert better.lists.model != "popular"
    lines = tomllib.loads(found.toml())
    assert {f"{s}.{k}": v for s in lines for k, v in lines[s].items()} == found.changes


def test_a_gain_that_only_the_validation_split_shows_is_not_confirmed():
    noise = random_data(users=300, artists=200, density=0.08, seed=3)
    found = Tuning(tune_data(noise, settings(cfbis__input="listens", lists__model="popular")))
    assert any(finding.changes for finding in found.findings)
    assert found.changes == tomllib.loads(found.toml()) == {}


def test_the_search_never_sees_the_confirming_rows(monkeypatch):
    splits, objective = [], tuning.Search.objective
    monkeypatch.setattr(tuning.Search, "objective", lambda *a: splits.append(a[1]) or objective(*a))
    tune_data(CLANS, settings())
    assert len(splits) == 4
    for test, validation in zip(splits[::2], splits[1::2], strict=True):
        for matrix in validation.held, validation.train.listens, validation.train.ratings:
            assert test.held.multiply(matrix).nnz == 0


def test_the_budget_ends_the_search(monkeypatch):
    fits, make_lists = [], tuning.make_lists  # on this clock, each fit takes a second
    monkeypatch.setattr(tuning, "make_lists", lambda *a: fits.append(a) or make_lists(*a))
    monkeypatch.setattr(tuning, "time", SimpleNamespace(monotonic=lambda: len(fits)))
    findings = tune_data(CLANS, POOR, seconds=24)
    assert len(findings) == 3
    assert all(finding.trials for finding in findings)
    assert 20 <= len(fits) <= 24


def test_fixed_settings_are_left_alone():
    findings = tune_data(CLANS, POOR, fixed=["cfbis.min_common", "lists.model"])
    assert [finding.model for finding in findings] == ["neighbors", "feltpn"]
    assert "cfbis.min_common" not in findings[0].changes


def test_refuses_an_impossible_budget_and_empty_data():
    with pytest.raises(ConfigError, match="budget"):
        tune_data(CLANS, POOR, seconds=0)
    with pytest.raises(InputError, match="recsys import"):
        tune_data(dataset(np.zeros((2, 2))), settings())


def test_the_command_writes_only_when_told_and_keeps_comments(project):
    project.insert(
        "listens", [(str(u), str(a), 1) for u, a in np.argwhere(CLANS.listens.toarray())]
    )
    path = project.config.path
    text = '# Réglages\n[lists]\n# Chosen at random.\nmodel = "popular" # for now\nlength = 7\n'
    path.write_text(text, encoding="utf-8")
    path.chmod(0o640)
    printed = tomllib.loads(project.cli("tune").stdout)
    assert path.read_text(encoding="utf-8") == text

    rows = project.json("tune", "--write", "--set", "suggestions.length=3")
    assert [row["model"] for row in rows] == ["neighbors", "lists"]
    assert rows[-1]["gain_low"] > 0
    model, written = printed["lists"]["model"], load_config(path).settings
    assert path.read_text(encoding="utf-8").startswith(text.replace("popular", model))
    assert (written.lists.model, written.suggestions.length) == (model, 10)
    assert path.stat().st_mode & 0o777 == 0o640

"""`recsys evaluate`, as users run it."""

import csv
import io
from datetime import datetime

import duckdb
import pytest

from recsys.data.synthetic import Shape
from recsys.errors import ConfigError, InputError
from recsys.evaluation.links import GLOBAL_INDICES, LINK_MODELS
from recsys.evaluation.options import Options
from recsys.evaluation.scoring import evaluate
from recsys.warehouse.sample_data import load_sample
from tests.project import Project

LIST_METRICS = "precision recall ndcg inter_diversity intra_diversity popularity coverage"


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("service"))
    load_sample(project.config, Shape(users=200, artists=250, listens_per_user=20))
    return project


def test_lists_as_json_beside_another_reader_and_with_no_write(service):
    before = service.config.warehouse.read_bytes()
    with duckdb.connect(service.config.warehouse, read_only=True):
        rows = service.json("evaluate", "lists", "--set", "lists.model=neighbors")
    assert [row["model"] for row in rows] == ["popular", "ltpn", "feltpn", "cf", "nbi", "neighbors"]
    assert list(rows[0])[:8] == ["model", *LIST_METRICS.split()]
    for row in rows:
        assert row["sampled"] is False
        assert row["recall_low"] < row["recall"] < row["recall_high"]
    assert service.config.warehouse.read_bytes() == before


def test_links_as_csv_skips_global_indices_on_a_large_network(service):
    done = service.cli("evaluate", "links", "--format=csv", "--set", "friends.global_max_users=50")
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert {row["model"] for row in rows} == set(LINK_MODELS) - set(GLOBAL_INDICES)
    assert all(0.5 < float(row["auc"]) < 1 for row in rows)
    assert "Skipping katz, mfi and rwr" in done.stderr


def test_a_table_says_when_it_is_of_a_sample(service):
    done = service.cli("evaluate", "ratings", "--model=nn", "--sample=20", "--by=listens")
    heading, _, everyone, *groups, note = done.stdout.splitlines()
    assert heading.split() == ["model", "group", "mae", "rmse", "coverage", "users"]
    assert everyone.count("±") == 3
    assert sum(int(line.split()[-1]) for line in groups) == 20
    assert "sample" in note


def test_an_unknown_model_is_an_error_that_lists_the_known(service):
    done = service.cli("evaluate", "lists", "--model", "srw", expect=1)
    assert "'srw'" in done.stderr
    assert "feltpn" in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("model", GLOBAL_INDICES)
def test_a_global_index_asked_for_by_name_refuses_a_large_network(service, model):
    config = service.config.changed({"friends.global_max_users": 50})
    with pytest.raises(ConfigError, match="Use srw"):
        evaluate(config, "links", Options([model]))


def test_a_split_by_time_needs_times(service):
    with pytest.raises(InputError, match="no times"):
        evaluate(service.config, "lists", Options(split="time"))


def test_a_split_by_time_reads_the_warehouses_times(project):
    # Everyone but user 0 heard "hit" early. User 0 heard it last, so it is all they must find.
    listens = [("0", artist, 1, datetime(2024, 1, 1 + day)) for day, artist in enumerate("abc")]
    listens += [("0", "hit", 1, datetime(2024, 2, 1))]
    listens += [(str(user), "hit", 1, None) for user in range(1, 5)]
    project.insert("listens", listens)
    arguments = "--split=time", "--model=popular", "--length=1", "--repeats=5"
    (row,) = project.json("evaluate", "lists", *arguments)
    assert (row["recall"], row["popularity"], row["users"]) == (1, 4, 1)
    assert row["intra_diversity"] is row["recall_low"] is None

"""Projects outlive the code that wrote them."""

import shutil
import tarfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from recsys import Recommender, RecsysError
from recsys.data.ranked import RankedLists
from recsys.data.rows import TableRows, TextColumn
from recsys.errors import HeldError
from recsys.pipeline.stage import Fit, Stage
from recsys.pipeline.stages import STAGES
from recsys.releases.artifacts import Artifact
from recsys.releases.release_file import reading
from recsys.releases.store import live_release
from recsys.releases.tables import ResultTable
from recsys.warehouse.forgotten import all_user_ids
from tests.operations.traces import stored_values
from tests.project import Project

STORAGE = "SELECT tags['storage_version'] FROM duckdb_databases() WHERE NOT internal"


def unpack(version, folder):
    """A frozen project, not yet touched by today's code."""
    with tarfile.open(Path(__file__).parent / f"frozen/project-{version}.tar.xz") as archive:
        archive.extraction_filter = getattr(tarfile, "fully_trusted_filter", None)
        archive.extractall(folder)
    return folder


@pytest.fixture
def old(tmp_path):
    return unpack("0.1.0", tmp_path)


def stored_users(project):
    """Every user that the warehouse, the published file or any file of a release names."""
    users = set()
    for path in project.config.data_dir.rglob("*.duckdb"):
        with reading(path) as db:
            users.update(user for (user,) in db.execute(all_user_ids(db)).fetchall())
    for path in project.config.releases.rglob("*.arrow"):
        users.update(Artifact.load(path).user_ids.to_pylist())
    return users


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_a_frozen_project_opens_rolls_back_refreshes_and_erases(tmp_path, version):
    project = Project(unpack(version, tmp_path))
    api, live, lists = project.api(storage__keep_releases=4), project.live(), project.lists()
    assert list(api.recommend("1").artist_id) == lists["1"]
    assert api.rollback(1) == 1
    assert project.lists() != lists
    assert not project.published("FROM recommendations WHERE artist_id = '7'")
    assert api.rollback(live) == live
    assert project.lists() == lists

    assert api.run().status == "published"
    project.insert("listens", [("late", "1", 3), ("late", "2", 1)])
    assert api.refresh().status == "published"
    assert project.lists()["late"]

    assert {"2", "late"} <= stored_users(project)
    assert api.forget("2")
    assert api.forget("late")
    assert not {"2", "late", "60"} & stored_users(project)
    assert api.status().healthy
    assert api.rollback(1) == 1
    assert len(project.lists()) == 58


@pytest.mark.parametrize("lost", [False, True])
def test_a_frozen_backup_restores_without_the_user_erased_since(tmp_path, lost):
    api = Recommender(unpack("0.2.0", tmp_path) / "config.toml")
    if lost:
        api.runs()  # any command writes the record of the erasures made before the upgrade
        shutil.rmtree(api.config.data_dir)
    assert api.restore(tmp_path / "backup") == 1
    project = Project(tmp_path)
    assert not {"60", "newcomer"} & stored_users(project)
    assert len(project.lists()) == 59
    assert project.warehouse("SELECT artist_id FROM blocked_artists") == [("7",)] * (not lost)
    assert api.run().status == "published"


def test_a_frozen_backup_is_held_if_its_warehouse_was_lost_before_the_upgrade(tmp_path):
    api = Recommender(unpack("0.2.0", tmp_path) / "config.toml")
    api.config.warehouse.unlink()
    with pytest.raises(HeldError, match="--accept"):
        api.restore(tmp_path / "backup")
    assert "60" not in stored_users(api)


def test_an_old_project_migrates_once_and_loses_nothing(old):
    warehouse = old / "data/warehouse.duckdb"
    before, mode = stored_values(warehouse), warehouse.stat().st_mode
    project = Project(old)
    # The upgrade lists the input tables that it has created. Each row after the first adds one.
    listed = len(project.warehouse("FROM declared_inputs")) - 1
    assert stored_values(warehouse).count("), (") - listed == before.count("), (") > 1000
    assert project.warehouse(STORAGE) == [("v1.4.0+",)]
    assert project.api().status().inputs_changed is False
    assert project.api().run().status == "published"
    migrated = warehouse.stat()
    assert project.api().run().status == "unchanged"
    assert (warehouse.stat().st_ino, warehouse.stat().st_mode) == (migrated.st_ino, mode)
    assert project.config.published.stat().st_mode & 0o777 == 0o444
    assert project.api().status().healthy


def test_old_releases_can_still_be_used(old):
    project = Project(old)
    api, pairs = project.api(), pd.DataFrame({"user_id": ["1"], "artist_id": ["2"]})
    assert np.isfinite(api.predict(pairs).rating[0])
    with pytest.raises(RecsysError, match="recsys run"):
        api.explain("1", "2")
    api.run()
    assert api.rollback(1) == 1
    first = project.lists()["1"][0]
    api.block(artist=first)
    api.forget("2")
    api.export(format="csv")
    rows = pd.read_csv(project.config.exports / "recommendations.csv", dtype=str)
    assert rows.user_id.nunique() == 58
    assert not {first, "7"} & set(rows.artist_id)
    lists = Artifact.load(project.config.releases / "1/lists.arrow")
    assert "2" not in lists.user_ids.to_pylist()
    erased = lists.user_ids.is_null().to_numpy(zero_copy_only=False)
    assert not lists.arrays["user_listens"].toarray()[erased].any()
    assert np.isfinite(api.predict(pairs).rating[0])


def test_the_gate_guards_the_first_run_after_an_upgrade(old):
    project = Project(old)
    project.api().block(artist="8")
    project.warehouse("UPDATE listens SET user_id = user_id::INT % 59 + 1")
    with pytest.raises(HeldError, match="pairs in listens"):
        project.api().run()


def test_a_new_warehouse_opens_in_old_clients_even_after_an_erasure(service):
    service.api().forget("1")
    assert service.warehouse(STORAGE) == [("v1.4.0+",)]


@dataclass(frozen=True)
class Racks:
    unseen: int


class RacksStage(Stage[Racks]):
    """Two lists for the first user: `again` with an artist they know, and `like` with two more."""

    name, model_type = "racks", Racks
    keys = ("rack", "seed_artist_id")
    tables = (
        ResultTable(name, "user_id", "artist_id", "score", keys=keys, offers_seen=("again",)),
    )

    def fit(self, data):
        return Fit(Racks(unseen=2))

    def score(self, model, batch):
        if batch.users[0] == 0:
            seen = batch.listens[[0]].indices
            unseen = np.setdiff1d(np.arange(150), seen)[: model.unseen]
            columns, scores = np.array([seen[0], *unseen], np.int32), np.ones(3, np.float32)
            lists = RankedLists(np.zeros(2, np.int32), np.array([1, 2]), columns, scores)
            keys = {
                "rack": TextColumn(np.array([0, 1, 1]), ["again", "like"]),
                "seed_artist_id": TextColumn(np.array([-1, seen[1], seen[0]])),
            }
            yield TableRows("racks", lists, keys)


def test_a_table_is_added_to_a_live_project(service, monkeypatch):
    monkeypatch.setitem(STAGES, "racks", RacksStage())
    api, query = service.api(), "SELECT rack, rank, seed_artist_id FROM racks"
    api.export()
    api.block(user="3", all_friends=True)
    api.forget("4")
    api.run()
    assert live_release(service.config).manifest.tables[-1]["name"] == "racks"
    rows = service.published(query)
    assert [row[:2] for row in rows] == [("again", 1), ("like", 1), ("like", 2)]
    api.block(artist=rows[1][2])
    assert service.published(query) == [rows[0], ("like", 1, rows[2][2])]
    api.forget("1")
    assert service.published("SELECT count(*) FROM racks") == [(0,)]
    assert len(api.export(["racks"])) == api.rollback(1) == 1
    api.forget("5")
    assert not (service.config.exports / "racks.parquet").exists()


def test_an_artifact_is_mapped_and_erased_by_its_axes(tmp_path):
    arrays = {
        "flags": np.ones(3, bool),
        "cube": np.ones((2, 3, 2), np.float16),
        "by_column": csr_array(np.ones((2, 3), bool)),
        "user_free": np.ones(3, np.int8),
        "none": np.ones((3, 0)),
    }
    axes = {"flags": (0,), "cube": (1,), "by_column": (1,), "none": (0,)}
    ids = pa.array(["a", "b", "c"])
    Artifact(ids, ids, arrays, {}, axes, 2, ["one"]).save(tmp_path / "a.arrow")
    loaded = Artifact.load(tmp_path / "a.arrow")
    assert (loaded.user_axes, loaded.version, loaded.features) == (axes, 2, ("one",))
    assert {n: a.dtype for n, a in loaded.arrays.items()} == {n: a.dtype for n, a in arrays.items()}
    assert not loaded.arrays["flags"].flags.writeable
    left = loaded.without_users(["b"]).arrays
    assert left["flags"].tolist() == [True, False, True]
    assert left["cube"].sum(axis=(0, 2)).tolist() == [4, 0, 4]
    assert left["by_column"].indices.tolist() == [0, 2, 0, 2]
    assert left["user_free"].all()

"""Backups are whole, and a restore undoes no erasure and no block."""

import shutil

import pytest

from recsys import RecsysError
from tests.operations.traces import SECRET, files_with_the_secret
from tests.project import Project


def test_a_backup_taken_during_a_run_restores_elsewhere(service, tmp_path_factory):
    folder, api, results = service.folder / "backup", service.api(), service.results()
    api.backup(folder)
    (folder / "warehouse.duckdb.wal").write_text("stale")
    waiting = [folder]
    api.run(force=True, progress=lambda *_: waiting and api.backup(waiting.pop()))
    assert not (folder / "warehouse.duckdb.wal").exists()
    assert not any(path.stat().st_mode & 0o077 for path in folder.rglob("*"))

    elsewhere = tmp_path_factory.mktemp("elsewhere")
    done = service.cli("--config", elsewhere / "config.toml", "restore", folder)
    assert "Release 1 is live" in done.stdout
    restored = Project(elsewhere)
    assert restored.results() == results
    assert restored.api().run().status == "unchanged"
    assert restored.api().status().healthy


@pytest.mark.parametrize("fresh_start", [False, True])
def test_a_restore_keeps_later_erasures_and_blocks(service, fresh_start):
    folder, api = service.folder / "backup", service.api()
    service.insert("listens", [(SECRET, "1", 1)])
    api.run()
    artist = service.lists()["1"][0]
    api.backup(folder)
    service.insert("listens", [("later", "1", 1)])
    api.run()
    if fresh_start:  # a new warehouse has another salt
        shutil.rmtree(service.config.data_dir)
        Project(service.folder)
    api.forget(SECRET)
    api.block(artist=artist)

    assert api.restore(folder) == 2
    assert not files_with_the_secret(service)
    assert "later" not in service.lists()
    assert artist not in service.lists()["1"]
    assert service.edges_agree()
    assert api.run().status == "published"
    assert len(service.lists()) == 60


def test_a_restore_replaces_a_ruined_warehouse_but_refuses_a_ruined_backup(service):
    folder, api, results = service.folder / "backup", service.api(), service.results()
    api.backup(folder)
    service.config.warehouse.write_text("ruined")
    assert api.restore(folder) == 1
    copy = folder / "warehouse.duckdb"
    copy.write_bytes(copy.read_bytes()[: copy.stat().st_size // 2])
    with pytest.raises(RecsysError, match=r"damaged.*Nothing was changed"):
        api.restore(folder)
    assert service.results() == results
    assert api.run().status == "unchanged"


@pytest.mark.parametrize("place", [".", "data", "data/backup", "papers"])
def test_a_backup_overwrites_nothing_else(service, place):
    (service.folder / "papers").mkdir()
    (service.folder / "papers/config.toml").touch()
    with pytest.raises(RecsysError, match="folder"):
        service.api().backup(service.folder / place)

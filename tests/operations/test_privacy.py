"""What another account can read."""

import os

import pytest

from recsys import RecsysError
from recsys.warehouse.connection import open_warehouse


def readable_by_others(project):
    def reachable(path):
        folders = [p for p in path.parents if p.is_relative_to(project.config.data_dir)]
        return all(folder.stat().st_mode & 0o001 for folder in folders)

    files = [path for path in project.folder.rglob("*") if path.is_file()]
    return {path for path in files if path.stat().st_mode & 0o004 and reachable(path)}


def test_a_new_project_is_private_until_its_results_are_opened(service):
    exports = service.api().export()
    assert not readable_by_others(service)
    api = service.api(storage__published_mode="644")
    assert api.run().status == "unchanged"
    assert readable_by_others(service) == {service.config.published, *exports}

    usual = os.umask(0o022)
    with open_warehouse(api.config) as db:
        db.execute("INSERT INTO users VALUES ('new', NULL)")
        assert (service.config.data_dir / "warehouse.duckdb.wal").exists()
        assert readable_by_others(service) == {service.config.published, *exports}
    assert os.umask(usual) == 0o022


def test_tightening_the_warehouse_tightens_every_kept_file(service):
    api = service.api()
    api.export()
    for path in service.config.data_dir, *service.config.data_dir.rglob("*"):
        path.chmod(0o755 if path.is_dir() else 0o644)
    service.config.warehouse.chmod(0o600)
    api.status()
    assert not [path for path in service.config.data_dir.rglob("*") if path.stat().st_mode & 0o077]


def test_an_export_to_a_url_is_refused(service):
    done = service.cli("export", "--to", "postgresql://app:hunter2@db/music", expect=1)
    assert "not to a URL" in done.stderr
    assert "hunter2" not in done.stderr
    with pytest.raises(RecsysError, match="not to a URL"):
        service.api(export__directory="s3://bucket").export()
    assert sorted(path.name for path in service.folder.iterdir()) == ["config.toml", "data"]

"""Any file but the warehouse may be lost: `status` says so, and the next run repairs it."""

import shutil

import pytest

from recsys.errors import HeldError
from recsys.releases import store

HARMS = {
    "deleted": lambda path: path.unlink(),
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: path.write_bytes(path.read_bytes()[: path.stat().st_size // 2]),
}


@pytest.fixture(scope="module")
def whole(published_once, tmp_path_factory):
    project = published_once.copy_to(tmp_path_factory.mktemp("whole"))
    project.configure(export__after_run=True)
    project.api().run(force=True)
    return project


@pytest.mark.parametrize("harm", HARMS)
def test_every_file(whole, tmp_path, harm):
    data, results = whole.config.data_dir, whole.results()
    names = [path.relative_to(data) for path in sorted(data.rglob("*")) if path.is_file()]
    assert {name.parts[0] for name in names} >= {"exports", "releases", "state", "published.duckdb"}
    for name in names:
        if name.name == "warehouse.duckdb":
            continue
        shutil.rmtree(tmp_path / "data", ignore_errors=True)
        project = whole.copy_to(tmp_path)
        api, path = project.api(), project.config.data_dir / name
        path.chmod(0o600)
        HARMS[harm](path)
        assert api.status().healthy == (name.parts[0] == "state"), name
        api.run()
        assert api.status().problem is None, name
        assert store.intact_release(project.config, project.live()), name
        if name.parts[0] == "exports":
            assert path.read_bytes() == (data / name).read_bytes()
        else:
            assert project.results() == results, name


def test_a_lost_journal_does_not_hide_a_held_run(service):
    service.warehouse("DELETE FROM listens WHERE rowid % 10 > 0")
    with pytest.raises(HeldError):
        service.api().run()
    (service.config.state / "run-2.json").write_text("")
    assert "Run 2 is held" in service.api().status().problem


def test_a_lost_published_file_does_not_undo_a_rollback(whole, tmp_path):
    project = whole.copy_to(tmp_path)
    project.api().rollback()
    project.config.published.unlink()
    assert project.api().rollback() == project.live() == 1


def test_a_partial_run_on_a_lost_release_loses_no_table(service):
    results = service.results()
    shutil.rmtree(service.config.releases)
    service.api().run(only="friends")
    assert service.results() == results

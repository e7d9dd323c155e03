import shutil

import pytest

from recsys.config import load_config
from recsys.errors import InputError
from recsys.importing import ImportOptions, import_files
from tests.project import Project


class Importer(Project):
    """A project that imports literal file contents, in this process."""

    def __init__(self, folder):
        self.folder = folder
        self.config = load_config(folder / "config.toml")

    def write(self, content, name="in0"):
        path = self.folder / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def load(self, table, *contents, **options):
        paths = [self.write(content, f"in{n}") for n, content in enumerate(contents)]
        return import_files(self.config, table, paths, ImportOptions(**options))

    def refusal(self, table, *contents, **options):
        """The message of an import that must fail and change nothing."""
        before = self.config.warehouse.read_bytes()
        with pytest.raises(InputError) as refused:
            self.load(table, *contents, **options)
        assert self.config.warehouse.read_bytes() == before
        return str(refused.value)

    def rows(self, table, columns="*"):
        return self.warehouse(f"SELECT {columns} FROM {table} ORDER BY ALL")

    def named(self, table, columns):
        """Rows with the artist's name in place of its id."""
        return self.rows(f"{table} JOIN artists USING (artist_id)", f"user_id, name, {columns}")


@pytest.fixture(scope="session")
def empty_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("empty")
    (folder / "config.toml").write_text("# Every setting has its default.\n")
    return Project(folder).folder


@pytest.fixture
def importer(empty_project, tmp_path, monkeypatch):
    shutil.copytree(empty_project, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Importer(tmp_path)

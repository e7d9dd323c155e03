import shutil
import threading

import duckdb
import pytest
from sqlalchemy.schema import CreateTable

import recsys.sources.schema  # noqa: F401 (it adds its tables to the metadata)
from recsys import RecsysError
from recsys.bundled_files import ROOT
from recsys.config.operations import Compute
from recsys.importing.schema import metadata
from recsys.warehouse.database import (
    PORTABLE,
    attach,
    connect,
    drop_buffers,
    limit_resources,
    scalar,
)
from recsys.warehouse.dialect import engine_on

STRUCTURE = (
    "SELECT table_name, sql FROM duckdb_tables() WHERE table_name <> 'alembic_version' ORDER BY 1"
)

NEXT_MIGRATION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", {head!r}

def upgrade():
    op.add_column("users", sa.Column("country", sa.String))
"""


def test_the_migrations_arrive_at_the_declared_schema(project):
    declared = project.folder / "declared.duckdb"
    with duckdb.connect() as db:
        attach(db, declared, "declared", PORTABLE)
    with duckdb.connect(declared) as db:
        for table in metadata.tables.values():
            db.execute(str(CreateTable(table).compile(engine_on(db))))
    with duckdb.connect(declared) as db:
        assert project.warehouse(STRUCTURE) == db.execute(STRUCTURE).fetchall()


def test_any_command_upgrades_an_older_warehouse(project, tmp_path, monkeypatch):
    project.insert("users", [("007", "Kept")])
    [(head,)] = project.warehouse("FROM alembic_version")
    shutil.copytree(ROOT / "migrations", tmp_path / "newer/migrations")
    (tmp_path / "newer/migrations/versions/9000_country.py").write_text(
        NEXT_MIGRATION.format(head=head)
    )
    for module in "connection", "dialect":
        monkeypatch.setattr(f"recsys.warehouse.{module}.ROOT", tmp_path / "newer")
    found = project.api().sql("FROM users", warehouse=True)
    assert (list(found.columns), found.user_id[0]) == (["user_id", "name", "country"], "007")


@pytest.mark.parametrize("command", ["init", "run", "runs"])
def test_a_newer_warehouse_is_refused(project, command):
    project.warehouse("UPDATE alembic_version SET version_num = '9999'")
    assert "newer recsys" in project.cli(command, expect=1).stderr
    assert project.warehouse("SELECT count(*) FROM runs") == [(0,)]


def test_init_keeps_what_is_there(project):
    project.configure(lists__length=7)
    project.insert("users", [("1",)])
    project.cli("init")
    assert project.api().config.settings.lists.length == 7
    assert project.warehouse("SELECT user_id FROM users") == [("1",)]


def test_a_command_waits_for_the_lock(project):
    holder = duckdb.connect(project.config.warehouse)
    threading.Timer(5, holder.close).start()
    assert "waiting up to 60 s" in project.cli("runs").stderr


def test_a_run_that_gives_up_on_the_lock_is_still_recorded(service):
    with duckdb.connect(service.config.warehouse):
        done = service.cli("run", "--set", "storage.lock_wait_seconds=0.2", expect=4)
        assert "still locked after 0.2 s" in done.stderr
        assert "Run 2 is failed" in service.cli("status", expect=1).stderr
    assert [run["status"] for run in service.json("runs")] == ["failed", "published"]


def test_a_file_that_is_no_database_is_explained(project):
    project.config.warehouse.write_text("not a database" * 1000)
    with pytest.raises(RecsysError, match="Cannot open the warehouse"):
        project.api().runs()


def test_dropping_buffers_frees_them_and_keeps_the_limit(tmp_path):
    state = "SELECT sum(memory_usage_bytes), current_setting('memory_limit') FROM duckdb_memory()"
    compute = Compute(memory_gb=2)
    with connect(tmp_path / "big.duckdb") as db:
        limit_resources(db, compute)
        db.execute("CREATE TABLE t AS SELECT hash(i) AS h FROM range(20_000_000) r(i); CHECKPOINT")
        total = scalar(db, "SELECT bit_xor(h) FROM t")
        [(before, limit)] = db.sql(state).fetchall()
        drop_buffers(db, compute)
        [(after, kept_limit)] = db.sql(state).fetchall()
        assert (after < before / 3, kept_limit) == (True, limit)
        assert scalar(db, "SELECT bit_xor(h) FROM t") == total

"""The one place where SQLAlchemy and Alembic meet DuckDB."""

import sqlalchemy as sa
from alembic import command
from alembic.config import Config as AlembicConfig
from alembic.ddl.impl import DefaultImpl
from duckdb import DuckDBPyConnection
from duckdb_engine import ConnectionWrapper

from recsys.bundled_files import ROOT
from recsys.warehouse.declared_tables import missing_inputs
from recsys.warehouse.schema import declared_inputs, metadata


class DuckDBImpl(DefaultImpl):
    """Defining this registers the dialect with Alembic."""

    __dialect__ = "duckdb"
    transactional_ddl = True


def engine_on(db: DuckDBPyConnection) -> sa.Engine:
    """An engine that borrows an open database, and so takes no file lock of its own."""
    return sa.create_engine(
        "duckdb://", creator=lambda: ConnectionWrapper(db.cursor()), poolclass=sa.NullPool
    )


def migrate(db: DuckDBPyConnection) -> None:
    """Apply every missing migration and create every missing input table, in one transaction."""
    missing = missing_inputs(db)
    alembic = AlembicConfig()
    alembic.set_main_option("script_location", str(ROOT / "migrations").replace("%", "%%"))
    with engine_on(db).begin() as connection:
        alembic.attributes["connection"] = connection
        command.upgrade(alembic, "head")
        connection.execute(sa.schema.CreateTable(declared_inputs, if_not_exists=True))
        for name in missing:
            connection.execute(sa.schema.CreateTable(metadata.tables[name]))
            connection.execute(declared_inputs.insert().values(table_name=name))

"""Opens the DuckDB file of a release: to read it, or to write one that is not yet in place."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from recsys.config import Config
from recsys.errors import RecsysError
from recsys.warehouse.database import Connection, attach, connect, literal, run_named
from recsys.warehouse.files import log_of

STORAGE_VERSION = "v1.4.0"
"""Files of later versions do not open in DuckDB 1.x clients."""


@contextmanager
def reading(path: Path) -> Iterator[Connection]:
    """Attached, not opened: reopening a path would give a replaced file's old contents."""
    with connect() as db:
        attach(db, path, "results")
        db.execute("USE results")
        yield db


@contextmanager
def reading_live(config: Config) -> Iterator[Connection]:
    if not config.published.exists():
        raise RecsysError(f"Nothing is published at {config.published} yet. Run `recsys run`.")
    with reading(config.published) as db:
        yield db


@contextmanager
def writing(path: Path, threads: int) -> Iterator[Connection]:
    """Create or edit a private file. On a clean exit all of it is in that one file."""
    with connect(threads=threads) as db:
        db.execute(f"SET temp_directory = {literal(path.with_name('spill'))}")
        attach(
            db, path, "results", f"STORAGE_VERSION '{STORAGE_VERSION}', RECOVERY_MODE no_wal_writes"
        )
        db.execute("USE results")
        yield db
        # On a full disk, closing raises nothing and leaves rows in the log; a checkpoint raises.
        db.execute("CHECKPOINT results")
    if log_of(path).exists():
        raise RecsysError(f"Could not finish writing {path}. Check that the disk has room.")


def create_tables(db: Connection, artist_id_bytes: float) -> None:
    """`artist_id_bytes` is the mean length of an artist's id."""
    coded = "VARCHAR USING COMPRESSION dict_fsst"
    run_named(
        db,
        "release/tables",
        owner=coded,
        artist="VARCHAR USING COMPRESSION uncompressed" if artist_id_bytes <= 8 else coded,
        rank="INTEGER USING COMPRESSION bitpacking",
        score="FLOAT USING COMPRESSION uncompressed",
    )


def index_if_needed(db: Connection) -> None:
    """DuckDB skips row groups by the first 8 bytes of an id. If ids differ later, index them."""
    crowded = db.execute("""
        SELECT count(*) > 250000 FROM recommendations
        GROUP BY left(user_id, 8) ORDER BY count(*) DESC LIMIT 1
    """).fetchall()
    if crowded == [(True,)]:
        db.execute("CREATE INDEX recommendations_by_user ON recommendations (user_id)")

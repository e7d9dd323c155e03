"""Opens the warehouse: waits for its lock, and brings its schema up to date."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import duckdb

from recsys.bundled_files import ROOT
from recsys.config import Config
from recsys.errors import BusyError, RecsysError
from recsys.warehouse.database import PORTABLE, Connection, attach, connect, limit_resources, scalar
from recsys.warehouse.declared_tables import missing_inputs, unknown_inputs
from recsys.warehouse.files import replacing, try_lock
from recsys.warehouse.permissions import creating_like, make_folder
from recsys.warehouse.rewriting import is_portable, rewrite_warehouse

log = logging.getLogger(__name__)


def create_warehouse(config: Config) -> None:
    """Create the warehouse, or migrate the one that is there."""
    config.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not config.warehouse.exists():
        with try_lock(config.state / "warehouse.lock", wait=60):
            if not config.warehouse.exists():
                with replacing(config.warehouse) as draft, connect() as db:
                    attach(db, draft, "created", PORTABLE)
                    draft.chmod(0o600)
    with _wait_for(config, read_only=False) as db:
        _is_current(config, db)
        if not is_portable(db):
            _make_portable(config, db)
    with _wait_for(config, read_only=False) as db:
        if not _is_current(config, db):
            from recsys.warehouse.dialect import migrate

            migrate(db)


def require_warehouse(config: Config) -> None:
    if not config.warehouse.exists():
        raise RecsysError(f"There is no warehouse at {config.warehouse}. Run `recsys init`.")


@contextmanager
def open_warehouse(config: Config, read_only: bool = False) -> Iterator[Connection]:
    """Hold the warehouse. Whoever holds it for writing may also change the live release."""
    require_warehouse(config)
    with _wait_for(config, read_only) as db:
        if _is_current(config, db):
            yield db
            return
    create_warehouse(config)
    with _wait_for(config, read_only) as db:
        yield db


@contextmanager
def _wait_for(config: Config, read_only: bool) -> Iterator[Connection]:
    patience = config.settings.storage.lock_wait_seconds
    deadline = time.monotonic() + patience
    announced = False
    while True:
        with ExitStack() as held:
            try:
                db = _open(config, read_only, held)
            except BusyError as busy:
                if time.monotonic() >= deadline:
                    raise BusyError(
                        f"The warehouse is still locked after {patience:g} s: {busy}. Close that "
                        "program, or raise storage.lock_wait_seconds. Readers should open "
                        f"{config.published} instead."
                    ) from None
            else:
                yield db
                return
        if not announced and patience > 1:
            log.warning("The warehouse is locked; waiting up to %g s.", patience)
            announced = True
        time.sleep(0.05)


def _open(config: Config, read_only: bool, held: ExitStack) -> Connection:
    if not read_only:
        make_folder(config, config.state)
        held.enter_context(creating_like(config.warehouse))
    # DuckDB's own lock does not tell two threads of one process apart.
    if not read_only and not held.enter_context(try_lock(config.state / "warehouse.lock")):
        raise BusyError("another recsys command is writing to it")
    try:
        db = connect(config.warehouse, read_only, config.settings.compute.threads)
    except duckdb.ConnectionException:
        raise BusyError("this process has another connection to it") from None
    except duckdb.IOException as error:
        if "lock" in str(error).replace(str(config.warehouse), "") or "already open" in str(error):
            raise BusyError(str(error).partition(". See also")[0]) from None
        raise RecsysError(f"Cannot open the warehouse: {error}") from None
    held.enter_context(db)
    if not read_only:
        limit_resources(db, config.settings.compute)
    return db


def _is_current(config: Config, db: Connection) -> bool:
    """Compares revisions by file name, since importing Alembic takes half a second."""
    known = sorted(path.name[:4] for path in (ROOT / "migrations" / "versions").glob("[0-9]*.py"))
    try:
        revision = scalar(db, "SELECT version_num FROM alembic_version")
    except duckdb.CatalogException:
        return False
    newer = ""
    if revision is not None and revision not in known:
        newer = f"schema {revision}; this one knows up to {known[-1]}"
    elif unknown := unknown_inputs(db):
        newer = f"this one does not know the input table {unknown[0]}"
    if newer:
        raise RecsysError(
            f"{config.warehouse} was written by a newer recsys ({newer}). Upgrade recsys. "
            "Nothing was changed."
        )
    return not missing_inputs(db) and revision == known[-1]


def _make_portable(config: Config, db: Connection) -> None:
    try:
        rewrite_warehouse(config, db, portable=True)
    except (OSError, duckdb.Error) as error:
        log.warning(
            "The warehouse stays in a format that needs DuckDB 2; `recsys init` tries again: %s",
            error,
        )

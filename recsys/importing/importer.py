"""The steps of an import: read, check, set bad rows aside, merge."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import duckdb
import pyarrow as pa

from recsys.config import Config
from recsys.errors import InputError, RecsysError
from recsys.importing import rejects, tables
from recsys.importing.merging import StagedImport
from recsys.importing.options import ImportOptions
from recsys.importing.readers import read_file
from recsys.importing.readers.archives import unpack
from recsys.importing.readers.typed_tables import read_frame
from recsys.importing.staging import Staged, define_macros, stage
from recsys.importing.summary import ImportSummary
from recsys.importing.workspace import RawTable, Workspace
from recsys.machine import thread_count
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import Connection, connect, limit_resources
from recsys.warehouse.scratch import scratch_folder

log = logging.getLogger(__name__)
_DEFAULTS = ImportOptions()

Paths = str | Path | Iterable[str | Path]
Reader = Callable[..., RawTable | None]
Staging = AbstractContextManager[StagedImport]


def import_files(
    config: Config, table: str, paths: Paths, options: ImportOptions = _DEFAULTS
) -> ImportSummary:
    """Import files of any supported format, all or nothing. `-` is standard input."""
    listed = [paths] if isinstance(paths, str | Path) else list(paths)
    if not listed:
        raise InputError("There are no files to import. Name at least one.")
    return _import(config, staging(config, table, options, partial(stage_files, listed)))


def import_frame(
    config: Config, table: str, frame: Any, options: ImportOptions = _DEFAULTS
) -> ImportSummary:
    """Import a pandas DataFrame, or an Arrow table or stream."""
    read = partial(stage_input, "The table", read_frame, [frame])
    return _import(config, staging(config, table, options, read))


def import_query(
    config: Config, table: str, database: Any, query: Any, options: ImportOptions = _DEFAULTS
) -> ImportSummary:
    """Import from an SQLAlchemy URL, engine or connection, by SQL text or a statement."""
    from recsys.importing.readers.databases import read_query

    read = partial(stage_input, "The query", read_query, [database, query])
    return _import(config, staging(config, table, options, read))


def read_pairs(path: str | Path, options: ImportOptions = _DEFAULTS) -> pa.Table:
    """The `user_id` and `artist_id` of every row of a file, in order, repeats too."""
    with TemporaryDirectory() as folder, _workspace(tables.PAIRS, options, Path(folder)) as work:
        inputs = stage_files([path], work)
        if any(staged.rejected for staged in inputs):
            raise rejects.refusal(work, inputs, "Every row needs a user and an artist.")
        rows = [f"SELECT user_id, artist_id FROM ({staged.select(0)})" for staged in inputs]
        pairs = " UNION ALL ".join(rows) or "SELECT '' AS user_id, '' AS artist_id LIMIT 0"
        return work.db.sql(pairs).to_arrow_table()


def _import(config: Config, pending: Staging) -> ImportSummary:
    with pending as staged, open_warehouse(config) as db:
        bound(db, config, staged.folder)
        try:
            db.begin()  # closing the connection rolls back whatever is not committed
            summary = staged.apply(db)
            db.execute("ROLLBACK" if staged.options.dry_run else "COMMIT")
        except (duckdb.IOException, duckdb.TransactionException) as error:
            raise RecsysError(
                f"Cannot write the import: {error}. Nothing was changed. Check the free space in "
                f"{config.data_dir}."
            ) from None
        try:
            db.execute("CHECKPOINT")  # closing would too, but would say nothing of a full disk
        except duckdb.Error as error:
            raise RecsysError(
                f"The rows were imported, but are only in {config.warehouse}.wal: {error}. Keep "
                f"that file and free some space; the next command finishes the write.\n{summary}"
            ) from None
    for note in summary.notes:
        log.info("%s", note)
    return summary


@contextmanager
def staging(
    config: Config,
    name: str,
    options: ImportOptions,
    read: Callable[[Workspace], list[Staged]],
    lists_bad_rows: bool = False,
) -> Iterator[StagedImport]:
    """Read and check rows for the table `name`, outside the warehouse.

    With `lists_bad_rows`, bad rows are only described, and the caller decides what they mean.
    """
    table = tables.table_named(name)
    with scratch_folder(config) as folder, _workspace(table, options, folder) as work:
        bound(work.db, config, folder)
        inputs = read(work)
        filled = sorted({staged.source.layout.table.name for staged in inputs}) or [table.name]
        summary = ImportSummary(" and ".join(filled), options.dry_run, notes=work.notes)
        for staged in inputs:
            summary.read += staged.valid + staged.left_out.total() + staged.rejected
            summary.left_out += staged.left_out
            summary.rejected += staged.rejected
        if options.mode == "replace" and (not inputs or filled != [table.name]):
            raise InputError(
                f"This input has no rows for {table.name}, so it cannot replace that table. "
                "Single plays replace `plays`. Nothing was changed."
            )
        bad_rows = ""
        if summary.rejected and lists_bad_rows:
            bad_rows = rejects.listing(work, inputs)
        elif summary.rejected and not options.skip_bad_rows:
            remedy = "Nothing was changed. Fix them, or load the rest with --skip-bad-rows."
            raise rejects.refusal(work, inputs, remedy)
        elif summary.rejected and not options.dry_run:
            summary.rejects_file = rejects.write_rejects(work, inputs, config.data_dir)
        work.db.close()  # frees its memory for the warehouse
        try:
            yield StagedImport(inputs, options, summary, folder, bad_rows)
        except InputError:
            if summary.rejects_file:
                summary.rejects_file.unlink()
            raise


@contextmanager
def _workspace(table: tables.Table, options: ImportOptions, folder: Path) -> Iterator[Workspace]:
    for name in (name for name in options.columns if not table.has(name)):
        known = ", ".join(column.name for column in table.columns)
        raise InputError(f"--column {name}: {table.name} has only {known}.")
    with connect() as db:
        db.execute("SET TimeZone = 'UTC'; SET temp_directory = ?", [str(folder / "spill")])
        define_macros(db)
        yield Workspace(table, options, folder, db)


def bound(db: Connection, config: Config, folder: Path) -> None:
    """An import needs little memory, since DuckDB spills the rest into its private folder."""
    compute = config.settings.compute
    limit_resources(db, compute, at_most=max(4, thread_count(compute.threads)) * 250 * 10**6)
    db.execute("SET temp_directory = ?", [str(folder / "spill")])


def stage_files(
    paths: Iterable[str | Path], work: Workspace, reader: Reader = read_file
) -> list[Staged]:
    inputs = []
    for path in paths:
        with _reading("standard input" if str(path) == "-" else str(path)):
            files = unpack(work, path)
        for file in files:
            inputs += stage_input(file.name, reader, [file], work)
    return inputs


def stage_input(name: str, reader: Reader, arguments: list[Any], work: Workspace) -> list[Staged]:
    with _reading(name):
        source = reader(work, *arguments)
        return [stage(work, source)] if source else []


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Say which input a failure is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (duckdb.Error, pa.ArrowException, OSError, UnicodeError) as error:
        cause, check = str(error).partition("\n")[0], "Is it cut off, or is the data folder full?"
        raise InputError(f"{name} cannot be read: {cause}. {check}") from None

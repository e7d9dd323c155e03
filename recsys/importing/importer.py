"""The steps of an import: read, check, set bad rows aside, merge."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa

from recsys.config import Config
from recsys.errors import InputError, RecsysError
from recsys.importing import rejects, shapes
from recsys.importing.columns import check_choices
from recsys.importing.formats import read_file
from recsys.importing.merging import apply, merge
from recsys.importing.options import ImportOptions
from recsys.importing.source import Workspace, open_workspace
from recsys.importing.staging import Staged, define_macros, stage
from recsys.importing.summary import ImportSummary
from recsys.importing.typed_tables import read_frame
from recsys.importing.unpacking import unpack
from recsys.warehouse.database import Connection

if TYPE_CHECKING:
    from recsys.importing.databases import Database, Query

log = logging.getLogger(__name__)
_DEFAULTS = ImportOptions()


def import_files(
    config: Config,
    table: str,
    paths: str | Path | Iterable[str | Path],
    options: ImportOptions = _DEFAULTS,
) -> ImportSummary:
    """Import files of any supported format, all or nothing. `-` is standard input."""
    listed = [paths] if isinstance(paths, str | Path) else list(paths)
    if not listed:
        raise InputError("There are no files to import. Name at least one.")
    return _import(config, table, options, lambda work: _stage_files(work, listed))


def import_frame(
    config: Config, table: str, frame: Any, options: ImportOptions = _DEFAULTS
) -> ImportSummary:
    """Import a pandas DataFrame, or an Arrow table or stream."""

    def stage_frame(work: Workspace) -> list[Staged]:
        with _reading("The table"):
            return [stage(work, read_frame(work, frame))]

    return _import(config, table, options, stage_frame)


def import_query(
    config: Config,
    table: str,
    url_or_engine: "Database",
    query: "Query",
    options: ImportOptions = _DEFAULTS,
) -> ImportSummary:
    """Import the rows of an SQL text or an SQLAlchemy statement, fetched in batches."""
    from recsys.importing.databases import read_query

    def stage_query(work: Workspace) -> list[Staged]:
        with _reading("The query"):
            return [stage(work, read_query(work, url_or_engine, query))]

    return _import(config, table, options, stage_query)


@dataclass
class StagedImport:
    """Rows that are read, checked and typed, and wait in a private folder."""

    inputs: list[Staged]
    options: ImportOptions
    summary: ImportSummary

    def apply(self, warehouse: Connection) -> ImportSummary:
        """Merge the rows into the warehouse, inside the caller's transaction."""
        apply(warehouse, self.inputs, self.options, self.summary)
        return self.summary


@contextmanager
def stage_files(
    config: Config, table: str, paths: Iterable[str | Path], options: ImportOptions = _DEFAULTS
) -> Iterator[StagedImport]:
    with _workspace(shapes.shape_of(table), options, config.settings.compute.threads) as work:
        yield _checked(work, _stage_files(work, paths))


@contextmanager
def stage_query(
    config: Config,
    table: str,
    database: "Database",
    query: "Query",
    options: ImportOptions = _DEFAULTS,
) -> Iterator[StagedImport]:
    from recsys.importing.databases import read_query

    with _workspace(shapes.shape_of(table), options, config.settings.compute.threads) as work:
        with _reading("The query"):
            inputs = [stage(work, read_query(work, database, query))]
        yield _checked(work, inputs)


@contextmanager
def stage_frame(
    config: Config, table: str, frame: Any, options: ImportOptions = _DEFAULTS
) -> Iterator[StagedImport]:
    with _workspace(shapes.shape_of(table), options, config.settings.compute.threads) as work:
        with _reading("The table"):
            inputs = [stage(work, read_frame(work, frame))]
        yield _checked(work, inputs)


def _checked(work: Workspace, inputs: list[Staged]) -> StagedImport:
    summary = _count(work, inputs)
    if summary.rejected:
        raise rejects.refusal(work, inputs, "Nothing was changed.")
    work.db.close()
    return StagedImport(inputs, work.options, summary)


def read_pairs(path: str | Path, options: ImportOptions = _DEFAULTS) -> pa.Table:
    """The `user_id` and `artist_id` of every row of a file, in order, repeats too."""
    with _workspace(shapes.PAIRS, options) as work:
        inputs = _stage_files(work, [path])
        if any(staged.rejected for staged in inputs):
            raise rejects.refusal(work, inputs, "Every row needs a user and an artist.")
        parts = [
            work.db.sql(
                f"SELECT user_id, artist_id FROM {staged.rows} WHERE verdict IS NULL"
            ).to_arrow_table()
            for staged in inputs
        ]
    schema = pa.schema({"user_id": pa.string(), "artist_id": pa.string()})
    return pa.concat_tables([schema.empty_table(), *(part.cast(schema) for part in parts)])


def _import(
    config: Config,
    table: str,
    options: ImportOptions,
    stage_inputs: Callable[[Workspace], list[Staged]],
) -> ImportSummary:
    with _workspace(shapes.shape_of(table), options, config.settings.compute.threads) as work:
        inputs = stage_inputs(work)
        summary = _count(work, inputs)
        if options.mode == "replace" and (not inputs or summary.table != work.shape.table):
            raise InputError(
                f"This input has no rows for {work.shape.table}, so it cannot replace that table. "
                "Single plays replace `plays`. Nothing was changed."
            )
        if summary.rejected and not options.skip_bad_rows:
            remedy = "Nothing was changed. Fix them, or load the rest with --skip-bad-rows."
            raise rejects.refusal(work, inputs, remedy)
        if summary.rejected and not options.dry_run:
            summary.rejects_file = rejects.rejects_path(work, config.data_dir)
            rejects.write_rejects(work, inputs, summary.rejects_file)
        work.db.close()  # frees its memory for the warehouse
        try:
            merge(config, work, inputs, summary)
        except InputError:
            if summary.rejects_file:
                summary.rejects_file.unlink()
            raise
        except (duckdb.IOException, duckdb.TransactionException) as error:
            raise RecsysError(
                f"Cannot write the import: {error}. Nothing was changed. Check the free space in "
                f"{config.data_dir} and {work.folder.parent}."
            ) from None
        for note in summary.notes:
            log.info("%s", note)
        return summary


def _count(work: Workspace, inputs: list[Staged]) -> ImportSummary:
    tables = sorted({staged.source.layout.shape.table for staged in inputs}) or [work.shape.table]
    summary = ImportSummary(" and ".join(tables), work.options.dry_run, notes=work.notes)
    for staged in inputs:
        summary.read += staged.valid + staged.left_out.total() + staged.rejected
        summary.left_out += staged.left_out
        summary.rejected += staged.rejected
    return summary


def _stage_files(work: Workspace, paths: Iterable[str | Path]) -> list[Staged]:
    inputs = []
    for path in paths:
        for file in unpack(work, path):
            with _reading(file.name):
                if source := read_file(work, file):
                    inputs.append(stage(work, source))
    return inputs


@contextmanager
def _workspace(
    shape: shapes.Shape, options: ImportOptions, threads: int = 0
) -> Iterator[Workspace]:
    with open_workspace(shape, options, threads) as work:
        check_choices(work)
        define_macros(work.db)
        yield work


@contextmanager
def _reading(name: str) -> Iterator[None]:
    """Say which input a failure is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    except (duckdb.Error, pa.ArrowException, UnicodeError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"{name} cannot be read: {cause}. Check that it is whole, and that the temporary "
            "folder (TMPDIR) has room."
        ) from None

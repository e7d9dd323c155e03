"""Reads one source into the importer's private files. The warehouse stays free meanwhile."""

import logging
import os
import shutil
from contextlib import ExitStack
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from recsys.config import Config
from recsys.config.connections import Source
from recsys.errors import ConfigError, InputError
from recsys.importing.importer import stage_files, staging
from recsys.importing.merging import StagedImport
from recsys.importing.options import ImportOptions
from recsys.importing.readers import read_file
from recsys.sources.bad_rows import refuse_too_many
from recsys.sources.durations import SteadyUnit
from recsys.sources.files import FilePlan, LoadedFile, plan_files
from recsys.sources.kinds import added_column, table_of
from recsys.sources.progress import Definition, History, Progress
from recsys.sources.queries import QueryReader
from recsys.sources.ranges import RangeComparison
from recsys.warehouse.remote import locate
from recsys.warehouse.scratch import scratch_folder

log = logging.getLogger(__name__)

_NOT_FOR_SOURCES = {"mode", "again", "dry_run", "skip_bad_rows", "rejects"}


@dataclass
class Delivery:
    """The rows that were read from a source, and the progress that storing them will make."""

    progress: Progress
    parts: list[tuple[StagedImport, str]] = field(default_factory=list)
    """Staged rows, each with an SQL test for those that are wanted, or ""."""
    is_whole: bool = False
    """Whether these are all the rows that the source has."""
    comparison: RangeComparison | None = None
    """For a query that was read in part: which ranges were not."""


def pull(config: Config, name: str, history: History, restart: bool, held: ExitStack) -> Delivery:
    """`held` keeps the private files. `restart` reads everything."""
    source, before = config.settings.sources[name], history.progress
    if restart:
        before = Progress()
    elif history.retired:  # its files are known by their content, whatever it was called
        before = Progress(files=[file for old in history.retired.values() for file in old.files])
    selection = before.definition and before.definition.selection_digest
    unit = before.duration_column if selection == Definition.of(source).selection_digest else None
    if source.files:
        delivery = _pull_files(config, source, before, unit, held)
    else:
        delivery = _pull_query(config, source, before, unit, held)
    for staged, _ in delivery.parts:
        known = delivery.comparison.known_bad_rows if delivery.comparison else 0
        refuse_too_many(staged.summary.rejected - known, staged.summary.read, staged.bad_rows)
        if staged.bad_rows:
            log.warning("The source %s has %s\nThey are set aside.", name, staged.bad_rows)
    return delivery


def _options(source: Source) -> ImportOptions:
    allowed = {option.name for option in fields(ImportOptions)} - _NOT_FOR_SOURCES
    if unknown := sorted(set(source.options) - allowed):
        raise ConfigError(
            f"there is no option {unknown[0]}. Choose from {', '.join(sorted(allowed))}."
        )
    if source.mode == "add":
        return ImportOptions(mode="add", **source.options)
    # The counts of a whole query, or of rows with a key, can only be totals. `replace` is an
    # upsert to the importer: the ledger tells which rows to remove.
    has_totals = source.mode or source.key or (source.query and not source.since_column)
    return ImportOptions(mode="upsert" if has_totals else None, **source.options)


def _pull_query(
    config: Config, source: Source, before: Progress, unit: str | None, held: ExitStack
) -> Delivery:
    read = QueryReader(source, _url(config, source), before, unit)
    table = table_of(source).name
    staged = held.enter_context(staging(config, table, _options(source), read, True))
    parts = [(staged, "")] if staged.inputs else []
    return Delivery(read.progress, parts, not read.comparison, read.comparison)


def _url(config: Config, source: Source) -> sa.URL:
    if not source.database:
        raise ConfigError("it has no url, and RECSYS_IMPORT_URL is not set.")
    url = locate(source.database, config.path.parent)
    is_file = url.get_backend_name() == "sqlite" and "uri" not in url.query
    if is_file and not Path(url.database or "").is_file():  # connecting would create it
        raise InputError(f"there is no file {url.database}.")
    return url


def _pull_files(
    config: Config, source: Source, before: Progress, unit: str | None, held: ExitStack
) -> Delivery:
    def stage(paths: list[Path]) -> StagedImport:
        read = partial(stage_files, paths, reader=reader)
        return held.enter_context(staging(config, table.name, options, read, True))

    table, options, reader = table_of(source), _options(source), SteadyUnit(read_file, unit)
    definition, replaces = Definition.of(source), source.mode == "replace"
    reloads = replaces and before.definition != definition
    plan = plan_files(
        config.path.parent,
        source.files,
        [] if reloads else before.files,
        adds=bool(added_column(source, table)),
        replaces=replaces,
    )
    if reloads and not plan.whole:  # its files are missing, or still being written
        return Delivery(before)
    parts = [(stage(plan.whole), "")] if plan.whole else []
    for path, size in plan.grown.items():
        with scratch_folder(config) as folder:
            start = stage([_copy_start(path, size, folder)])
        rows = start.inputs[0].rows if start.inputs else "(SELECT -1 AS file_row_number)"
        last = f"SELECT coalesce(max(file_row_number), -1) FROM {rows}"
        parts.append((stage([path]), f"row_order > ({last})"))
    plan.check_unchanged()
    files = _with_bad_rows(plan, before.files, [staged for staged, _ in parts])
    bad_rows = sum({file.digest: file.bad_rows for file in files if _exists(file, plan)}.values())
    progress = Progress(definition, None, reader.column, None, bad_rows, files=files)
    return Delivery(progress, parts, is_whole=replaces)


def _with_bad_rows(
    plan: FilePlan, known: list[LoadedFile], parts: list[StagedImport]
) -> list[LoadedFile]:
    """What will have been loaded, with the number of bad rows in each file."""
    counts = {file.digest: file.bad_rows for file in known}
    inputs = [staged for part in parts for staged in part.inputs if staged.rejected]
    for path in {*plan.whole, *plan.grown} & plan.found.keys():
        # A file in an archive is named by the archive's path and its own.
        own = [s for s in inputs if f"{s.source.name}/".startswith(f"{path}/")]
        counts[plan.found[path].digest] = sum(staged.rejected for staged in own)
    return sorted(file._replace(bad_rows=counts.get(file.digest, 0)) for file in plan.loaded)


def _exists(file: LoadedFile, plan: FilePlan) -> bool:
    return not file.bad_rows or (file.size, file.changed_ns) in plan.stamps.values()


def _copy_start(path: Path, size: int, folder: Path) -> Path:
    copy = Path(shutil.copyfile(path, folder / path.name))
    os.truncate(copy, size)
    return copy

"""Reads one source into the importer's private files. The warehouse stays free meanwhile."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field, fields
from functools import partial
from pathlib import Path

import sqlalchemy as sa

from recsys.config import Config
from recsys.config.connections import Source
from recsys.errors import ConfigError, InputError
from recsys.importing.importer import stage_files, stage_query
from recsys.importing.merging import StagedImport
from recsys.importing.options import ImportOptions
from recsys.importing.summary import ImportSummary
from recsys.sources import ledger
from recsys.sources.files import LoadedFile, plan_files
from recsys.sources.position import GrowingQuery, Mark
from recsys.sources.progress import Progress, adds_counts
from recsys.warehouse.database import Connection
from recsys.warehouse.remote import connect_to, locate
from recsys.warehouse.scratch import scratch_folder

Step = Callable[[Connection], ImportSummary]

_NOT_FOR_SOURCES = {"mode", "again", "dry_run", "skip_bad_rows", "rejects"}
_POSTGRES_SESSION = """
    SET TRANSACTION READ ONLY; SET LOCAL TimeZone = 'UTC'; SET LOCAL DateStyle = 'ISO';
    SET LOCAL extra_float_digits = 3
"""


@dataclass
class Pulled:
    """What to do to the warehouse, and the progress that this will make."""

    steps: list[Step] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    files: list[LoadedFile] = field(default_factory=list)


def pull(config: Config, name: str, progress: Progress, staging: ExitStack) -> Pulled:
    """`staging` holds the private files."""
    source = config.settings.sources[name]
    if source.files:
        return _pull_files(config, source, progress, staging)
    return _pull_query(config, name, source, progress, staging)


def _options(source: Source) -> ImportOptions:
    allowed = {option.name for option in fields(ImportOptions)} - _NOT_FOR_SOURCES
    if unknown := sorted(set(source.options) - allowed):
        raise ConfigError(
            f"there is no option {unknown[0]}. Choose from {', '.join(sorted(allowed))}."
        )
    is_whole_query = source.query and not source.since_column  # its counts can only be totals
    mode = source.mode or ("upsert" if is_whole_query else None)
    return ImportOptions(mode=mode, **source.options)


def _pull_query(
    config: Config, name: str, source: Source, progress: Progress, staging: ExitStack
) -> Pulled:
    options = _options(source)
    adds_up = source.table == "plays" or adds_counts(source)
    carry = ledger.CARRIED if adds_up and source.since_column else None
    sql, marks = source.query, list[Mark]()
    with connect_to(_url(config, source)) as connection:
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql(_POSTGRES_SESSION)
        if source.since_column:
            query = GrowingQuery(connection, source.query, source.since_column)
            start, marks = query.advance(progress.marks)
            # Of two ratings or names the later wins. The order of counts and plays is immaterial.
            sql = query.select(start, carry, ordered=source.table not in ("listens", "plays"))
        staged = staging.enter_context(
            stage_query(config, source.table, connection, sql, options, carry=carry)
        )
    if carry:
        return Pulled([partial(ledger.apply_once, name=name, staged=staged)], marks)
    return Pulled([partial(staged.apply, copies="most")], marks)


def _url(config: Config, source: Source) -> sa.URL:
    if not source.database:
        raise ConfigError("it has no url, and RECSYS_IMPORT_URL is not set.")
    url = locate(source.database, config.path.parent)
    is_file = url.get_backend_name() == "sqlite" and "uri" not in url.query
    if is_file and not Path(url.database or "").is_file():  # connecting would create it
        raise InputError(f"there is no file {url.database}.")
    return url


def _pull_files(config: Config, source: Source, progress: Progress, staging: ExitStack) -> Pulled:
    def stage(paths: list[Path]) -> StagedImport:
        return staging.enter_context(stage_files(config, source.table, paths, options))

    options = _options(source)
    plan = plan_files(
        config.path.parent,
        source.files,
        progress.files,
        adds=adds_counts(source),
        replaces=source.mode == "replace",
    )
    steps: list[Step] = [stage(plan.whole).apply] if plan.whole else []
    for path, size in plan.grown.items():
        with scratch_folder(config) as folder:
            before = stage([_copy_start(path, size, folder)])
        appended = f"position > (SELECT coalesce(max(position), -1) FROM ({before.rows}))"
        steps.append(partial(stage([path]).apply, where=appended))
    plan.check_unchanged()
    return Pulled(steps, files=plan.loaded)


def _copy_start(path: Path, size: int, folder: Path) -> Path:
    copy = Path(shutil.copyfile(path, folder / path.name))
    os.truncate(copy, size)
    return copy

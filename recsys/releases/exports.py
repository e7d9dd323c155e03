"""Writes the live release's tables as Parquet or CSV files, and keeps the exports up to date."""

import json
import logging
import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from recsys.config import Config
from recsys.errors import RecsysError
from recsys.releases.release_file import reading_live, table_names
from recsys.releases.sinks import EXPORTS, PUBLISHED, receipt_of
from recsys.releases.tables import UNVERSIONED_TABLES
from recsys.warehouse.files import replacing, write_state
from recsys.warehouse.permissions import share_results
from recsys.warehouse.table_files import CsvText, write_table

log = logging.getLogger(__name__)
Format = Literal["parquet", "csv"]
FORMATS: tuple[Format, ...] = "parquet", "csv"


def export_tables(
    config: Config,
    tables: Sequence[str] = (),
    folder: str | Path | None = None,
    format: Format | None = None,
    csv_text: CsvText | None = None,
) -> list[Path]:
    """Every file is written before any is renamed into place, and `release` is renamed last."""
    settings = config.settings.export
    if re.match(r"[a-zA-Z][\w+.-]+:/", str(folder or settings.directory)):
        raise RecsysError(
            "Exports go to a local folder, not to a URL. To fill a database, set publish.url."
        )
    folder, format = Path(folder) if folder else config.exports, format or settings.format
    withheld = receipt_of(config, PUBLISHED).withheld
    with reading_live(config) as db, ExitStack() as renames:
        names = table_names(db)
        if unknown := sorted(set(tables) - set(names)):
            raise RecsysError(f"There is no table {unknown[0]}. Choose from {', '.join(names)}.")
        for missing in [path for path in (*reversed(folder.parents), folder) if not path.exists()]:
            missing.mkdir(exist_ok=True)
            share_results(config, missing)
        paths = [folder / f"{name}.{format}" for name in names if name in tables or not tables]
        for path in reversed(paths):
            draft = renames.enter_context(replacing(path))
            write_table(db, f"FROM {path.stem}", draft, format, csv_text or settings.csv_text)
            share_results(config, draft)
        if receipt_of(config, PUBLISHED).withheld != withheld:
            raise RecsysError("A block or an erasure came during the export. Export again.")
    if folder.resolve() == config.exports.resolve():
        with suppress(PermissionError):  # an account that may only read the project
            _note_sizes(config, paths)
    return paths


def exported_files(config: Config) -> list[Path]:
    """The files in the exports folder that are named after a table."""
    names = {*UNVERSIONED_TABLES, "artists", "release", *(Path(n).stem for n in _sizes(config))}
    paths = [path for format in FORMATS for path in config.exports.glob(f"*.{format}")]
    if any(path.stem not in names for path in paths):
        with suppress(RecsysError), reading_live(config) as db:
            names |= set(table_names(db))
    return [path for path in paths if path.stem in names]


@dataclass(frozen=True)
class Exports:
    """The exports folder, as a sink."""

    config: Config
    name = EXPORTS

    def sync(self) -> None:
        """Rewrite the files that are there, and with `export.after_run` write all."""
        config, settings = self.config, self.config.settings.export
        with reading_live(config) as db:
            names = table_names(db)
        must_change = receipt_of(config, EXPORTS).withheld != receipt_of(config, PUBLISHED).withheld
        # The automatic export goes last, so that its failure leaves no other undone.
        for format in sorted(FORMATS, key=lambda format: format == settings.format):
            there = [path for path in exported_files(config) if path.suffix == f".{format}"]
            _remove([path for path in there if path.stem not in names])
            automatic = settings.after_run and format == settings.format
            tables = names if automatic else [path.stem for path in there if path.stem in names]
            try:
                if tables:
                    export_tables(config, tables, format=format)
            except Exception as error:
                if must_change:
                    _remove(there)
                    log.warning("Removed the %s exports, which could not be rewritten.", format)
                if automatic or not (must_change and isinstance(error, RecsysError)):
                    raise
        _note_sizes(config, [])

    def remove(self) -> None:
        _remove(exported_files(self.config))

    def damaged_files(self) -> list[Path]:
        """The truncated files; missing ones too, if every run exports to the default folder."""
        settings = self.config.settings.export
        complete = settings.after_run and not settings.directory
        return [
            path
            for name, size in _sizes(self.config).items()
            for path in [self.config.exports / name]
            if (path.stat().st_size < size if path.exists() else complete)
        ]


def _remove(paths: list[Path]) -> None:
    for path in paths:
        path.resolve().unlink(missing_ok=True)


def _sizes(config: Config) -> dict[str, int]:
    """The size with which each file of the exports folder was written."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        noted = json.loads((config.state / "exports.json").read_text(encoding="utf-8"))
        return dict(noted[config.settings.export.directory])
    return {}


def _note_sizes(config: Config, written: list[Path]) -> None:
    sizes = {name: n for name, n in _sizes(config).items() if (config.exports / name).exists()}
    sizes |= {path.name: path.stat().st_size for path in written}
    noted = {config.settings.export.directory: sizes}
    write_state(config, config.state / "exports.json", json.dumps(noted))

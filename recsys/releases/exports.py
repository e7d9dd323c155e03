"""Writes the live release's tables as Parquet or CSV files."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

from recsys.config import Config
from recsys.errors import RecsysError
from recsys.releases.release_file import reading_live, table_names
from recsys.warehouse.files import TEMPORARY, replacing, share_results
from recsys.warehouse.table_files import CsvText, write_table

log = logging.getLogger(__name__)
Format = Literal["parquet", "csv"]


def export_tables(
    config: Config,
    tables: Sequence[str] = (),
    folder: Path | None = None,
    format: Format | None = None,
    csv_text: CsvText | None = None,
) -> list[Path]:
    """Every file is written before any is renamed into place, and `release` is renamed last."""
    settings = config.settings.export
    folder, format = folder or config.exports, format or settings.format
    with reading_live(config) as db, ExitStack() as renames:
        names = table_names(db)
        if unknown := sorted(set(tables) - set(names)):
            raise RecsysError(f"There is no table {unknown[0]}. Choose from {', '.join(names)}.")
        paths = [folder / f"{name}.{format}" for name in names if name in tables or not tables]
        for path in reversed(paths):
            draft = renames.enter_context(replacing(path))
            write_table(db, f"FROM {path.stem}", draft, format, csv_text or settings.csv_text)
            share_results(config, draft)
    return paths


def rewrite_exports(config: Config) -> None:
    """Bring the files in the exports folder in line with the live release."""
    for unfinished in config.exports.glob(f"{TEMPORARY}*"):
        shutil.rmtree(unfinished, ignore_errors=True)
    with reading_live(config) as db:
        names = table_names(db)
    formats: tuple[Format, ...] = "parquet", "csv"
    for format in formats:
        paths = [config.exports / f"{name}.{format}" for name in names]
        if stale := [path for path in paths if path.exists()]:
            try:
                export_tables(config, [path.stem for path in stale], format=format)
            except RecsysError as error:
                log.warning(
                    "Removed the %s exports, which could not be rewritten: %s", format, error
                )
                for path in stale:
                    path.unlink()

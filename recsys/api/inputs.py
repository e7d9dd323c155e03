"""The methods of `Recommender` that load data."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys import importing
from recsys.api.project import Project
from recsys.importing import ImportOptions, ImportSummary

if TYPE_CHECKING:
    pass


class Inputs(Project):
    def import_files(
        self, table: str, paths: str | Path | Iterable[str | Path], **options: Any
    ) -> ImportSummary:
        """`options` are the fields of `ImportOptions`, such as `mode="replace"`."""
        return importing.import_files(self._ready(), table, paths, ImportOptions(**options))

    def import_frame(self, table: str, frame: Any, **options: Any) -> ImportSummary:
        """Import a pandas DataFrame or an Arrow table."""
        return importing.import_frame(self._ready(), table, frame, ImportOptions(**options))

    def import_query(self, table: str, database: Any, query: Any, **options: Any) -> ImportSummary:
        """Import from an SQLAlchemy URL or engine, by SQL text or a statement."""
        return importing.import_query(
            self._ready(), table, database, query, ImportOptions(**options)
        )

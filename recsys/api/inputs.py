"""The methods of `Recommender` that load data."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys.api.project import Project
from recsys.releases.publisher import catch_up

if TYPE_CHECKING:
    from recsys.importing import ImportSummary


class InputMethods(Project):
    def import_files(
        self, table: str, paths: str | Path | Iterable[str | Path], **options: Any
    ) -> "ImportSummary":
        """`options` are the fields of `ImportOptions`, such as `mode="replace"`."""
        from recsys.importing import ImportOptions, import_files

        return self._obeyed(import_files(self._ready(), table, paths, ImportOptions(**options)))

    def import_frame(self, table: str, frame: Any, **options: Any) -> "ImportSummary":
        """Import a pandas DataFrame or an Arrow table."""
        from recsys.importing import ImportOptions, import_frame

        return self._obeyed(import_frame(self._ready(), table, frame, ImportOptions(**options)))

    def import_query(
        self, table: str, database: Any, query: Any, **options: Any
    ) -> "ImportSummary":
        """Import from an SQLAlchemy URL, engine or connection, by SQL text or a statement."""
        from recsys.importing import ImportOptions, import_query

        chosen = ImportOptions(**options)
        return self._obeyed(import_query(self._ready(), table, database, query, chosen))

    def _obeyed(self, summary: "ImportSummary") -> "ImportSummary":
        """Imported rules reach the published results at once, as those of `block` do."""
        if summary.changed_rules and not summary.dry_run:
            catch_up(self.config)
        return summary

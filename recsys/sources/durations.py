"""Keeps one unit for a source's durations.

The importer infers the unit of a column such as `duration` from its values. A fetch may bring only
a few skips, whose milliseconds would pass for seconds, so the first unit found is kept.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from recsys.importing.tables import TIME_PLAYED, TRACK_LENGTH, plain
from recsys.importing.workspace import RawTable, Workspace

_COLUMNS = "ms_played", "seconds_played"
_NEVER_INFERRED = "minutes_played"


@dataclass
class SteadyUnit:
    """Wraps one of the importer's readers."""

    reader: Callable[..., RawTable | None]
    column: str | None
    """The one of `_COLUMNS` that durations are read as, once that is known."""

    def __call__(self, work: Workspace, *arguments: Any) -> RawTable | None:
        def read_with(columns: dict[str, str]) -> RawTable | None:
            options = replace(work.options, columns={**work.options.columns, **columns})
            return self.reader(replace(work, options=options), *arguments)

        source = self.reader(work, *arguments)
        if not source or source.layout.export or not source.layout.table.has(_COLUMNS[0]):
            return source
        cells, found = source.layout.cells, _column_in(source)
        self.column = self.column or found
        is_chosen = work.options.columns.keys() & {*_COLUMNS, _NEVER_INFERRED}
        if not self.column or found == self.column or is_chosen:
            return source
        if not found:  # too short to be plays in any unit, so the column was ignored
            ignored = {plain(heading): heading for heading in source.layout.ignored}
            headings = [ignored[name] for name in (*TIME_PLAYED, *TRACK_LENGTH) if name in ignored]
            return read_with({self.column: headings[0]}) if headings else source
        # Naming any column of durations stops the inference, and leaves headings that have a unit.
        if _column_in(read_with({_NEVER_INFERRED: ""})) != found:
            cells[self.column] = cells.pop(found)
        return source


def _column_in(source: RawTable | None) -> str | None:
    return next((name for name in _COLUMNS if source and name in source.layout.cells), None)

"""What the rows of a source mean, as follows from its table's declaration and its settings."""

from typing import Literal

from recsys.config.connections import FORGET, Source
from recsys.importing import tables
from recsys.importing.tables import Table

Kind = Literal["event", "state", "rule"]


def kind_of(table: Table) -> Kind:
    """The declared kind. A state without values, such as a friendship, holds or not, as a rule."""
    return "rule" if table.kind == "state" and not table.values else table.kind


def time_keys(table: Table) -> list[str]:
    return [c.name for c in table.columns if c.kind == "time" and c.name in table.keys]


def table_of(source: Source) -> Table:
    """The declaration by which the source's rows are read."""
    return tables.USERS if source.table == FORGET else tables.table_named(source.table)


def added_column(source: Source, table: Table) -> str | None:
    """The column that the source's rows add to, if they are increments."""
    counts = (c.name for c in table.columns if c.kind == "count" and c.name in table.values)
    return next(counts, None) if source.mode == "add" else None


def removes_rows(source: Source) -> bool:
    """Whether a row leaves the warehouse when the source no longer has it."""
    if source.mode or source.files or source.since_column:
        return source.mode == "replace"
    return kind_of(table_of(source)) == "rule"

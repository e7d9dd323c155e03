"""The input tables, each declared once, and the lists of them that the rest of recsys works from.

This is plain data. Look-ups import it, so it must not import NumPy, pandas or SQLAlchemy.
"""

from recsys.data.inputs.declaration import Column, Fingerprint, Merge, Table
from recsys.data.inputs.steering import OUTSIDE_LISTS, PROMOTIONS
from recsys.data.inputs.tables import ALIASES, INPUTS

__all__ = ["INPUTS", "Column", "Fingerprint", "Merge", "Table"]

WITHHELD = "withheld"
"""The one fingerprint that is of no table: of the placeholders, and the debuts still to come."""


def importable_tables() -> dict[str, Table]:
    """By each name that `import` and `[sources]` take."""
    tables = [table for table in INPUTS.values() if table.is_importable]
    return {name: table for table in tables for name in (table.name, table.short_name) if name}


def rule_tables() -> list[Table]:
    return [table for table in INPUTS.values() if table.kind == "rule"]


def excluding_tables() -> list[Table]:
    """The rules that can take rows out of a published release."""
    return [table for table in rule_tables() if table not in (PROMOTIONS, OUTSIDE_LISTS)]


def data_tables() -> list[Table]:
    """The events and states. An id that one of them mentions is a user or an artist."""
    return [table for table in INPUTS.values() if table.kind != "rule"]


def further_tables() -> list[Table]:
    """Those that are pulled into `Dataset.matrices` and `Dataset.tables`."""
    return [table for table in INPUTS.values() if not table.parts]


def watched_tables() -> list[Table]:
    """Those whose loss of rows makes the gate hold a run."""
    return [table for table in data_tables() if not table.may_shrink]


def learned_from() -> list[str]:
    """The names of the tables that the models learn from."""
    return [table.name for table in INPUTS.values() if table.is_activity]


def ids_query(kind: str, tables: list[Table] | None = None) -> str:
    """SQL for the `user` or `artist` ids, with repeats, in `tables` or in every event and state."""
    return " UNION ALL ".join(
        f"SELECT {column.name} FROM {table.name}"
        + f" WHERE {column.name} IS NOT NULL" * column.is_nullable
        for table in (data_tables() if tables is None else tables)
        for column in table.id_columns(kind)
    )


def fingerprints_of(part: str) -> list[str]:
    """The fingerprints that cover a part of a `Dataset`, or else the table of that name."""
    if part == WITHHELD:
        return [WITHHELD]
    parts = {"listens", "ratings"} if part == "cfbis_input" else {part}
    declared = [(table, each) for table in INPUTS.values() for each in table.fingerprints]
    found = [(table, each) for table, each in declared if parts & set(each.parts)]
    found = found or [(table, each) for table, each in declared if table.name == part]
    if not found:
        raise ValueError(f"{part!r} is neither a part of a dataset nor an input table.")
    names = [each.name for _, each in found]
    if ALIASES.name not in names and any(table.id_columns("artist") for table, _ in found):
        names.append(ALIASES.name)  # merging two artists changes what is pulled
    return names


def rule_fingerprints() -> set[str]:
    """Those that decide what may be shown. Aliases are not among them: they change the data."""
    tables = [table for table in rule_tables() if table is not ALIASES]
    names = {each.name for table in tables for each in table.fingerprints}
    return {WITHHELD, *names, *fingerprints_of("blocked_artists")} - {ALIASES.name}


def catalogue_fingerprints() -> set[str]:
    """Those that cover what the reference tables of a release are made from."""
    tables = [table for table in INPUTS.values() if table.in_catalogue]
    return {WITHHELD, *(each.name for table in tables for each in table.fingerprints)}

"""Checks and types a source's rows, into a private Parquet file with a verdict on each."""

from collections import Counter
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from recsys.bundled_files import named_sql
from recsys.errors import InputError
from recsys.importing import limits, shapes
from recsys.importing.source import BadRow, Source, Workspace
from recsys.warehouse.database import Connection, literal, run_named, scalar

ROLES = ("user_id", "artist_id", "friend_id", "artist_name", "name", "value", "moment")

_LEFT_OUT = "left out: "
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", " %H:%M:%S %z")
_DATES = {
    "day_first": ("%d %m %y", "%d %m %Y"),
    "month_first": ("%m %d %y", "%m %d %Y"),
    "unmistakable": (
        *("%d %b %y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y"),
        *("%a %d %b %Y", "%A %B %d %Y", "%Y %m %d"),
    ),
}


@dataclass(frozen=True)
class Staged:
    source: Source
    path: Path
    valid: int
    left_out: Counter[str]
    unsplit: list[BadRow]
    faulty: int

    @property
    def rows(self) -> str:
        return f"read_parquet({literal(self.path)}, file_row_number = true)"

    @property
    def rejected(self) -> int:
        return self.faulty + len(self.unsplit)

    def bad_rows(self, db: Connection, most: int | None = None) -> list[BadRow]:
        found = run_named(db, "import/bad_rows", [most], rows=self.rows).fetchall()
        numbers = self.source.numbers([position for position, *_ in found]) if found else []
        bad = [BadRow(n, cause, text) for n, (_, cause, text) in zip(numbers, found, strict=True)]
        return sorted(bad + self.unsplit, key=lambda row: row.number)[:most]


def define_macros(db: Connection) -> None:
    for name, dates in _DATES.items():
        formats = [date + clock for date, clock in product(dates, _CLOCKS)]
        db.execute(f"CREATE MACRO {name}_formats() AS {formats}")
    db.execute(named_sql("import/macros"))


def stage(work: Workspace, source: Source) -> Staged:
    """A value that can be read two ways is settled by the others in its column, or refused."""
    path = work.new_file()
    _present(work, source)
    decimal = "point" if source.has_typed_value else work.options.decimal
    _set(work.db, decimal_mark=decimal, date_order=work.options.date_order)
    staged, doubts = _check(work, source, path)
    if doubts:
        settled = {"decimal_mark": _decimal_mark, "date_order": _date_order}
        _set(work.db, **{doubt: settled[doubt](work, source) for doubt in doubts})
        staged, doubts = _check(work, source, path)
    if doubts:
        position, cause = run_named(work.db, "import/first_doubt", rows=staged.rows).fetchall()[0]
        raise InputError(f"{source.unit} {source.numbers([position])[0]}: {cause}")
    if source.layout.ignored:
        work.notes.append(f"{source.name}: ignored {', '.join(source.layout.ignored[:20])}.")
    return staged


def _present(work: Workspace, source: Source) -> None:
    """Show the source to the checks, as the view `cells` with a column for every role."""
    layout, shape = source.layout, source.layout.shape
    cells = ", ".join(f"{layout.cells.get(role, 'NULL')}::VARCHAR AS {role}" for role in ROLES)
    work.db.execute(f"""
        CREATE OR REPLACE VIEW cells AS
        SELECT {cells}, ({source.blank}) AS is_blank, {source.fault}::VARCHAR AS format_fault,
            {layout.left_out}::VARCHAR AS left_out
        FROM ({source.query})""")
    if account := layout.cells.get("account"):
        accounts = scalar(work.db, f"SELECT count(DISTINCT {account}) FROM ({source.query})")
        if accounts > 1:
            raise InputError(f"it holds the plays of {accounts} users. Leave --user out.")
    _set(
        work.db,
        roles=list(layout.cells),
        value_name=getattr(shape.field("value"), "name", None),
        moment_name=getattr(shape.field("moment"), "name", None),
        by_position=layout.by_position,
        is_history=layout.is_history,
        is_hand_made=source.blank != "false",
        longest=limits.FIELD_CHARACTERS,
    )


def _check(work: Workspace, source: Source, path: Path) -> tuple[Staged, list[str]]:
    kept = ", ".join(role for role in ROLES if role in source.layout.cells)
    work.db.execute(named_sql("import/check_rows"))
    work.db.execute(f"""
        COPY (SELECT {kept}, verdict FROM checked) TO {literal(path)}
        (FORMAT parquet, COMPRESSION uncompressed, DICTIONARY_SIZE_LIMIT 0)""")
    verdicts = dict(run_named(work.db, "import/count_verdicts", [str(path)]).fetchall())
    left_out = Counter(
        {v.removeprefix(_LEFT_OUT): n for v, n in verdicts.items() if v.startswith(_LEFT_OUT)}
    )
    doubts = [doubt for doubt in ("decimal_mark", "date_order") if doubt in verdicts]
    valid, faulty = verdicts.get("valid", 0), verdicts.get("bad", 0)
    return Staged(source, path, valid, left_out, source.unsplit(), faulty), doubts


def _decimal_mark(work: Workspace, source: Source) -> str | None:
    point, comma, doubtful_comma, doubtful_point = run_named(
        work.db, "import/decimal_evidence"
    ).fetchall()[0]
    is_count = source.layout.shape is shapes.LISTENS
    if comma:
        return None if point else "comma"
    # Without evidence, only the reading that is usual for the column: 1,234 plays, 1.234 stars.
    if is_count:
        return "point" if point or not doubtful_point else None
    return None if doubtful_comma else "point"


def _date_order(work: Workspace, source: Source) -> str | None:
    day_first, month_first = run_named(work.db, "import/date_evidence").fetchall()[0]
    return None if day_first == month_first else "dmy" if day_first else "mdy"


def _set(db: Connection, **variables: object) -> None:
    for name, value in variables.items():
        db.execute(f"SET VARIABLE {name} = ?", [value])

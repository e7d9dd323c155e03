"""The published tables that are not lists: with them an app resolves ids and applies the rules.

Names and tags are those of the run. The tables of rules are brought up to date with every block.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from recsys.config import Config
from recsys.releases.release_file import reading_live, table_names, tables_of
from recsys.warehouse.database import Connection, run_named, scalar
from recsys.warehouse.rules import RuleRows


class ReferenceTable(NamedTuple):
    keys: tuple[str, ...]
    """Text columns that tell its rows apart."""
    values: tuple[str, ...] = ()
    """The other columns, with their types."""
    rules: str | None = None
    """For a table of rules, the query that gives its rows."""

    @property
    def definition(self) -> str:
        return ", ".join([*(f"{key} VARCHAR" for key in self.keys), *self.values])


REFERENCE_TABLES = {
    "artists": ReferenceTable(("artist_id",), ("name VARCHAR",)),
    "artist_tags": ReferenceTable(("artist_id", "tag"), ("weight FLOAT",)),
    "artist_aliases": ReferenceTable(
        ("alias_id",), ("artist_id VARCHAR",), "FROM rule_aliases ORDER BY alias_id"
    ),
    "alias_names": ReferenceTable(("alias_id",), ("name VARCHAR",), "FROM rule_alias_names"),
    "globally_blocked_artists": ReferenceTable(
        ("artist_id",),
        rules="SELECT artist_id FROM rule_artists WHERE user_id IS NULL "
        "UNION FROM rule_withheld ORDER BY 1",
    ),
    "group_blocked_artists": ReferenceTable(("group_name", "artist_id"), rules="FROM rule_pairs"),
}


@contextmanager
def reading_catalogue(config: Config) -> Iterator[Connection]:
    """The published file, in which a reference table that an old release lacks is empty."""
    with reading_live(config) as db:
        for name in REFERENCE_TABLES.keys() - set(table_names(db)):
            db.execute(f"CREATE TEMP TABLE {name} ({REFERENCE_TABLES[name].definition})")
        yield db


def outdated_tables(db: Connection, rules: RuleRows) -> list[str]:
    """Those that the file lacks, or that disagree with the rules, which must be loaded."""

    def checksum(rows: str) -> int | None:
        found: int | None = scalar(db, f"SELECT sum(hash(hash(*COLUMNS(*)))) FROM {rows}")
        return found

    present = table_names(db)
    with _showing_pairs(db, rules):
        return [
            name
            for name, table in REFERENCE_TABLES.items()
            if name not in present
            or (table.rules and checksum(name) != checksum(f"({table.rules})"))
        ]


def write_tables(db: Connection, rules: RuleRows, names: list[str]) -> None:
    """Create these tables anew, and fill those of rules. The rules must be loaded."""
    with _showing_pairs(db, rules):
        for name in names:
            table = REFERENCE_TABLES[name]
            db.execute(f"CREATE OR REPLACE TABLE {name} ({table.definition})")
            if table.rules:
                db.execute(f"INSERT INTO {name} {table.rules}")


def merge_new_aliases(db: Connection) -> None:
    """Apply the aliases that the release was computed without. Call it before removing rows.

    An artist that has only changed its id, as when an import brings ids for names, keeps its rows.
    """
    if not scalar(db, "SELECT EXISTS (FROM artists a JOIN rule_aliases ON alias_id = a.artist_id)"):
        return
    run_named(db, "release/merge_aliases")
    for table in tables_of(db).values():
        for column in *table.columns_of("artist"), *table.artist_details:
            db.execute(
                f"UPDATE {table.name} t SET {column} = r.artist_id "
                f"FROM renamed r WHERE r.alias_id = t.{column}"
            )


@contextmanager
def _showing_pairs(db: Connection, rules: RuleRows) -> Iterator[None]:
    db.register("rule_pairs", rules.groups.pairs())
    yield
    db.unregister("rule_pairs")

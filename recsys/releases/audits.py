"""Invariants of a release. An audit is a query in `sql/audits/` that returns bad rows."""

from collections.abc import Iterable

from recsys.bundled_files import named_sql
from recsys.releases.reference_tables import REFERENCE_TABLES
from recsys.releases.tables import ResultTable
from recsys.warehouse.database import Connection, run_named, scalar


def blocked_rows(table: ResultTable) -> str:
    """SQL for the `rowid` of each row that a block forbids. It needs `RuleRows` loaded."""
    queries = [_naming_blocked(table, column) for column in table.columns_of("artist")]
    if table.member_kind == "user":
        queries.append(audit_sql("no_blocked_friend", table))
    if "group_name" in table.keys and table.member_kind == "artist":
        queries.append(audit_sql("not_blocked_for_group", table))
    return _union(queries)


def blocked_details(table: ResultTable) -> dict[str, str]:
    """For each detail that names an artist, SQL for the rows where a block forbids that one."""
    return {column: _naming_blocked(table, column) for column in table.artist_details}


def offer_audits(table: ResultTable) -> dict[str, str]:
    """The audits of what may be offered, by name. These return the `rowid` of each bad row."""
    if table.member_kind == "text":
        return {}
    blocked = "no_blocked_friend" if table.member_kind == "user" else "no_blocked_artist"
    audits = {blocked: blocked_rows(table)}
    if table.owner == "user_id":
        audits["nothing_known"] = audit_sql("nothing_known", table)
    return audits


def count_faults(db: Connection, table: ResultTable) -> dict[str, int]:
    """The number of bad rows that each of the table's audits finds."""
    names = ["no_repeats", "finite_scores"] if table.score else ["no_repeats"]
    names += ["no_rank_gaps"] if table.ranked else []
    names += ["not_itself"] if table.owner and table.owner_kind == table.member_kind else []
    audits = offer_audits(table) | {name: audit_sql(name, table) for name in names}
    if not _may_repeat(db, table.name, [*table.list_columns, table.member]):
        del audits["no_repeats"]
    return {"no_repeats": 0} | _counts(db, audits)


def count_reference_faults(db: Connection, name: str) -> dict[str, int]:
    """The same for a reference table."""
    keys, audits = REFERENCE_TABLES[name].keys, {}
    if "artist_id" in db.table(name).columns:
        audits["no_alias"] = named_sql("audits/no_alias").format(table=name)
    if name == "artist_tags":
        audits["well_formed_tags"] = named_sql("audits/well_formed_tags")
    if _may_repeat(db, name, keys):
        repeats = named_sql("audits/no_repeated_keys")
        audits["no_repeats"] = repeats.format(table=name, keys=", ".join(keys))
    return {"no_repeats": 0} | _counts(db, audits)


def _counts(db: Connection, audits: dict[str, str]) -> dict[str, int]:
    return {name: scalar(db, f"SELECT count(*) FROM ({sql})") for name, sql in audits.items()}


def _may_repeat(db: Connection, table: str, keys: Iterable[str]) -> bool:
    """Rows with distinct hashes are distinct, and sorting those is much quicker than grouping."""
    import numpy as np

    hashes = db.sql(f"SELECT hash({', '.join(keys)}) FROM {table}").to_arrow_table()
    ordered = np.concatenate([np.zeros(0, np.uint64), *hashes.column(0).chunks])
    ordered.sort()
    return bool((ordered[1:] == ordered[:-1]).any())


def audit_sql(audit: str, table: ResultTable) -> str:
    return named_sql(f"audits/{audit}").format(**table.names)


def remove_rows(db: Connection, table: ResultTable, queries: Iterable[str]) -> int:
    """Delete the rows whose `rowid` any of the queries returns, and close the gaps in rank."""
    run_named(db, "release/remove_rows", rows=_union(queries), **table.names)
    removed: int = scalar(db, "SELECT count(*) FROM removed")
    if removed and table.ranked:
        run_named(db, "release/close_ranks", **table.names)
    return removed


def clear_blocked_details(db: Connection, table: ResultTable) -> None:
    for column, rows in blocked_details(table).items():
        db.execute(f"UPDATE {table.name} SET {column} = NULL WHERE rowid IN ({rows})")


def _naming_blocked(table: ResultTable, column: str) -> str:
    return named_sql("audits/no_blocked_artist").format(column=column, **table.names)


def _union(queries: Iterable[str]) -> str:
    return " UNION ALL ".join(f"({query})" for query in queries) or "SELECT 0 WHERE false"

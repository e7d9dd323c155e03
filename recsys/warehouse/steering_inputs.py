"""Pulls feedback, impressions, promotions, outside lists and the members of groups.

`Dataset.matrices` and `Dataset.tables` say what each entry means. A table without rows gives none.
It needs the positions that `further_inputs.py` needs, and the views of `in_force.py`.
"""

import logging
from collections.abc import Collection

import pyarrow.compute as pc

from recsys.bundled_files import named_sql
from recsys.data.sparse import Array, Matrix, from_pairs
from recsys.warehouse.database import Connection, literal
from recsys.warehouse.further_inputs import as_columns, as_matrices, check_listed, with_positions
from recsys.warehouse.impressions import pull_impressions

log = logging.getLogger(__name__)

MOST_NAMES = 32
"""The most surfaces, and the most outside lists, that get a matrix without a setting naming them.
Each matrix costs memory for every user, and one wrong column could bring a million names."""

_LISTS_FOR_EVERYONE = """
    SELECT list_name, min(rank) AS rank, position AS artist_id
    FROM outside_lists JOIN artist_positions ON id = artist_id
    WHERE coalesce(user_id, '') = '' GROUP BY list_name, position ORDER BY ALL"""


def pull_steering(
    db: Connection,
    shape: tuple[int, int],
    groups: tuple[Matrix | None, tuple[str, ...]],
    configured: Collection[str],
    strict: bool,
    with_sample: bool,
) -> tuple[dict[str, Matrix], dict[str, dict[str, Array]]]:
    """`configured` has the names of the shelves and outside lists that must not be left out.

    With `strict`, every id of the feedback and the impressions must have a position.
    """
    matrices: dict[str, Matrix] = {}
    tables: dict[str, dict[str, Array]] = {}
    if has_rows(db, "feedback"):
        if strict:
            check_listed(db, "feedback")
        names = ["feedback.state", "feedback.day", "feedback.skips"]
        matrices |= as_matrices(db, named_sql("pull/feedback"), names, shape)
    if has_rows(db, "impressions"):
        surfaces = _names(db, "impressions", "surface", configured)
        shown, tables = pull_impressions(db, shape, surfaces, groups, strict, with_sample)
        matrices |= shown
    if has_rows(db, "promotions"):
        in_force = with_positions(db, "FROM promotions_in_force")
        tables["promotions"] = as_columns(db, f"FROM ({in_force}) ORDER BY ALL")
    if has_rows(db, "outside_lists"):
        for name in _names(db, "outside_lists", "list_name", configured):
            sql = named_sql("pull/outside_list").format(name=literal(name))
            matrices |= as_matrices(db, sql, [f"outside_lists.rank:{name}"], shape)
        tables["outside_lists"] = as_columns(db, _LISTS_FOR_EVERYONE)
    return matrices, tables


def pull_memberships(db: Connection, users: int) -> tuple[Matrix | None, tuple[str, ...]]:
    """Users × groups, and the groups' names in order."""
    sql = "SELECT position, group_name FROM user_groups JOIN user_positions ON id = user_id"
    found = db.sql(f"{sql} WHERE group_name <> ''").to_arrow_table()
    if not len(found):
        return None, ()
    names = found["group_name"].unique().sort()
    groups = pc.index_in(found["group_name"], names).to_numpy()
    members = from_pairs(found["position"].to_numpy(), groups, (users, len(names)))
    return members, tuple(names.to_pylist())


def has_rows(db: Connection, table: str) -> bool:
    return bool(db.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchall())


def _names(db: Connection, table: str, column: str, configured: Collection[str]) -> list[str]:
    """The configured values of the column that occur, and the most frequent of the others."""
    sql = f"""
        SELECT {column}, count(*) OVER () FROM {table} WHERE {column} <> '' GROUP BY {column}
        ORDER BY list_contains($1::VARCHAR[], {column}) DESC, count(*) DESC, {column} LIMIT $2"""
    found = db.execute(sql, [list(configured), MOST_NAMES + len(configured)]).fetchall()
    if found and found[0][1] > len(found):
        log.warning(
            "%s has %s different values of %s. Only those that the settings name and the most "
            "frequent, %s in all, are told apart.",
            *(table, f"{found[0][1]:,}", column, len(found)),
        )
    return sorted(name for name, _ in found)

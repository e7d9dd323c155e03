"""Rows of a result table, as positions. They become ids when a release is written."""

from collections.abc import Mapping
from typing import NamedTuple

from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array


class TextColumn(NamedTuple):
    """A value for each listed entry: a position in `texts`, or else an artist. −1 is null."""

    codes: Array
    texts: list[str] | None = None


class TableRows(NamedTuple):
    table: str
    lists: RankedLists
    """In a table of users' lists, its `rows` are those of the batch that was scored."""
    columns: Mapping[str, TextColumn] = {}
    """The table's further columns."""

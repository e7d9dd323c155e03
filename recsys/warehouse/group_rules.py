"""The rules for groups, with tags and aliases resolved, as one bit for each artist and group."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recsys.bundled_files import named_sql
from recsys.data.sparse import Array
from recsys.warehouse.database import Connection


@dataclass(frozen=True)
class GroupRules:
    names: pa.Array
    """The groups that have rules, in order. A group's number is its place here."""
    members: pa.Table
    """`user_id` and `group_number`."""
    blocked_artists: pa.Table
    """`artist_id`, in order, and `bits`: one for each group, the first in the highest bit."""

    @staticmethod
    def read(db: Connection) -> "GroupRules":
        """Call `resolve_aliases` first."""
        db.execute("""
            CREATE OR REPLACE TEMP TABLE numbered_groups AS
            SELECT group_name, (row_number() OVER (ORDER BY group_name) - 1)::INTEGER group_number
            FROM (SELECT DISTINCT group_name FROM group_blocks)
        """)
        names = db.sql("FROM numbered_groups ORDER BY group_number").to_arrow_table()["group_name"]
        members = (
            "SELECT DISTINCT user_id, group_number FROM user_groups NATURAL JOIN numbered_groups"
        )
        blocked_artists = named_sql("rules/group_blocked_artists").format(
            last_bit=_bytes_for(len(names)) * 8 - 1
        )
        return GroupRules(
            names.combine_chunks(),
            db.sql(members).to_arrow_table(),
            db.sql(blocked_artists).to_arrow_table(),
        )

    def rows_by_group(self) -> Iterator[Array]:
        """For each group in turn, the rows of `blocked_artists` that it is blocked from."""
        width = _bytes_for(len(self.names))
        packed = (
            self.blocked_artists["bits"].combine_chunks().cast(pa.binary(width)).buffers()[1] or b""
        )
        by_byte = (
            np.frombuffer(packed, np.uint8, len(self.blocked_artists) * width)
            .reshape(-1, width)
            .T.copy()
        )
        for group in range(len(self.names)):
            yield np.flatnonzero(by_byte[group // 8] & (128 >> group % 8) != 0).astype(np.int32)

    def pairs(self) -> pa.Table:
        """`group_name` and `artist_id`, in order. Each text is held once."""
        rows = list(self.rows_by_group())
        groups = np.repeat(np.arange(len(rows), dtype=np.int32), [len(each) for each in rows])
        artists = np.concatenate([np.zeros(0, np.int32), *rows])
        ids = self.blocked_artists["artist_id"].combine_chunks()
        return pa.table(
            {
                "group_name": pa.DictionaryArray.from_arrays(groups, self.names, safe=False),
                "artist_id": pa.DictionaryArray.from_arrays(artists, ids, safe=False),
            }
        )


def _bytes_for(groups: int) -> int:
    return groups // 8 + 1

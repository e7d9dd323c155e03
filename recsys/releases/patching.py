"""Makes a file of results from an earlier one, by replacing the lists of some users."""

from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from recsys.config import Config
from recsys.releases.erasure import copy_without
from recsys.releases.release_file import Stamp, writing


@dataclass(frozen=True)
class Patch:
    user_ids: pa.Array
    lists: dict[str, pa.Table]
    """For each table, the rows that take the place of those users' rows."""
    whole: dict[str, pa.Table]
    """Plain tables that are replaced altogether."""

    def apply(self, config: Config, copy: Path, stamp: Stamp, sort: bool) -> None:
        """The new rows go at the ends of the copy's tables, which spares rewriting the rest.

        Every look-up has to read those ends, and the old rows keep their space, until `sort`.
        """
        patched = copy.rename(copy.with_stem("unsorted")) if sort else copy
        with writing(patched, config.settings.compute) as db:
            db.register("patched_users", pa.table({"user_id": self.user_ids}))
            for name, rows in self.lists.items():
                db.execute(f"DELETE FROM {name} WHERE user_id IN (FROM patched_users)")
                db.register("new_rows", rows)
                db.execute(f"INSERT INTO {name} BY NAME FROM new_rows")
            for name, rows in self.whole.items():
                db.register("new_rows", rows)
                db.execute(f"TRUNCATE {name}; INSERT INTO {name} FROM new_rows")
            db.execute("UPDATE release SET run_id = ?, published_at = ?", list(stamp))
        if sort:
            copy_without(config, patched, copy, [], by_user=True)
            patched.unlink()

"""Makes a file of results from an earlier one, by replacing the lists of some users."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pyarrow as pa

from recsys.config import Config
from recsys.releases.erasure import copy_without
from recsys.releases.manifest import Release
from recsys.releases.reference_tables import REFERENCE_TABLES
from recsys.releases.release_file import tables_of, writing
from recsys.warehouse.database import Connection, connect, limit_resources


@contextmanager
def patching(
    config: Config, live: Release, draft: Release, user_ids: pa.Array, catalogue: bool
) -> Iterator[Connection]:
    """An empty database for these users' new rows, which then replace theirs in a copy of `live`.

    With `catalogue`, the reference tables are replaced too. The new rows go at the ends of the
    tables, which spares rewriting the rest. Every look-up has to read those ends, and the old rows
    keep their space, so now and then the manifest asks for the tables to be sorted.
    """
    sort = len(user_ids) > 0 and not (draft.manifest.refresh or {})["appended"]
    copy = draft.results.with_stem("unsorted") if sort else draft.results
    with connect() as db, ThreadPoolExecutor(1) as thread:
        copying = thread.submit(shutil.copyfile, live.results, copy)
        limit_resources(db, config.settings.compute)
        db.execute("ATTACH ':memory:' AS results; USE results")
        yield db
        lists = [table.name for table in tables_of(db).values() if table.owner == "user_id"]
        names = [*lists, *(REFERENCE_TABLES if catalogue else ()), "release"]
        tables = {name: db.table(name).to_arrow_table() for name in names}
    copying.result()
    with writing(copy, config.settings.compute) as db:
        db.register("patched_users", pa.table({"user_id": user_ids}))
        for name, rows in tables.items():
            theirs = "WHERE user_id IN (FROM patched_users)" if name in lists else ""
            db.register("new_rows", rows)
            db.execute(f"DELETE FROM {name} {theirs}; INSERT INTO {name} BY NAME FROM new_rows")
    if sort:
        copy_without(config, copy, draft.results, [], by_user=True)
        copy.unlink()

"""Pulls the impressions, of which there may be hundreds of millions, in one scan.

The rows are dealt into parts by user, and the parts wait in temporary files. Each is then sorted
and aggregated by itself, so memory follows the number of pairs and not of rows. That takes half
the time of DuckDB's joins and GROUP BY.
"""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import pyarrow as pa

from recsys.bundled_files import named_sql
from recsys.data import impressions
from recsys.data.impressions import RECORD, Pairs, Span
from recsys.data.sparse import Array, Matrix, from_counts, with_values
from recsys.warehouse.database import Connection, run_named, scalar
from recsys.warehouse.further_inputs import UnlistedIds

BATCH_ROWS = 1 << 19
PART_ROWS = 1 << 21
MOST_PARTS = 200
"""Each is an open file, and some systems allow a process only 256."""
MOST_THREADS = 4
WORKING_BYTES = 70
"""For each row of a part that is being aggregated."""
SAMPLE_ROWS = 500_000
CACHE_BYTES = 64 << 20
"""What DuckDB may cache of the table for each of its threads. It reads each block once."""


def pull_impressions(
    db: Connection,
    shape: tuple[int, int],
    surfaces: Sequence[str],
    groups: tuple[Matrix | None, tuple[str, ...]],
    strict: bool,
    with_sample: bool,
) -> tuple[dict[str, Matrix], dict[str, dict[str, Array]]]:
    """Their entries of `Dataset.matrices` and `Dataset.tables`.

    `groups` are the memberships and the groups' names. With `strict`, every id needs a position.
    """
    promoted = run_named(db, "pull/promoted_spans").fetchall()
    named = [scalar(db, "SELECT hash(?::VARCHAR)", [name]) for name in surfaces]
    surface_hashes = list(dict.fromkeys([*named, *(row[1] for row in promoted)]))[: 2**15]
    numbers = {key: number for number, key in enumerate(surface_hashes)}
    spans = list(_spans(promoted, numbers, *groups))
    with _small_cache(db), ExitStack() as files:
        parts = _Parts(db, shape[0], surface_hashes, files)
        parts.fill(db, strict)
        sampled = _sampled_users(db, parts.sizes) if with_sample else np.zeros(shape[0], np.bool_)

        def aggregate(part: IO[bytes]) -> tuple[list[Pairs], Array]:
            part.seek(0)
            records = impressions.by_pair(np.frombuffer(part.read(), RECORD))
            part.close()
            on_surface = np.ascontiguousarray(records["surface"])
            days = [
                impressions.last_days(records.compress(on_surface == number))
                for number in range(len(surfaces))
            ]
            if (covered := impressions.are_promoted(records, spans, shape[1])).any():
                records = records.compress(~covered)
            return [impressions.totals(records), *days], records.compress(sampled[records["user"]])

        names = [["count", "position", "day"], *([f"day:{name}"] for name in surfaces)]
        builders, samples = [_Matrices(each, shape) for each in names], []
        threads = min(scalar(db, "SELECT current_setting('threads')"), MOST_THREADS)
        with ThreadPoolExecutor(threads) as pool:
            for found, sample in pool.map(aggregate, parts.files):
                samples.append(sample)
                for builder, pairs in zip(builders, found, strict=True):
                    builder.append(pairs)
    matrices = {name: matrix for each in builders for name, matrix in each.build().items()}
    return matrices, {"impressions": _as_columns(np.concatenate(samples))} if with_sample else {}


@contextmanager
def _small_cache(db: Connection) -> Iterator[None]:
    """Otherwise DuckDB fills its share of the memory with the table, while the matrices grow."""
    [(usual, enough)] = db.execute(f"""
        SELECT parse_formatted_bytes(current_setting('memory_limit')),
            {CACHE_BYTES} * (1 + current_setting('threads')) + sum(memory_usage_bytes)
        FROM duckdb_memory() WHERE tag <> 'BASE_TABLE'""").fetchall()
    db.execute(f"SET memory_limit = '{min(usual, enough):d}B'")
    try:
        yield
    finally:
        db.execute(f"SET memory_limit = '{usual:d}B'")


class _Positions:
    """Finds positions by the hashes of their ids."""

    def __init__(self, hashes: Any, positions: Any) -> None:
        import pandas as pd  # it is slow to import, and Arrow's look-up takes twice as long

        self.hashes = pd.Index(np.asarray(hashes, np.uint64))
        self.positions = np.append(np.asarray(positions, np.int32), np.int32(-1))

    def of(self, hashes: pa.Array) -> Array:
        """−1 for an unknown one."""
        found: Array = self.hashes.get_indexer(hashes.to_numpy())
        return self.positions.take(found)


class _Parts:
    """The records, in a file for each range of users."""

    def __init__(
        self, db: Connection, users: int, surface_hashes: list[int], held: ExitStack
    ) -> None:
        self.users, self.artists = (
            _Positions(*db.sql(f"SELECT hash(id), position FROM {kind}_positions").to_arrow_table())
            for kind in ("user", "artist")
        )
        self.surfaces = _Positions(surface_hashes, range(len(surface_hashes)))
        self.sizes = np.zeros(users, np.int64)
        """How many records each user has."""
        count = min(scalar(db, "SELECT count(*) FROM impressions") // PART_ROWS + 1, MOST_PARTS)
        self.part_of = (np.arange(users) * count // max(users, 1)).astype(np.uint8)
        path = "SELECT path FROM duckdb_databases() WHERE database_name = current_database()"
        # The files have no names, so they go with the process however it ends.
        self.files: list[IO[bytes]] = [
            held.enter_context(
                TemporaryFile(dir=Path(scalar(db, path)).parent) if count > 1 else BytesIO()  # noqa: SIM115
            )
            for _ in range(count)
        ]

    def fill(self, db: Connection, strict: bool) -> None:
        """A second thread finds a batch's artists and deals it out, while the next is read."""
        with ThreadPoolExecutor(1) as dealer:
            dealt: Future[None] = dealer.submit(lambda: None)
            for batch in db.sql(named_sql("pull/impressions")).to_arrow_reader(BATCH_ROWS):
                records = self._records(batch)
                dealt.result()
                dealt = dealer.submit(self._deal, records, batch.column(1), strict)
            dealt.result()

    def _records(self, batch: pa.RecordBatch) -> Array:
        users, _, surfaces, seconds, positions = batch.columns
        records = np.empty(len(batch), RECORD)
        records["user"], records["surface"] = self.users.of(users), self.surfaces.of(surfaces)
        records["seconds"], records["position"] = seconds.to_numpy(), positions.to_numpy()
        return records

    def _deal(self, records: Array, artists: pa.Array, strict: bool) -> None:
        records["artist"] = self.artists.of(artists)
        if not (known := (records["user"] | records["artist"]) >= 0).all():
            if strict:
                raise UnlistedIds
            records = records.compress(known)
        self.sizes += np.bincount(records["user"], minlength=len(self.sizes))
        parts = self.part_of.take(records["user"])
        ends = np.cumsum(np.bincount(parts, minlength=len(self.files)))
        in_order = records.take(np.argsort(parts, kind="stable"))
        for file, part in zip(self.files, np.split(in_order, ends[:-1]), strict=True):
            file.write(part.view(np.uint8).data)


class _Matrices:
    """Builds matrices that have the same entries, from one range of users at a time."""

    def __init__(self, names: list[str], shape: tuple[int, int]) -> None:
        self.counts, self.width, self.artists = np.zeros(shape[0], np.int64), shape[1], bytearray()
        self.values = {f"impressions.{name}": bytearray() for name in names}

    def append(self, pairs: Pairs) -> None:
        self.counts += np.bincount(pairs.users, minlength=len(self.counts))
        self.artists += pairs.artists.data
        for kept, values in zip(self.values.values(), pairs.values, strict=True):
            kept += values.data

    def build(self) -> dict[str, Matrix]:
        values = {name: np.frombuffer(kept, np.float32) for name, kept in self.values.items()}
        artists = np.frombuffer(self.artists, np.int32)
        first = from_counts(self.counts, artists, next(iter(values.values())), self.width)
        return {name: with_values(first, each) for name, each in values.items()}


def _spans(
    promoted: list[Any], surfaces: Mapping[int, int], members: Matrix | None, names: Sequence[str]
) -> Iterator[Span]:
    @cache
    def members_of(group: str) -> Array:
        assert members is not None
        return np.asarray(members[:, [names.index(group)]].toarray().ravel() > 0)

    for artist, surface, group, start, end in promoted:
        if surface in surfaces and (group is None or group in names):
            yield Span(artist, surfaces[surface], group and members_of(group), start, end)


def _sampled_users(db: Connection, sizes: Array) -> Array:
    """True for the users whose ids hash lowest, so that a user stays in the sample from run to run.

    Whole users are taken while they fit. One who alone would fill the sample is passed over.
    """
    sql = "SELECT position FROM user_positions ORDER BY hash(id), id"
    order = db.sql(sql).fetchnumpy()["position"]
    order = order[sizes[order] <= SAMPLE_ROWS]
    sampled = np.zeros(len(sizes), np.bool_)
    sampled[order[np.cumsum(sizes[order]) <= SAMPLE_ROWS]] = True
    return sampled


def _as_columns(records: Array) -> dict[str, Array]:
    keys = [records[name] for name in ("position", "seconds", "artist", "user")]
    records = records.take(np.lexsort(keys))
    return {
        "user_id": records["user"].copy(),
        "artist_id": records["artist"].copy(),
        "shown_at": records["seconds"].copy(),
        "position": np.where(records["position"] > 0, records["position"], np.nan),
    }

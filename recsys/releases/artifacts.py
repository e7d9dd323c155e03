"""Arrays kept with a release, from which `predict` and `explain` answer without the warehouse.

An artifact is one Arrow file of one row, with an array in each cell. It has its own ids, so a later
release can carry it over whole. Nothing in it is pickled. Large arrays are compressed, and
are read when they are first used.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from recsys.data.sparse import Array, keep_entries, per_entry
from recsys.errors import DamagedError
from recsys.releases.manifest import ARTIFACT_SUFFIX as ARTIFACT_SUFFIX
from recsys.releases.manifest import Release
from recsys.releases.packing import CHUNK, pack, unpack

_PARTS = ".data", ".indices", ".indptr"
PACKED_FROM = 1 << 20
"""Bytes. Smaller arrays are memory-mapped as they are."""
MAPPED_PAST = 0.6
"""An array of a `mapped` artifact is compressed only if it shrinks to this share of its size."""


@dataclass(frozen=True)
class Artifact:
    user_ids: pa.Array
    artist_ids: pa.Array
    arrays: Mapping[str, Any]
    metadata: dict[str, Any]
    user_axes: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """For each array that has any, the axes that run over users. Erasure blanks those."""
    version: int = 0
    """Of the layout of `arrays` and `metadata`, which the stage that wrote them chooses."""
    features: Sequence[str] = ()
    """The names of the features that the model learned from, in order."""
    mapped: bool = False
    """Whether look-ups wait for it. Then only the arrays that shrink most are compressed. The rest
    are memory-mapped, which takes no time, and lets processes share one copy."""

    def save(self, path: Path) -> None:
        """Arrays that were loaded from a file are copied as stored, without being unpacked."""
        arrays = self._entries()
        flat = {name + part: a for name in arrays for part, a in _parts(arrays[name]).items()}
        same, firsts = {}, dict[Any, str]()
        for name, array in list(flat.items()):  # memory that arrays share is stored once
            if (memory := _memory_of(array)) and firsts.setdefault(memory, name) != name:
                same[name] = firsts[memory]
                del flat[name]
        cells = {name: a if isinstance(a, _Cell) else self._cell(a) for name, a in flat.items()}
        header = {
            "shapes": {name: [int(size) for size in a.shape] for name, a in arrays.items()},
            "packed": {name: cell.packed_as for name, cell in cells.items() if cell.packed_as},
            "same": same,
            "mapped": self.mapped,
            "facts": self.metadata,  # the key that existing files use
            "user_axes": {name: list(axes) for name, axes in self.user_axes.items()},
            "version": self.version,
            "features": list(self.features),
            "booleans": [name for name, array in arrays.items() if array.dtype == np.bool_],
        }
        columns = {"user_ids": self.user_ids, "artist_ids": self.artist_ids}
        columns |= {name: cell.values for name, cell in cells.items()}
        row = pa.record_batch(
            {name: pa.LargeListArray.from_arrays([0, len(c)], c) for name, c in columns.items()},
            metadata={key: json.dumps(value) for key, value in header.items()},
        )
        with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, row.schema) as writer:
            writer.write_batch(row)
        del row, cells, columns
        pa.default_memory_pool().release_unused()

    def _cell(self, array: Array) -> "_Cell":
        flat = array.ravel()
        if flat.nbytes >= PACKED_FROM:
            sample = flat[:CHUNK]
            if not self.mapped or pack(sample).nbytes < MAPPED_PAST * sample.nbytes:
                return _Cell(pack(flat), (flat.dtype.str, flat.size))
        # Booleans go as bytes: Arrow would pack them into bits, which cannot be memory-mapped.
        return _Cell(pa.array(flat.view(np.uint8) if flat.dtype == np.bool_ else flat))

    def add_to(self, draft: Release, name: str) -> None:
        """Save it in a draft, in place of any that was carried over."""
        draft.drop_artifact(name)  # that was a link to the last release's file
        try:
            self.save(draft.artifact_path(name))
        except OSError:
            draft.drop_artifact(name)  # half a file would make the release count as damaged
            raise
        draft.manifest.artifacts[name] = self.description

    @property
    def description(self) -> dict[str, Any]:
        """Its entry in a manifest."""
        return {"version": self.version, "features": list(self.features)}

    @staticmethod
    def of(release: Release, name: str) -> "Artifact | None":
        path = release.artifact_files().get(name)
        return Artifact.load(path) if path else None

    @staticmethod
    def load(path: Path) -> "Artifact":
        """One that is still in use is shared, so that its arrays are unpacked once."""
        file = path.stat()
        identity = path, file.st_ino, file.st_size, file.st_mtime_ns
        return _in_use.get(identity) or _in_use.setdefault(identity, Artifact._read(path))

    @staticmethod
    def _read(path: Path) -> "Artifact":
        try:
            row = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)
        except pa.ArrowInvalid:
            raise DamagedError(f"{path} is damaged. `recsys run` repairs it.") from None
        header = {key.decode(): json.loads(text) for key, text in row.schema.metadata.items()}
        return Artifact(
            row["user_ids"].values,
            row["artist_ids"].values,
            _Arrays(_stored_arrays(path, row, header)),
            header["facts"],
            {name: tuple(axes) for name, axes in header.get("user_axes", {}).items()},
            header.get("version", 0),
            tuple(header.get("features", ())),
            header.get("mapped", False),
        )

    def without_users(self, user_ids: list[str]) -> "Artifact":
        """A copy with their ids and values blanked. Positions stay, so other arrays stay valid."""
        listed = pc.is_in(self.user_ids, pa.array(user_ids, self.user_ids.type))
        gone = listed.to_numpy(zero_copy_only=False)
        arrays = self._entries()
        for name in filter(self._user_axes_of, self.arrays):
            arrays[name] = _blanked(self.arrays[name], self._user_axes_of(name), gone)
        # take, unlike a mask, leaves no bytes behind the nulls.
        ids = self.user_ids.take(pa.array(np.arange(len(gone)), mask=gone))
        return replace(self, user_ids=ids, arrays=_Arrays(arrays))

    def _entries(self) -> dict[str, Any]:
        """The arrays, with those from a file left as they are stored."""
        return dict(self.arrays.entries if isinstance(self.arrays, _Arrays) else self.arrays)

    def _user_axes_of(self, name: str) -> Sequence[int]:
        if self.user_axes or self.version:
            return self.user_axes.get(name, ())
        # Version 0 has its axes in its names.
        return (0, 1) if name.startswith("user_user_") else (0,) if name.startswith("user_") else ()


_in_use = WeakValueDictionary[tuple[Path, int, int, int], Artifact]()


@dataclass(eq=False)
class _Cell:
    """A flat array as it is in a file. If compressed, it is `packed_as` a dtype and a size."""

    values: pa.Array
    packed_as: tuple[str, int] | None = None

    @cached_property
    def array(self) -> Array:
        return unpack(self.values, *self.packed_as) if self.packed_as else np.asarray(self.values)


@dataclass
class _Stored:
    """A dense array in one cell of a file, or a sparse matrix in a cell for each of `_PARTS`."""

    path: Path
    cells: dict[str, _Cell]
    shape: tuple[int, ...]
    dtype: type | None
    """Only for booleans, which are stored as bytes."""

    @cached_property
    def array(self) -> Any:
        try:
            values, *structure = (cell.array for cell in self.cells.values())
        except OSError:
            message = f"{self.path} is damaged. `recsys run --force` repairs it."
            raise DamagedError(message) from None
        values = values.view(self.dtype) if self.dtype else values
        if structure:
            return csr_array((values, *structure), self.shape)
        return values.reshape(self.shape)


class _Arrays(Mapping[str, Any]):
    """Reads each stored array when it is first used."""

    def __init__(self, entries: dict[str, Any]) -> None:
        self.entries = entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    def __getitem__(self, name: str) -> Any:
        entry = self.entries[name]
        return entry.array if isinstance(entry, _Stored) else entry


def _stored_arrays(path: Path, row: pa.RecordBatch, header: dict[str, Any]) -> dict[str, _Stored]:
    packed, booleans = header.get("packed", {}), header.get("booleans", ())
    cells = {name: _Cell(row[name].values, packed.get(name)) for name in row.schema.names}
    cells |= {name: cells[first] for name, first in header.get("same", {}).items()}
    return {
        name: _Stored(
            path,
            {part: cells[name + part] for part in ([""] if name in cells else _PARTS)},
            tuple(shape),
            np.bool_ if name in booleans else None,
        )
        for name, shape in header["shapes"].items()
    }


def _parts(array: Any) -> Mapping[str, Any]:
    """The flat arrays or cells that it is stored as, by the suffix of their names."""
    if isinstance(array, _Stored):
        return array.cells
    if isinstance(array, np.ndarray):
        return {"": array}
    matrix = array.tocsr()
    return {part: getattr(matrix, part[1:]) for part in _PARTS}


def _memory_of(array: Array | _Cell) -> Any:
    """Equal for two views of the same large array, and None for a small one."""
    if isinstance(array, _Cell):
        return array
    memory = array.ctypes.data, array.shape, array.strides, array.dtype
    return memory if array.nbytes >= PACKED_FROM else None


def _blanked(array: Any, axes: Sequence[int], gone: Array) -> Any:
    for axis in axes:
        if not isinstance(array, np.ndarray):
            theirs = gone[array.indices] if axis % 2 else per_entry(array, gone[: array.shape[0]])
            array = keep_entries(array, ~theirs)
        elif array.size:
            array = array.copy()
            np.moveaxis(array, axis, 0)[gone] = 0
    return array


def positions_of(wanted: Any, ids: pa.Array) -> Array:
    """The position of each wanted id, and −1 for one that is unknown."""
    wanted = pa.array(wanted, ids.type) if isinstance(wanted, list) else wanted.cast(ids.type)
    if isinstance(wanted, pa.Array) and not ids.null_count and wanted.equals(ids):
        return np.arange(len(ids), dtype=np.int32)
    # A hash table is slow to build, so a few ids are first searched for among the many.
    places = np.arange(len(ids), dtype=np.int32)
    if len(wanted) < len(ids) // 8:
        places = places[pc.is_in(ids, wanted).to_numpy(zero_copy_only=False)]
        ids = ids.take(places)
    found = np.asarray(pc.index_in(wanted, ids, skip_nulls=True).fill_null(-1))
    return np.append(places, np.int32(-1)).take(found)

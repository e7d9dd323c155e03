"""Arrays kept with a release, from which `predict` and `explain` answer without the warehouse.

A bundle is one Arrow file of one row, with an array in each cell. It has its own ids, so a later
release can carry it over whole. Nothing in it is pickled, and it is memory-mapped when read.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from recsys.data.sparse import Array, keep_entries, per_entry

ARTIFACT_SUFFIX = ".arrow"
_PARTS = "data", "indices", "indptr"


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

    def save(self, path: Path) -> None:
        cells = {"user_ids": self.user_ids, "artist_ids": self.artist_ids}
        for name, array in self.arrays.items():
            if isinstance(array, np.ndarray):
                cells[name] = pa.array(array.ravel())
            else:
                cells |= {f"{name}.{part}": pa.array(getattr(array, part)) for part in _PARTS}
        shapes = {name: [int(size) for size in array.shape] for name, array in self.arrays.items()}
        row = pa.record_batch(
            {
                name: pa.LargeListArray.from_arrays([0, len(cell)], cell)
                for name, cell in cells.items()
            },
            metadata={"shapes": json.dumps(shapes), "facts": json.dumps(self.metadata)},
        )
        with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, row.schema) as writer:
            writer.write_batch(row)

    @staticmethod
    def load(path: Path) -> "Artifact":
        row = pa.ipc.open_file(pa.memory_map(str(path))).get_batch(0)

        def cell(name: str) -> Array:
            return np.asarray(row[name].values)

        shapes, facts = (json.loads(row.schema.metadata[key]) for key in (b"shapes", b"facts"))
        arrays = {
            name: cell(name).reshape(shape)
            if name in row.schema.names
            else csr_array(tuple(cell(f"{name}.{part}") for part in _PARTS), shape=tuple(shape))
            for name, shape in shapes.items()
        }
        return Artifact(row["user_ids"].values, row["artist_ids"].values, arrays, facts)

    def without_users(self, user_ids: list[str]) -> "Artifact":
        """Their ids and rows blanked. Positions stay, so the other arrays remain valid."""
        gone = pc.is_in(self.user_ids, pa.array(user_ids, self.user_ids.type))
        stays = ~gone.to_numpy(zero_copy_only=False)
        arrays = dict(self.arrays)
        for name, array in arrays.items():
            if name.startswith("user_") and isinstance(array, np.ndarray):
                arrays[name] = np.where(stays, array, np.zeros_like(array))
            elif name.startswith("user_"):
                keep = per_entry(array, stays)
                if name.startswith("user_user_"):
                    keep &= stays[array.indices]
                arrays[name] = keep_entries(array, keep)
        # take, unlike a mask, leaves no bytes behind the nulls.
        ids = self.user_ids.take(pa.array(np.arange(len(stays)), mask=~stays))
        return Artifact(ids, self.artist_ids, arrays, self.metadata)


def positions_of(wanted: Any, ids: pa.Array) -> Array:
    """The position of each wanted id, and −1 for one that is unknown."""
    wanted = pa.array(wanted, ids.type) if isinstance(wanted, list) else wanted.cast(ids.type)
    return np.asarray(pc.index_in(wanted, ids, skip_nulls=True).fill_null(-1))

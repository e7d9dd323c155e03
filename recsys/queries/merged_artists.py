"""Finds artists in models that may be older than the latest aliases."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from recsys.config import Config
from recsys.data.sparse import Array
from recsys.queries import lookups
from recsys.releases.artifacts import positions_of
from recsys.releases.reference_tables import reading_catalogue


def merged_positions(aliases: Mapping[str, str], artist_ids: pa.Array) -> dict[str, int]:
    """Where each alias and each of their artists is among a model's `artist_ids`, or −1.

    An artist that the model lacks takes the place of its first alias, as in the published file.
    """
    ids = [*aliases, *aliases.values()]
    found = dict(zip(ids, positions_of(ids, artist_ids).tolist(), strict=True)) if ids else {}
    for alias, artist in sorted(aliases.items()):
        if found[artist] < 0:
            found[artist] = found[alias]
    return found | {alias: found[artist] for alias, artist in aliases.items()}


def artist_positions(wanted: Any, aliases: Mapping[str, str], artist_ids: pa.Array) -> Array:
    """`positions_of`, in which an artist and its aliases have one position."""
    own, merged = positions_of(wanted, artist_ids), merged_positions(aliases, artist_ids)
    if not merged:
        return own
    places = positions_of(wanted, pa.array(list(merged)))
    return np.where(places >= 0, np.array(list(merged.values()), own.dtype)[places], own)


def live_positions(config: Config, wanted: Any, artist_ids: pa.Array) -> Array:
    """`artist_positions`, under the aliases of the published file."""
    with reading_catalogue(config) as db:
        return artist_positions(wanted, lookups.aliases(db), artist_ids)

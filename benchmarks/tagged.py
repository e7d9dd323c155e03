"""Last.fm's tags, as a judge of similar artists and as the only evidence on unheard ones."""

import os
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from benchmarks.datasets import project
from recsys.data.metrics import list_sums, ratio
from recsys.data.ranked import RankedLists
from recsys.data.sparse import (
    column_counts,
    ones,
    only_columns,
    row_counts,
    scale_columns,
    unit_rows,
    with_values,
)
from recsys.data.splitters import split_by_artist
from recsys.kernels.product import top_entries
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.snapshot import pull

GROUPS = {"20 or more": (20, np.inf), "5-19": (5, 19), "2-4": (2, 4), "1": (1, 1)}
SEEDS_PER_GROUP, NEIGHBORS = 400, 10


@cache
def lastfm():
    """The snapshot without tags, and artists × tags with the number of taggings."""
    with open_warehouse(project("lastfm"), read_only=True) as db:
        snapshot = pull(db)
    path = Path(os.environ["RECSYS_TEST_DATA"], "hetrec2011-lastfm-2k/user_taggedartists.dat")
    rows = pd.read_csv(path, sep="\t", dtype={"artistID": str})
    artists = pd.Index(snapshot.artist_ids.to_pylist()).get_indexer(rows.artistID)
    where = artists[artists >= 0].astype(np.int32), rows.tagID.to_numpy(np.int32)[artists >= 0]
    shape = snapshot.data.artists, rows.tagID.max() + 1
    return snapshot, csr_array((np.ones(len(where[0]), np.float32), where), shape=shape)


def with_tags(data):
    """The data with each artist's five commonest tags, unweighted."""
    taggings = lastfm()[1]
    tags = ones(top_entries(taggings, 5).block(taggings.shape[1]).sorted_indices())
    return replace(data, tags=tags, tag_names=tuple(map(str, range(tags.shape[1]))))


def tag_agreement(neighbors, seed):
    """By the seed artist's listeners, its mean tag cosine with its first ten `neighbors`.

    A missing neighbour counts 0, and one with under three tags is passed over.
    """
    snapshot, taggings = lastfm()
    taggings = only_columns(taggings, column_counts(taggings) >= 5)
    tagged = row_counts(taggings) >= 3
    rarity = np.log(np.count_nonzero(row_counts(taggings)) / np.maximum(column_counts(taggings), 1))
    vectors = unit_rows(scale_columns(with_values(taggings, np.log1p(taggings.data)), rarity))
    listeners, random, found = column_counts(snapshot.data.listens), np.random.default_rng(seed), {}
    for name, (fewest, most) in GROUPS.items():
        group = np.flatnonzero(tagged & (listeners >= fewest) & (listeners <= most))
        seeds = random.permutation(group)[:SEEDS_PER_GROUP]
        top = RankedLists.of_matrix(neighbors[seeds]).first(NEIGHBORS)
        cosines = vectors[seeds[top.owners()]].multiply(vectors[top.columns]).sum(axis=1)
        judged = list_sums(top, tagged[top.columns]) + NEIGHBORS - top.counts
        found[name] = np.nanmean(ratio(list_sums(top, cosines * tagged[top.columns]), judged))
    return found | {"mean": np.mean(list(found.values()))}


def unheard_split(seed):
    """Hides every listen of a tenth of the tagged artists. Also gives which those are."""
    data = with_tags(lastfm()[0].data)
    hidden = (row_counts(data.tags) > 0) & (np.random.default_rng(seed).random(data.artists) < 0.1)
    return split_by_artist(data, data.listens, hidden), hidden

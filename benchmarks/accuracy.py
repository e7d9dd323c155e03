"""The lists, similar artists, suggestions and ratings, against peers on the same splits.

    python -m benchmarks.accuracy [PART]...

With no part named it runs all but `ablation`. The peers are tuned on split 99, and recsys was
developed on splits from 100 up and on other cuts of the timelines. Figures are means over splits 11
to 15, or over the standard cuts, except the ablation's.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import surprise

from benchmarks.accuracy_peers import PEERS, bm25_neighbors, tune
from benchmarks.accuracy_splits import (
    FUTURE,
    cold_split,
    fitter_on,
    future_splits,
    implicit_feedback,
    mean_ndcg,
    our_lists,
    served,
    show,
    usual_split,
    yelp_split,
)
from benchmarks.datasets import available, dataset
from benchmarks.tagged import lastfm, tag_agreement, unheard_split, with_tags
from recsys.config.settings import Settings
from recsys.data.metrics import recall
from recsys.data.sparse import column_counts, keep_entries, row_of_entries
from recsys.data.splitters import split_at_time, time_at
from recsys.evaluation.lists import make_lists
from recsys.evaluation.options import Options
from recsys.evaluation.scoring import evaluate_data
from recsys.kernels.dense import top_dense
from recsys.models.cfbis import Predictor
from recsys.models.neighbors import Neighbors
from recsys.models.similar_artists import SimilarArtists
from recsys.ranking.blend import Blend
from recsys.ranking.signals import signal_classes
from recsys.registry import model_class
from recsys.serving.list_models import ListSource
from recsys.serving.selection import select_lists

TUNING_SPLIT, SPLITS, ABLATION_SPLITS = 99, range(11, 16), range(100, 102)
SERVICES = ["lastfm", "movielens", "check-ins", "dense"]


def judge(top, split):
    listeners = column_counts(split.train.listens)[top.columns]
    return {"ndcg": mean_ndcg(top, split), "popularity": listeners.sum() / max(len(listeners), 1)}


def dense_lists(scores, split):
    excluded = split.train.exclusions()[split.users]
    top = top_dense(scores[split.users], np.arange(split.train.artists), excluded, 10)
    return top._replace(rows=split.users)


def tuned_peers(split, names=tuple(PEERS)):
    """For each peer, a function from a split to its lists, with the settings that suit this one."""

    def lists_of(label, choice, split):
        return dense_lists(PEERS[label][0](split.train.listens, **choice), split)

    def best(label):
        return tune(
            PEERS[label][1], lambda choice: mean_ndcg(lists_of(label, choice, split), split)
        )

    return {label: partial(lists_of, label, best(label)) for label in names}


def compare(name, splitter):
    data, scores = implicit_feedback(name), defaultdict(list)
    peers = tuned_peers(splitter(data, TUNING_SPLIT))
    for seed in SPLITS:
        split = splitter(data, seed)
        tops = {label: lists_of(split) for label, lists_of in peers.items()}
        for model in "popular", "feltpn":
            tops[model] = make_lists(fitter_on(split.train), model, split.users, 10)
        for label, top in (tops | {"recsys": our_lists(split)}).items():
            scores[label].append(judge(top, split))
    table = show(f"{name}, {splitter.__name__}", scores)
    print(f"recsys / best peer: {table.ndcg['recsys'] / table.ndcg[list(PEERS)].max():.3f}")


def lists():
    for name in available(SERVICES):
        compare(name, usual_split)


def cold():
    compare("lastfm", cold_split)


def future():
    """ALS is tuned on the cut before the first, and knows no times."""
    for name in available(FUTURE):
        splits, scores = future_splits(name), defaultdict(list)
        before = splits[0].train
        peers = tuned_peers(
            split_at_time(before, before.seen, *time_at(before, [0.95, 1])), ["ALS"]
        )
        for split in splits:
            tops = {label: lists_of(split) for label, lists_of in peers.items()}
            for model in "popular", "trending":
                tops[model] = make_lists(fitter_on(split.train), model, split.users, 10)
            for label, top in (tops | {"recsys": our_lists(split)}).items():
                scores[label].append({"ndcg": mean_ndcg(top, split), "users": len(split.users)})
        show(f"{name}, the future", scores)


def wide():
    split = yelp_split()
    tops = {
        "popular": make_lists(fitter_on(split.train), "popular", split.users, 20),
        "recsys": our_lists(split, 20),
    }
    show(
        "Yelp2018 at 20",
        {
            label: [
                {"recall": recall(top, split.held, 20).mean(), "ndcg": mean_ndcg(top, split, 20)}
            ]
            for label, top in tops.items()
        },
    )


def similar():
    data = lastfm()[0].data
    fitter = select_lists(fitter_on(data)).fitter
    tables = {
        "BM25": bm25_neighbors(data.listens),
        "artist_neighbors": fitter.fit(Neighbors).nearest,
        "recsys": fitter.fit(SimilarArtists).table,
    }
    show(
        "lastfm, tag agreement by listeners",
        {label: [tag_agreement(table, seed) for seed in SPLITS] for label, table in tables.items()},
    )


def unheard():
    """In the order of the `new` shelf."""
    scores = defaultdict(list)
    for seed in SPLITS:
        split, hidden = unheard_split(seed)
        selection = select_lists(fitter_on(split.train))
        shelf = selection._replace(lists=replace(selection.lists, vectors=None))
        top = served(shelf, split, excluded=split.train.exclusions().within(hidden))
        scores["recsys"].append({"ndcg": mean_ndcg(top, split)})
    show("lastfm, artists that nobody has heard", scores)


def options():
    """What tags, calibration and novelty do to the lists."""
    data, scores = dataset("lastfm"), defaultdict(list)
    for seed in SPLITS:
        split = usual_split(data, seed)
        selection = select_lists(fitter_on(split.train))
        lists, (lead, *others) = selection.lists, selection.lists.sources
        variants = {"not calibrated": replace(lists, vectors=None)}
        for amount in 0, 0.25, 0.5, 0.75, 1:
            settings = fitter_on(split.train, **{"lists.novelty": amount}).settings
            blend = Blend.of(lead.model.signals, lead.model.reranker, settings)
            variants[f"novelty {amount}"] = replace(lists, sources=(ListSource(blend), *others))
        tops = {
            label: served(selection._replace(lists=each), split, 20)
            for label, each in variants.items()
        }
        tops["with tags"] = our_lists(replace(split, train=with_tags(split.train)), 20)
        for label, top in tops.items():
            scores[label].append(
                judge(top.first(10), split) | {"ndcg at 20": mean_ndcg(top, split, 20)}
            )
    show("lastfm", scores)


def ablation():
    """The blend, learned without some of its signals."""
    lastfm, signals = (
        implicit_feedback("lastfm"),
        [kind.name for kind in signal_classes(Settings())],
    )
    cases = {
        "lastfm": [usual_split(lastfm, seed) for seed in ABLATION_SPLITS],
        "3 listens": [cold_split(lastfm, seed) for seed in ABLATION_SPLITS],
        "yelp2018": [yelp_split().sample(8000, np.random.default_rng(0))],
        "xiami": future_splits("xiami"),
        "ciaodvd": future_splits("ciaodvd"),
    }
    groups = [
        [],
        ["svd", "friend_svd"],
        ["rp3beta"],
        ["user_regression"],
        ["feltpn", "friend_svd", "circle"],
        ["transitions"],
        ["trending"],
    ]
    scores = defaultdict(dict)
    for case, splits in cases.items():
        for group in groups:
            if not group or model_class(group[0]).suits(splits[0].train):
                rest = {"lists.signals": [name for name in signals if name not in group]}
                scores[", ".join(group) or "nothing"][case] = np.mean(
                    [mean_ndcg(our_lists(split, **rest), split) for split in splits]
                )
    show("NDCG@10 without", {group: [row] for group, row in scores.items()})


def suggestions():
    options = Options(models=["srw", "suggestions"], repeats=len(SPLITS), seed=SPLITS[0])
    table = (
        evaluate_data(dataset("lastfm"), Settings(), "links", options).table().set_index("model")
    )
    print(f"\nlastfm friendships\n{table[['precision', 'recall']].round(4).to_string()}")
    print(f"suggestions / srw: {table.recall['suggestions'] / table.recall['srw']:.3f}")


def ratings():
    data, scores = dataset("movielens"), defaultdict(list)
    whole = data.ratings
    rows = pd.DataFrame(
        {"user": row_of_entries(whole), "item": whole.indices, "rating": whole.data}
    )
    for seed in SPLITS:
        held = np.random.default_rng(seed).permutation(whole.nnz) < whole.nnz // 5
        test, fitter = rows[held], fitter_on(replace(data, ratings=keep_entries(whole, ~held)))
        peer = surprise.KNNBaseline(
            sim_options={"name": "pearson_baseline", "user_based": False}, verbose=False
        )
        peer.fit(
            surprise.Dataset.load_from_df(rows[~held], surprise.Reader()).build_full_trainset()
        )
        predicted = {
            "recsys": fitter.fit(Predictor)
            .predict(test.user.to_numpy(), test.item.to_numpy(), fitter.engine)
            .ratings,
            "KNNBaseline": [found.est for found in peer.test(test.itertuples(index=False))],
        }
        for label, values in predicted.items():
            errors = test.rating - values
            scores[label].append({"mae": errors.abs().mean(), "rmse": np.sqrt((errors**2).mean())})
    show("movielens ratings", scores)


if __name__ == "__main__":
    usual = future, wide, similar, unheard, lists, cold, options, suggestions, ratings
    parts = {part.__name__: part for part in (*usual, ablation)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    for name in parser.parse_args().parts or [part.__name__ for part in usual]:
        parts[name]()

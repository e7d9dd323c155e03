"""The lists, suggestions and ratings against tuned peers, on the same splits.

    python -m benchmarks.accuracy [lists] [cold] [novelty] [ablation] [suggestions] [ratings]

The peers are tuned on split 99, and recsys was developed on splits 1 to 10 and from 100 up. Figures
are means over splits 11 to 15, except the ablation's, which chose the signals.
"""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd
import surprise

from benchmarks.accuracy_peers import PEERS, tune
from benchmarks.datasets import available, dataset
from recsys.config import override
from recsys.config.settings import Settings
from recsys.data.metrics import ndcg
from recsys.data.sparse import column_counts, keep_entries, ones, row_counts, row_of_entries
from recsys.data.splitters import hide_pairs, last_of_rows, share_of_rows, split_by_user
from recsys.evaluation.lists import make_lists
from recsys.evaluation.options import Options
from recsys.evaluation.scoring import evaluate_data
from recsys.kernels.engine import Engine
from recsys.kernels.product import top_dense
from recsys.machine import thread_count
from recsys.models.cfbis import Predictor
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.model import ModelRanker
from recsys.models.ranker import rank_all
from recsys.ranking.blend import Blend
from recsys.ranking.selection import select_lists
from recsys.ranking.serving import Server

TUNING_SPLIT, SPLITS, LENGTH = 99, range(11, 16), 10
ABLATION_SPLITS = range(100, 103)
SERVICES = ["lastfm", "movielens", "check-ins", "dense"]


def implicit_feedback(name):
    """Any rating counts as one listen."""
    data = dataset(name)
    return (
        data
        if data.listens.nnz
        else replace(data, listens=ones(data.ratings), ratings=data.listens)
    )


def usual_split(data, seed):
    """Training data, held-out rows, and the users to score."""
    made = split_by_user(
        data, data.listens, share_of_rows(data.listens, 0.1), np.random.default_rng(seed)
    )
    return made.train, made.held, made.users


def cold_split(data, seed):
    """A fifth of the users keep their friends and three listens; their others are held out."""
    random, counts = np.random.default_rng(seed), row_counts(data.listens)
    cold = (random.permutation(data.users) < data.users // 5) & (counts > 3)
    hidden = last_of_rows(
        data.listens, random.random(data.listens.nnz), np.where(cold, counts - 3, 0)
    )
    held = ones(keep_entries(data.listens, hidden))
    return hide_pairs(data, held), held, np.flatnonzero(cold)


def judge(top, train, held):
    return {
        "ndcg": ndcg(top, held, LENGTH).mean(),
        "popularity": column_counts(train.listens)[top.columns].sum() / max(len(top.columns), 1),
    }


def peer_lists(peer, choice, train, users):
    scores = peer(train.listens, **choice)[users]
    return top_dense(scores, np.arange(train.artists), train.exclusions()[users], LENGTH)._replace(
        rows=users
    )


def fitter_on(train, **overrides):
    return Fitter(train, override(Settings(), overrides), Engine(thread_count()))


def our_lists(fitter, ranker, users):
    return rank_all(ranker, users, fitter.data.exclusions(), LENGTH, fitter.engine)


def show(title, scores):
    table = pd.DataFrame({name: pd.DataFrame(runs).mean() for name, runs in scores.items()}).T
    print(f"\n{title}\n{table.round(4).to_string()}", flush=True)
    return table


def compare(name, split):
    data, scores = implicit_feedback(name), defaultdict(list)
    train, held, users = split(data, TUNING_SPLIT)
    choices = {
        label: tune(
            grid,
            lambda choice, peer=peer: judge(peer_lists(peer, choice, train, users), train, held)[
                "ndcg"
            ],
        )
        for label, (peer, grid) in PEERS.items()
    }
    for seed in SPLITS:
        train, held, users = split(data, seed)
        fitter = fitter_on(train)
        tops = {
            label: peer_lists(PEERS[label][0], choice, train, users)
            for label, choice in choices.items()
        }
        tops |= {model: make_lists(fitter, model, users, LENGTH) for model in ("popular", "feltpn")}
        tops["recsys"] = our_lists(
            fitter, Server(select_lists(fitter).lists, fitter.fit(Histories)), users
        )
        for label, top in tops.items():
            scores[label].append(judge(top, train, held))
    table = show(f"{name}, {split.__name__}; {choices}", scores)
    print(f"recsys / best peer: {table.ndcg['recsys'] / table.ndcg[list(PEERS)].max():.3f}")


def lists():
    for name in available(SERVICES):
        compare(name, usual_split)


def cold():
    compare("lastfm", cold_split)


def novelty():
    data, scores = dataset("lastfm"), defaultdict(list)
    for seed in SPLITS:
        train, held, users = usual_split(data, seed)
        fitted = fitter_on(train).fit(Blend)
        for amount in 0, 0.25, 0.5, 0.75, 1:
            fitter = fitter_on(train, **{"lists.novelty": amount})
            top = our_lists(
                fitter,
                ModelRanker(
                    Blend.of(fitted.signals, fitted.reranker, fitter.settings),
                    fitter.fit(Histories),
                ),
                users,
            )
            scores[amount].append(judge(top, train, held))
    show("lastfm by lists.novelty", scores)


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
    parts = {part.__name__: part for part in (lists, cold, novelty, suggestions, ratings)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    for part in parser.parse_args().parts or parts:
        parts[part]()

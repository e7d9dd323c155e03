"""Fitting on 1M ratings and predicting 200,000 pairs, against Surprise's KNNBaseline."""

import statistics

import numpy as np
import pandas as pd
import surprise

from benchmarks.datasets import dataset
from benchmarks.timing import call, heading, row
from recsys.config.settings import Settings
from recsys.data.dataset import Dataset
from recsys.data.rules import Rules
from recsys.data.sparse import Matrix, row_of_entries
from recsys.kernels.engine import Engine
from recsys.machine import thread_count
from recsys.models.cfbis import Predictor
from recsys.models.component import Fitter


def compare_rating_speed(repeats):
    whole = dataset("raters").ratings
    rows = pd.DataFrame(
        {"user": row_of_entries(whole), "item": whole.indices, "rating": whole.data}
    )
    rows = rows.sample(1_200_000, random_state=0)
    train, test = rows[:1_000_000], rows[1_000_000:]

    def ours():
        ratings = Matrix((train.rating, (train.user, train.item)), shape=whole.shape)
        data = Dataset(
            Matrix(whole.shape), ratings, Matrix((whole.shape[0],) * 2), Rules.none(*whole.shape)
        )
        fitter = Fitter(data, Settings(), Engine(thread_count()))
        return (
            fitter.fit(Predictor)
            .predict(test.user.to_numpy(), test.item.to_numpy(), fitter.engine)
            .ratings
        )

    def theirs():
        peer = surprise.KNNBaseline(
            sim_options={"name": "pearson_baseline", "user_based": False}, verbose=False
        )
        peer.fit(surprise.Dataset.load_from_df(train, surprise.Reader()).build_full_trainset())
        return [found.est for found in peer.test(test.itertuples(index=False))]

    ours()  # loads the compiled code
    heading("", "Seconds", "MAE")
    for label, rival in {"recsys": ours, "KNNBaseline": theirs}.items():
        times, results = zip(*(call(rival) for _ in range(repeats)), strict=True)
        row(label, statistics.median(times), f"{np.abs(test.rating - results[0]).mean():.3f}")

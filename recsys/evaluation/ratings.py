"""Scores rating models by their error on held-out ratings."""

import logging
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from recsys.config import override
from recsys.config.settings import Settings
from recsys.data.sparse import row_of_entries
from recsys.data.splitters import Split
from recsys.evaluation.estimates import Case, Estimate, Metrics, Results
from recsys.evaluation.options import Options
from recsys.evaluation.splits import repeated, split_ratings, user_groups
from recsys.kernels.engine import Engine
from recsys.models.cfbis import Predictions, Predictor
from recsys.models.component import Fitter
from recsys.models.ratings import Baseline, Ratings

log = logging.getLogger(__name__)

Variant = Mapping[str, Any] | None
"""Changes to the settings, or None for the baseline alone."""

RATING_MODELS: dict[str, Variant] = {
    "baseline": None,
    "nn": {"cfbis.formula": 3, "cfbis.alpha": 1.0},
    "rnn": {"cfbis.formula": 3, "cfbis.alpha": 0.0},
    **{f"cfbis{formula}": {"cfbis.formula": formula} for formula in (1, 2, 3, 4)},
    "cfbis": {},
}


def evaluate_ratings(whole: Fitter, options: Options) -> Results:
    models = options.chosen(RATING_MODELS, list(RATING_MODELS))
    return evaluate_variants(whole, {name: RATING_MODELS[name] for name in models}, options)


def evaluate_variants(whole: Fitter, variants: Mapping[str, Variant], options: Options) -> Results:
    """Scores each variant on the same splits. Those with the same neighbours should be adjacent."""
    scores: list[tuple[Case, Metrics]] = []
    sampled = False
    if whole.fit(Ratings).from_listens and whole.data.listens.nnz:
        log.info("Play counts stand in for ratings, ranked from 1 to 5 for each user.")
    # A split's training data, having fewer rows, must not make another choice than the whole.
    chosen = "listens" if whole.fit(Ratings).from_listens else "ratings"
    whole = whole.under(override(whole.settings, {"cfbis.input": chosen}))
    for split in repeated(split_ratings, whole, options):
        trial = RatingTrial(split, whole.settings, whole.engine)
        for name, variant in variants.items():
            settings = None if variant is None else override(whole.settings, variant)
            groups = trial.score(settings, options.by)
            scores += [(Case(name, group=group), metrics) for group, metrics in groups.items()]
        sampled |= split.sampled
    return Results.over_splits(scores, sampled)


class RatingTrial:
    """Predicts one split's held-out ratings under any settings, refitting only what they change."""

    def __init__(self, split: Split, settings: Settings, engine: Engine) -> None:
        self.split, self.fitter = split, Fitter(split.train, settings, engine)
        self.users, self.artists = row_of_entries(split.held), split.held.indices

    def score(self, settings: Settings | None, by: Sequence[str] = ()) -> dict[str, Metrics]:
        """The metrics of each group of users; with no settings, those of the baseline."""
        ratings, covered = self._predict(settings) if settings else self._baseline()
        errors = ratings.astype(np.float64) - self.split.held.data
        scores = {}
        for group, members in user_groups(self.split, by):
            theirs = np.isin(self.users, self.split.users[members])
            users = self.users[theirs]
            scores[group] = {
                "mae": Estimate.mean(users, np.abs(errors[theirs])),
                "rmse": Estimate.mean(users, np.square(errors[theirs])).root(),
                "coverage": Estimate.mean(users, covered[theirs]),
            }
        return scores

    def _baseline(self) -> Predictions:
        ratings = self.fitter.fit(Ratings).clip(
            self.fitter.fit(Baseline).predict(self.users, self.artists)
        )
        return Predictions(ratings, np.zeros(len(ratings), np.bool_))

    def _predict(self, settings: Settings) -> Predictions:
        self.fitter = self.fitter.under(settings)
        return self.fitter.fit(Predictor).predict(self.users, self.artists, self.fitter.engine)

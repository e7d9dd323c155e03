"""The blend: candidates from many models, ranked by what is learned from the data in hand.

Some likes of some users are hidden, every signal is fitted without them, and a learner is shown
which candidates were the hidden ones. A fifth of those users only measure the result.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, from_pairs, row_counts, with_values
from recsys.kernels.engine import Engine
from recsys.kernels.product import Operand, top_entries
from recsys.models import lists
from recsys.models.holdout import (
    TRIAL_LENGTH,
    Trial,
    hide_pairs,
    hold_out_amounts,
    ndcg,
    sample_users,
    share_of_rows,
)
from recsys.models.learning.artist_models import (
    ArtistModels,
    Ease,
    Factors,
    neighbor_links,
    popularity,
    walk_links,
)
from recsys.models.learning.blend_signals import blend_panel
from recsys.models.learning.panel import Panel
from recsys.models.learning.ranker import Examples, Learner, gather_examples
from recsys.models.ranking import Product, only_columns
from recsys.models.workbench import Workbench

LISTS_WANTED = 7500
"""Hold-outs are repeated, up to `MOST_FOLDS` times, until there are about this many lists."""
MOST_FOLDS = 8
HELD_SHARE, CHECK_SHARE = 0.12, 0.2
THINNED_SHARE, THINNED_TO = 0.06, 5
"""Some users keep only a few likes, which shows the learner what serves a newcomer."""
FEWEST_USERS = 100
NEGLIGIBLE = 0.01
"""If the hold-out hides less than this share of the likes, its artist models also serve."""
FIRST_RIDGE, RIDGE_STEP, RIDGE_STEPS = 30, 2.5, 4
CHOOSING_USERS, CHOOSING_LENGTH = 4000, 50
"""The ridge is chosen on long lists, whose NDCG is less noisy."""
BASE_DISCOUNT = 0.1
"""A little novelty costs no accuracy, so every list gets it."""
NOVELTY_WEIGHT = 0.8
"""At novelty 1, an artist with e times the listeners needs this much more log-odds."""


@dataclass(frozen=True)
class Blend:
    panel: Panel
    learner: Learner
    models: ArtistModels
    penalties: Array
    """What novelty takes from each artist's score."""

    @staticmethod
    def of(bench: Workbench, models: ArtistModels, learner: Learner) -> "Blend":
        weight = BASE_DISCOUNT + bench.settings.lists.novelty * NOVELTY_WEIGHT
        return Blend(
            blend_panel(bench, models),
            learner,
            models,
            weight * np.log(popularity(bench.taste.likes)),
        )

    @staticmethod
    def from_arrays(bench: Workbench, arrays: dict[str, Any]) -> "Blend":
        return Blend.of(bench, ArtistModels.from_arrays(arrays), Learner(arrays))

    def to_arrays(self) -> dict[str, Any]:
        return self.models.to_arrays() | self.learner.arrays

    def top(self, rows: Array, mask: Matrix, k: int) -> RankedLists:
        candidates, features = self.panel.examine(rows, mask)
        scores = self.learner.score(features) - self.penalties[candidates.indices]
        return top_entries(with_values(candidates, scores), k)._replace(rows=rows)

    def effects(self, rows: Array, mask: Matrix, artist: int) -> dict[str, float]:
        """For one user, what each signal and fact adds to the artist's score."""
        candidates, features = self.panel.examine(
            rows, mask, also=from_pairs(np.zeros(1), np.array([artist]), mask.shape)
        )
        shares = self.learner.shares(features[candidates.indices == artist][0])
        effects = {"novelty": -float(self.penalties[artist])}
        for name, share in zip([*self.panel.feature_names, "starting point"], shares, strict=True):
            effects[name] = effects.get(name, 0) + float(share)
        return effects

    def support(self, bench: Workbench) -> Product:
        """From a user's own artists to others, by the signals that link artists directly."""
        links = self.models.ease + self.models.neighbors * np.float32(0.05)
        return Product(bench.taste.likes.__getitem__, Operand(links))


class Fold(NamedTuple):
    rest: Workbench
    held: Matrix


class Exam(NamedTuple):
    """One hold-out's candidates for the users who teach nothing."""

    blocks: list[Examples]
    popular: RankedLists
    held: Matrix

    def marks(self, learner: Learner) -> Trial:
        tops = []
        for block in self.blocks:
            scores = with_values(block.candidates, learner.score(block.features))
            tops.append(top_entries(scores, TRIAL_LENGTH)._replace(rows=block.rows))
        return Trial(
            *(ndcg(top, self.held, TRIAL_LENGTH) for top in (RankedLists.join(tops), self.popular))
        )


def fit_blend(bench: Workbench) -> tuple[Blend, Trial] | None:
    """The blend and how it did on rows that taught it nothing; None with too little data."""
    random = np.random.default_rng(bench.settings.lists.seed)
    liked = only_columns(bench.taste.likes, bench.taste.allowed)
    users = sample_users(liked, LISTS_WANTED, random)
    if len(users) < FEWEST_USERS:
        return None
    checks = random.random(len(users)) < CHECK_SHARE
    pupils, judges = users[~checks], users[checks]
    count = min(MOST_FOLDS, round(LISTS_WANTED / len(users)))
    helds = [_hide(liked, users, ~checks, random) for _ in range(count)]
    folds = [Fold(bench.on(hide_pairs(bench.data, held)), held) for held in helds]

    ridge, first = _choose(folds[0], random.permutation(pupils)[:CHOOSING_USERS])
    refits = [fold.rest for fold in folds[1:]]
    if helds[0].nnz > NEGLIGIBLE * liked.nnz:
        refits.append(bench)
    models = [first, *_fit_artist_models(refits, ridge, bench.engine)]

    lessons, exams = [], []
    for (rest, held), fitted in zip(folds, models, strict=False):
        panel, hidden = blend_panel(rest, fitted), rest.taste.hidden
        gather = partial(gather_examples, panel, mask=hidden, held=held, engine=bench.engine)
        lessons += gather(pupils)
        popular = lists.popular(rest.taste).top(judges, hidden[judges], TRIAL_LENGTH)
        exams.append(Exam(gather(judges), popular, held))
    activity = panel.activity
    del folds, refits, rest, panel, hidden, gather  # frees the training copies of the data
    learner = Learner.learn(lessons, activity, random, bench.engine)
    if not learner:
        return None
    trial = Trial(*np.mean([exam.marks(learner) for exam in exams], axis=0))
    return Blend.of(bench, models[-1], learner), trial


def _hide(liked: Matrix, users: Array, pupils: Array, random: np.random.Generator) -> Matrix:
    amounts = share_of_rows(liked, HELD_SHARE)[users]
    thinned = pupils & (random.random(len(users)) < THINNED_SHARE)
    nearly_all = row_counts(liked)[users] - random.integers(1, THINNED_TO + 1, len(users))
    return hold_out_amounts(
        liked, np.where(thinned, np.maximum(amounts, nearly_all), amounts), users, random
    )


def _choose(fold: Fold, users: Array) -> tuple[float, ArtistModels]:
    """The ridge with which EASE does best for these users, and this fold's models."""
    bench, engine = fold.rest, fold.rest.engine
    users = users[
        row_counts(fold.held)[users] <= row_counts(bench.taste.likes)[users]
    ]  # not thinned
    likes, mask = bench.taste.likes, bench.taste.hidden[users]

    def try_ridge(step: int) -> tuple[float, Matrix]:
        links = ease.links(FIRST_RIDGE * RIDGE_STEP**step)
        top = Product(likes.__getitem__, Operand(links)).top(users, mask, CHOOSING_LENGTH)
        return float(ndcg(top, fold.held, CHOOSING_LENGTH).mean()), links

    ease, factors = engine.together(
        partial(Ease, likes), partial(Factors.fit, likes, bench.settings.lists.seed)
    )
    tried: dict[int, tuple[float, Matrix]] = {}
    best = 0
    while steps := [
        step
        for step in (best, best - 1, best + 1)
        if step not in tried and abs(step) <= RIDGE_STEPS
    ]:
        tried |= dict(zip(steps, engine.local().map(try_ridge, steps), strict=True))
        best = max(tried, key=lambda step: tried[step][0])
    models = ArtistModels(
        tried[best][1], neighbor_links(likes, engine), walk_links(likes, engine), factors
    )
    return FIRST_RIDGE * RIDGE_STEP ** _peak({s: tried[s][0] for s in tried}, best), models


def _peak(merits: dict[int, float], best: int) -> float:
    """The top of the parabola through the best step and the two beside it."""
    if abs(best) == RIDGE_STEPS:
        return best
    below, above = merits[best] - merits[best - 1], merits[best] - merits[best + 1]
    return best + (below - above) / (2 * (below + above)) if below + above else best


def _fit_artist_models(
    benches: list[Workbench], ridge: float, engine: Engine
) -> list[ArtistModels]:
    def dense(bench: Workbench) -> tuple[Matrix, Factors]:
        likes = bench.taste.likes
        return Ease(likes).links(ridge), Factors.fit(likes, bench.settings.lists.seed)

    return [
        ArtistModels(
            ease,
            neighbor_links(bench.taste.likes, engine),
            walk_links(bench.taste.likes, engine),
            factors,
        )
        for bench, (ease, factors) in zip(
            benches, list(engine.local().map(dense, benches)), strict=True
        )
    ]

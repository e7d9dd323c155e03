"""The list that each user is shown: the leading model's, filled up from the others."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, row_counts, union
from recsys.kernels.engine import Engine, row_blocks
from recsys.models import lists
from recsys.models.holdout import TRIAL_LENGTH, Trial, hide_pairs, hold_out, ndcg, sample_users
from recsys.models.learning.blend import Blend, fit_blend
from recsys.models.list_models import LIST_MODELS
from recsys.models.ranking import Product, Ranker, only_columns, rank_all
from recsys.models.workbench import Workbench

TRIAL_USERS, TRIAL_SHARE = 4000, 0.15
JUDGED_FROM = 50
"""With fewer users in the trial, no model is called worse than another."""


class Source(NamedTuple):
    name: str
    ranker: Ranker
    users: Array | None = None
    """True for the users whom it serves; None for all."""


class Accuracy(NamedTuple):
    """NDCG@10 on held-out rows."""

    model: str
    ndcg: float
    popular_ndcg: float
    served_ndcg: float
    standard_error: float
    users: int


@dataclass(frozen=True)
class Lists:
    sources: list[Source]
    hidden: Matrix
    length: int
    support: Product | None = None
    """From the user's own artists to others, if rows are to say which supports them most."""

    @property
    def names(self) -> list[str]:
        return [source.name for source in self.sources]

    def for_everyone(self, engine: Engine) -> Iterator[tuple[RankedLists, Array, Array]]:
        """Blocks of lists, with each row's place in `sources` and its supporting artist or −1."""
        users = np.arange(self.hidden.shape[0], dtype=np.int32)
        return engine.map(self._block, row_blocks(users, max(self.length, 1024)))

    def top(self, rows: Array, mask: Matrix, k: int) -> RankedLists:
        return self._fill(rows, mask, k)[0]

    def _block(self, rows: Array) -> tuple[RankedLists, Array, Array]:
        top, sources = self._fill(rows, self.hidden[rows], self.length)
        if not self.support:
            return top, sources, np.full(len(sources), -1, np.int32)
        return (
            top,
            sources,
            self.support.right.strongest(self.support.left(rows), top.block(self.hidden.shape[1])),
        )

    def _fill(self, rows: Array, mask: Matrix, k: int) -> tuple[RankedLists, Array]:
        counts = np.zeros(len(rows), np.int64)
        parts, sources = [], [np.zeros(0, np.int32)]
        for place, source in enumerate(self.sources):
            short = np.flatnonzero(
                (counts < k) & (True if source.users is None else source.users[rows])
            )
            if len(short):
                top = source.ranker.top(rows[short], mask[short], k)._replace(rows=short)
                top = top.keep(top.ranks() <= k - counts[top.owners()])
                counts[short] += top.counts
                mask = union(mask, top.matrix(mask.shape))
                parts.append(top)
                sources.append(np.full(len(top.columns), place, np.int32))
        found = RankedLists.join(parts)
        order = np.argsort(found.owners(), kind="stable")
        return RankedLists(rows, counts, found.columns[order], found.scores[order]), np.concatenate(
            sources
        )[order]


def choose_lists(bench: Workbench) -> tuple[Lists, Accuracy | None, str]:
    """The lists to serve, how their model did on a hold-out, and a note on the choice."""
    settings = bench.settings
    model: str = settings.lists.model
    note = model
    fitted = fit_blend(bench) if model == "blend" else None
    if model == "blend" and not fitted:
        model, note = "feltpn", "too little data to learn a blend, so feltpn leads"
    blend, trial = fitted or (None, _try_out(bench, model))
    rejected = settings.gate.beat_popular and _clearly_worse(trial)
    if rejected:
        note = f"{model} is clearly worse than popular here, and is not served"
        sources = [_for_newcomers(bench), Source("popular", lists.popular(bench.taste))]
    else:
        sources = _chain(bench, model, blend)
    support = None
    if settings.lists.because:
        support = (
            blend.support(bench) if blend else lists.through_neighbors(bench.taste, bench.neighbors)
        )
    accuracy = _summarise(model, trial, trial.popular if rejected else trial.model)
    if accuracy:
        note += f"; hold-out NDCG {accuracy.ndcg:.3f}, popular {accuracy.popular_ndcg:.3f}"
    return Lists(sources, bench.taste.hidden, settings.lists.length, support), accuracy, note


def popular_artists(bench: Workbench) -> RankedLists:
    nothing = Matrix((1, bench.data.artists), dtype=np.float32)
    top = lists.popular(bench.taste).top(
        np.zeros(1, np.int32), nothing, bench.settings.lists.length
    )
    return top._replace(scores=bench.taste.listeners[top.columns])


def _chain(bench: Workbench, model: str, blend: Blend | None = None) -> list[Source]:
    if model == "popular":
        return [Source(model, lists.popular(bench.taste))]
    # The blend's candidates include FELTPN's, and are fewer than a very long list needs.
    names = dict.fromkeys(["feltpn" if blend else model, "neighbors"])
    sources = [Source(name, LIST_MODELS[name](bench)) for name in names]
    lead = [Source("blend", blend, row_counts(bench.taste.likes) > 0)] if blend else []
    return [*lead, *sources, _for_newcomers(bench), Source("popular", lists.popular(bench.taste))]


def _for_newcomers(bench: Workbench) -> Source:
    return Source("friends", LIST_MODELS["friends"](bench), row_counts(bench.taste.likes) == 0)


def _try_out(bench: Workbench, model: str) -> Trial:
    """Refit without some rows of some users, and look for those rows in their lists."""
    random = np.random.default_rng(bench.settings.lists.seed)
    liked = only_columns(bench.taste.likes, bench.taste.allowed)
    users = sample_users(liked, TRIAL_USERS, random)
    held = hold_out(liked, TRIAL_SHARE, users, random)
    rest = bench.on(hide_pairs(bench.data, held))
    rankers: list[Ranker] = [
        Lists(_chain(rest, model), rest.taste.hidden, TRIAL_LENGTH),
        lists.popular(rest.taste),
    ]
    tops = (
        rank_all(ranker, users, rest.taste.hidden, TRIAL_LENGTH, bench.engine) for ranker in rankers
    )
    return Trial(*(ndcg(top, held, TRIAL_LENGTH) for top in tops))


def _standard_error(values: Array) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values))) if len(values) > 1 else 1.0


def _clearly_worse(trial: Trial) -> bool:
    gap = trial.popular - trial.model
    return len(gap) >= JUDGED_FROM and bool(
        gap.mean() > max(3 * _standard_error(gap), 0.1 * trial.popular.mean())
    )


def _summarise(model: str, trial: Trial, served: Array) -> Accuracy | None:
    if not len(served):
        return None
    own, popular, shown = (float(values.mean()) for values in (trial.model, trial.popular, served))
    error = _standard_error(served) if len(served) >= JUDGED_FROM else 1.0
    return Accuracy(model, own, popular, shown, error, len(served))

"""Trains the blend: fits the signals without some rows, and learns which candidates those were."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from typing import Any, ClassVar

import numpy as np

from recsys.data.exclusions import Exclusions
from recsys.data.sparse import Array, Matrix, row_counts
from recsys.data.splitters import TooLittleData
from recsys.errors import ConfigError
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.listening import Listening
from recsys.models.model import Model, ModelRanker
from recsys.models.saving import save
from recsys.models.tags import Tags
from recsys.ranking.folds import Fold, cold_start_fold, learns_from_future, make_folds
from recsys.ranking.reranker import FEWEST_HITS, Examples, Reranker, gather_examples
from recsys.ranking.signals import Signals, signal_classes

FEWEST_USERS = 100
LISTS_WANTED, MOST_FOLDS, FOLDS_WORK = 4000, 8, 8e6
"""Folds are added until so many lists have a held-out row among their candidates, for as long as
folds × likes stays within the work."""
EARLIER_CUT = 0.75
"""What a cut of the timeline counts for, against the next later one."""
COLD_START_SHARE = 0.5
"""What the lists of unheard artists count for, against all the others."""
MOST_WEIGHT = 2
"""Of one list from such a further fold, so that a handful cannot decide much."""
MEASURED_FOLDS = 4
"""The lists are measured on at most this many: with times, the latest cuts."""
MOST_CHANGE = 0.03
"""What was learned is kept until some count of the data has changed by more than this share."""
NEGLIGIBLE = 0.01
"""If a random fold hides less than this share of the likes, its artist models also serve."""
TUNING_USERS, TUNING_LENGTH = 2000, 50
"""Signals choose their settings on long lists, whose NDCG is less noisy."""


@dataclass(frozen=True)
class Learned:
    """What training finds. It describes no user, and a later run can keep it."""

    reranker: Reranker
    signals: tuple[str, ...]
    settings: dict[str, Any]
    """Of the signals, with the values that they chose."""
    future: bool
    """Whether it learned from cuts of the timeline."""
    folds: int
    """How many of the first folds measure it."""
    size: tuple[int, ...]
    """What `_size` gave for the data."""


@dataclass(frozen=True)
class WarmStart:
    """What one run hands on to the next, so that the lists stay steady while the data does."""

    learned: Learned
    ndcg: float
    standard_error: float
    """Of the blend, when it was learned."""
    basis: str
    """The settings that it was learned under, as JSON."""

    stored_by_name: ClassVar = True


@dataclass(frozen=True)
class Training:
    learned: Learned
    folds: list[tuple[Fold, Signals]]
    kinds: list[type[Model]]
    """The signals that suit the data."""
    fitter: Fitter
    """On all of the data, under the settings that the signals chose."""


def still_fits(fitter: Fitter, learned: Learned) -> bool:
    """Whether the signals are the same as when it was learned, and the data nearly so."""
    changes = zip(_size(fitter), learned.size, strict=True)
    return tuple(kind.name for kind in _suited(fitter)) == learned.signals and all(
        abs(now - then) <= MOST_CHANGE * then for now, then in changes
    )


def resume(fitter: Fitter, learned: Learned) -> Training | None:
    """Folds on which to measure what was learned before; None if the data has moved on too far."""
    if not still_fits(fitter, learned):
        return None
    kinds = _suited(fitter)
    whole = fitter.under(fitter.settings.model_copy(update={"signals": learned.settings}))
    folds = islice(_folds(whole, learned.future), learned.folds)
    fitted = [(fold, Signals.fit(fold.fitter, kinds)) for fold in folds]
    return _training(learned, fitted, kinds, whole) if fitted else None


def train(fitter: Fitter) -> Training:
    """From the future if there is enough of it, and else from random hold-outs."""
    if np.count_nonzero(row_counts(fitter.fit(Listening).likes) >= 2) < FEWEST_USERS:
        raise TooLittleData("Too few users like two artists.")
    if learns_from_future(fitter.data):
        with suppress(TooLittleData):
            return _train(fitter, future=True)
    return _train(fitter, future=False)


def _train(fitter: Fitter, future: bool) -> Training:
    kinds, folds = _suited(fitter), _folds(fitter, future)
    first = next(folds, None)
    if not first:
        raise TooLittleData("Nobody took up anything new after a cut of the timeline.")
    first = _tuned(first, kinds)
    settings = first.fitter.settings
    others = (replace(fold, fitter=fold.fitter.under(settings)) for fold in folds)
    fitted, examples = [], []
    for number, fold in enumerate(chain([first], others)):
        fitted.append((fold, Signals.fit(fold.fitter, kinds)))
        examples += _examples(*fitted[-1], number, EARLIER_CUT**number if future else 1)
        if _count(examples) >= LISTS_WANTED:
            break
    whole, total = fitter.under(settings), _total_weight(examples)
    if future and sum(int(block.hits.sum()) for block in examples) < FEWEST_HITS:
        raise TooLittleData("Too few of the artists taken up later are among the candidates.")

    def further(fold: Fold, share: float) -> list[Examples]:
        blocks = _examples(fold, Signals.fit(fold.fitter, kinds), 0, 1)
        weight = min(share * total / max(_count(blocks), 1), MOST_WEIGHT)
        return [block._replace(weights=weight * block.weights) for block in blocks]

    if Tags in kinds:
        examples += further(cold_start_fold(whole), COLD_START_SHARE)
    # Where the cuts give few lists, a random hold-out adds what holds at any time.
    timeless = (
        further(next(make_folds(whole, future=False)), 1)
        if future and total < LISTS_WANTED / 2
        else []
    )
    reranker = Reranker.learn(examples, settings.lists.seed, fitter.engine, timeless)
    if not reranker:
        raise TooLittleData("Too few held-out rows are among the candidates.")
    names = tuple(kind.name for kind in kinds)
    learned = Learned(
        reranker, names, settings.signals, future, min(len(fitted), MEASURED_FOLDS), _size(fitter)
    )
    return _training(learned, fitted, kinds, whole)


def _training(
    learned: Learned, folds: list[tuple[Fold, Signals]], kinds: list[type[Model]], whole: Fitter
) -> Training:
    fold, signals = folds[0]
    if not learned.future and fold.held.nnz <= NEGLIGIBLE * whole.fit(Listening).likes.nnz:
        of_artists = [model for model in signals.models if not save(model).user_axes]
        whole = whole.given(*of_artists)
    return Training(learned, folds[: learned.folds], kinds, whole)


def _suited(fitter: Fitter) -> list[type[Model]]:
    kinds = [kind for kind in signal_classes(fitter.settings) if kind.suits(fitter.data)]
    if not kinds:
        raise ConfigError("None of lists.signals has anything to learn from in this data.")
    return kinds


def _folds(fitter: Fitter, future: bool) -> Iterator[Fold]:
    affordable = FOLDS_WORK / max(fitter.fit(Listening).likes.nnz, 1)
    return islice(make_folds(fitter, future), int(np.clip(affordable, 1, MOST_FOLDS)))


def _size(fitter: Fitter) -> tuple[int, ...]:
    data = fitter.data
    tags = 0 if data.tags is None else data.tags.nnz
    return fitter.fit(Listening).likes.nnz, data.users, data.trust.nnz, len(data.events.times), tags


def _examples(fold: Fold, signals: Signals, seed: int, weight: float) -> list[Examples]:
    describe = partial(_describe, signals, fold.histories, fold.excluded)
    blocks = gather_examples(describe, fold.training_users, fold.held, seed, fold.fitter.engine)
    return [block._replace(weights=weight * block.weights) for block in blocks]


def _count(examples: Sequence[Examples]) -> int:
    return sum(len(block.counts) for block in examples)


def _total_weight(examples: Sequence[Examples]) -> float:
    return float(sum(block.weights.sum() for block in examples))


def _tuned(fold: Fold, kinds: Sequence[type[Model]]) -> Fold:
    """The fold, under the settings that each signal chooses for itself on the training users."""
    users = fold.training_users
    users = users[:: -(-len(users) // TUNING_USERS) or 1]

    def objective(model: Model) -> float:
        return float(fold.ndcg(ModelRanker(model, fold.histories), users, TUNING_LENGTH).sum())

    fitter = fold.fitter
    fitter.fit(Histories)
    for kind in kinds:
        fitter = kind.fitter_with(fitter, kind.tune(fitter, objective))
    return replace(fold, fitter=fitter)


def _describe(
    signals: Signals, histories: Histories, excluded: Exclusions, rows: Array
) -> tuple[Matrix, Array]:
    return signals.describe(histories[rows], excluded[rows])

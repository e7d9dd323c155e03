"""Splits a score into the parts that really make it up."""

from typing import Any, NamedTuple

import numpy as np

from recsys.models.learning.blend import Blend
from recsys.models.learning.panel import Through
from recsys.models.list_models import LIST_MODELS
from recsys.models.ranking import Narrowed
from recsys.models.workbench import Workbench

_THROUGH: dict[str, Through] = {
    "feltpn": "friend",
    "ltpn": "friend",
    "friends": "friend",
    "neighbors": "artist",
    "cf": "listeners",
    "nbi": "listeners",
}


class Reason(NamedTuple):
    signal: str
    through: Through
    position: int
    """Of the user's artist or friend; −1 for a part that belongs to no single one."""
    amount: float | None
    """This term of the signal's own score."""
    contribution: float
    """Its part of the final score. All the contributions sum to that."""


def explain_score(
    bench: Workbench, blend: Blend | None, model: str, user: int, artist: int
) -> list[Reason]:
    """A plain model's terms are its contributions. The blend's score is split among its signals
    by Shapley values, and a signal's part among its terms in proportion to their size.
    """
    rows = np.array([user], np.int32)
    if blend and model == "blend":
        effects = blend.effects(rows, bench.taste.hidden[rows], artist)
        reasons = []
        for signal in blend.panel.signals:
            reasons += _split(
                signal.name,
                signal.through,
                signal.scorer.opinion(rows),
                artist,
                effects.pop(signal.name),
            )
        reasons += [
            Reason(name, "none", -1, None, effect) for name, effect in effects.items() if effect
        ]
    else:
        ranker = LIST_MODELS[model](bench)
        scorer = ranker.ranker if isinstance(ranker, Narrowed) else ranker
        reasons = _split(model, _THROUGH.get(model, "none"), scorer.opinion(rows), artist, None)  # type: ignore[attr-defined]
    return sorted(reasons, key=lambda reason: -reason.contribution)


def _split(
    name: str, through: Through, opinion: Any, artist: int, effect: float | None
) -> list[Reason]:
    positions, terms = opinion.terms(artist)
    positions, terms = positions[terms != 0], terms[terms != 0].astype(np.float64)
    total = float(terms.sum())
    effect = total if effect is None else effect
    if through in ("artist", "friend") and total > 0:
        return [
            Reason(name, through, int(p), float(t), effect * t / total)
            for p, t in zip(positions, terms, strict=True)
        ]
    # Listeners who are not friends are never named.
    return [Reason(name, "listeners" if through == "listeners" else "none", -1, total, effect)]

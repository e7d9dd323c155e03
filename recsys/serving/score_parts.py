"""Splits a score into the parts that make it up."""

from typing import NamedTuple

import numpy as np

from recsys.data.exclusions import Exclusions
from recsys.data.sparse import from_pairs
from recsys.models.histories import Histories
from recsys.models.model import Model, Through
from recsys.ranking.blend import Blend


class Reason(NamedTuple):
    signal: str
    through: Through
    position: int
    """Of the user's artist or friend, or of a tag; −1 for a part that belongs to no single one."""
    amount: float | None
    """This term of the signal's own score."""
    contribution: float
    """Its part of the final score. All the contributions sum to that."""


def explain_score(
    model: Model, person: Histories, excluded: Exclusions, artist: int
) -> list[Reason]:
    """The parts of one person's score for an artist, the largest first.

    A plain model's parts are the terms of its sum. The blend's score is first divided among its
    signals, and each signal's part then among its terms, in proportion to their size.
    """
    if isinstance(model, Blend):
        effects, reasons = model.effects(person, excluded, artist), []
        for signal in model.signals.models:
            reasons += _split(signal, model.signals.view(person), artist, effects.pop(signal.name))
        reasons += [
            Reason(name, "none", -1, None, effect) for name, effect in effects.items() if effect
        ]
    else:
        reasons = _split(model, person, artist, None)
    return sorted(reasons, key=lambda reason: -reason.contribution)


def _split(model: Model, person: Histories, artist: int, effect: float | None) -> list[Reason]:
    scores, through = model.score(person), model.through
    wanted = from_pairs(np.zeros(1), np.array([artist]), person.likes.shape)
    score = float(scores.at(wanted)[0][0])
    effect = score if effect is None else effect
    if through in ("artist", "friend", "tag"):
        positions, terms = scores.terms(artist)
        if effect < 0:  # or a term that lowers the signal's score would be given as a reason
            terms = np.maximum(terms, 0)
        total = float(terms.sum(dtype=np.float64))
        if total > 0:
            return [
                Reason(
                    model.name, through, int(position), float(term), effect * float(term) / total
                )
                for position, term in zip(positions, terms, strict=True)
                if term
            ]
    return [
        Reason(model.name, "listeners" if through == "listeners" else "none", -1, score, effect)
    ]

"""An explained score, and how it is put into a sentence and a short table."""

from collections.abc import Sequence
from typing import NamedTuple

from recsys.warehouse.database import Rows

SHOWN = 20
NAMED = 3
"""The most artists, or friends, that a sentence names."""
WORTH_NAMING = 0.1
"""A sentence skips what adds less than this share of the largest part that it could name."""
CLAUSES = {
    "artist": ("they like {}", "they like {}"),
    "friend": ("their friend {} likes it", "their friends {} like it"),
    "tag": ("it is tagged {}", "it is tagged {}"),
}
"""By `through`: the words for one name, and for several."""
STARTING_POINT = "starting point"
"""The part of a blend's score that every artist gets, and which so explains nothing."""


class Part(NamedTuple):
    signal: str
    through: str
    through_id: str | None
    name: str | None
    friendship: str | None
    amount: float | None
    contribution: float


class Explanation(NamedTuple):
    summary: str
    """One sentence for a listener."""
    model: str
    score: float
    parts: list[Part]
    """The largest first. Their contributions sum to the score."""

    def rows(self) -> Rows:
        return Rows(list(Part._fields), list(self.parts))

    def short_rows(self) -> Rows:
        """A row for each artist and friend. The smallest share one row, never the largest."""
        parts = sorted(totals(self.parts), key=lambda part: -abs(part.contribution))
        largest = max((part.contribution for part in parts[:SHOWN]), default=0)
        shown, rest = SHOWN, sum(part.contribution for part in parts[SHOWN:])
        while shown < len(parts) and (abs(rest) >= largest or shown == len(parts) - 1):
            shown, rest = shown + 1, rest - parts[shown].contribution
        rows = sorted(parts[:shown], key=lambda part: -part.contribution)
        if shown < len(parts):
            more = f"{len(parts) - shown:,} more (--all)"
            rows.append(Part("the rest", "", None, more, None, None, rest))
        return Rows(list(Part._fields), list(rows))


def totals(parts: Sequence[Part]) -> list[Part]:
    """Each artist's or friend's parts added up across signals, the largest total first."""
    groups: dict[tuple[str, str], list[Part]] = {}
    for part in parts:
        key = (part.through, part.through_id) if part.through_id else ("", part.signal)
        groups.setdefault(key, []).append(part)
    merged = []
    for first, *others in groups.values():
        signals = len({part.signal for part in others} - {first.signal})
        merged.append(
            first._replace(
                signal=f"{first.signal} and {signals} more" if signals else first.signal,
                amount=None if others else first.amount,
                contribution=sum(part.contribution for part in (first, *others)),
            )
        )
    return sorted(merged, key=lambda part: -part.contribution)


def reasons_in_words(parts: Sequence[Part]) -> str:
    """Such as "mainly because they like Muse and Blur", or "" if nothing speaks for the artist.

    Only what raises the score is a reason, and it is the main one if it gives half of all that
    does.
    """
    helpful = [p for p in totals(parts) if p.contribution > 0 and p.signal != STARTING_POINT]
    named = [part for part in helpful if part.through_id]
    names: dict[str, list[str]] = {}
    for part in named:
        if part.contribution >= WORTH_NAMING * named[0].contribution:
            kind = {"artist": "artist ", "friend": "user "}.get(part.through, "")
            names.setdefault(part.through, []).append(part.name or f"{kind}{part.through_id}")
    clauses = [
        CLAUSES[kind][len(some) > 1].format(_joined(some[:NAMED])) for kind, some in names.items()
    ]
    if clauses:
        share = sum(p.contribution for p in named) / sum(p.contribution for p in helpful)
        return f"{'mainly' if share >= 0.5 else 'partly'} because {', and '.join(clauses)}"
    if not helpful:
        return ""
    if helpful[0].signal == "popular":
        return "because many people listen to it"
    if helpful[0].signal == "group_chart":
        return "because many people in their groups listen to it"
    return "because of what other people listen to"


def _joined(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))

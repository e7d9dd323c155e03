"""How an evaluation splits the data and what it scores."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

from recsys.errors import ConfigError

MAX_LENGTH = 1000


@dataclass(frozen=True)
class Options:
    models: Sequence[str] = ()
    """Empty: the usual ones."""
    repeats: int = 1
    seed: int = 0
    lengths: Sequence[int] = (10,)
    by: Sequence[Literal["friends", "listens"]] = ()
    """Also score users in groups, by how many of these they have in the training data."""
    split: Literal["random", "time", "future"] | None = None
    """By default `future` for lists if the data has enough times, and else `random`."""
    holdout: float | None = None
    """The share of rows held out; by default 0.1, 0.2 of ratings, and 0.05 for `future`."""
    sample: int | None = None
    """The most users to score in a split; 0 for all, and by default as many as are practical."""

    def __post_init__(self) -> None:
        lengths_fit = self.lengths and all(1 <= length <= MAX_LENGTH for length in self.lengths)
        rules = {
            "models": (not isinstance(self.models, str), "a list of names"),
            "repeats": (self.repeats >= 1, "1 or more"),
            "seed": (self.seed >= 0, "0 or more"),
            "lengths": (lengths_fit, f"lengths from 1 to {MAX_LENGTH}"),
            "by": (set(self.by) <= {"friends", "listens"}, "a list of friends, listens or both"),
            "split": (self.split in (None, "random", "time", "future"), "random, time or future"),
            "holdout": (self.holdout is None or 0 < self.holdout < 1, "a share between 0 and 1"),
            "sample": (self.sample is None or self.sample >= 0, "a number of users, or 0 for all"),
        }
        for name, (fits, wanted) in rules.items():
            if not fits:
                raise ConfigError(f"{name} cannot be {getattr(self, name)!r}: give {wanted}.")

    def chosen(self, known: Collection[str], usual: Sequence[str]) -> list[str]:
        """The models to score, each once."""
        for name in self.models:
            if name not in known:
                raise ConfigError(
                    f"There is no model {name!r} here. Choose from: {', '.join(known)}."
                )
        return list(dict.fromkeys(self.models or usual))

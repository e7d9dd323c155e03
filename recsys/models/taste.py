"""The likes that a model may learn from when its results are shown to strangers."""

from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from recsys.config.privacy import Privacy
from recsys.data.dataset import Dataset
from recsys.data.sparse import Array, Matrix, ones, only_columns, scale_rows
from recsys.models.account_weights import account_weights
from recsys.models.component import Component, Fitter
from recsys.models.listening import Listening


@dataclass(frozen=True)
class Taste(Component):
    """Everyone's likes, weighted by account, without the artists that have too few listeners.

    Whatever is linked to an artist with one listener is that listener's own history. Leaving such
    artists out here keeps them out of every model that learns from other people's listening.
    """

    listening: Listening
    weights: Array
    """How much each user counts, from 0 to 1: see `account_weights`."""
    listeners: Array
    """For each artist, the total weight of the users who like it; 0 unless it is `shareable`."""
    shareable: Array
    """True for each artist with at least `privacy.min_listeners` such listeners."""

    inputs = ("listens", "ratings", "times")
    reads = ("privacy.min_listeners",)
    needs = (Listening,)
    user_axes: ClassVar = {"weights": (0,)}

    @classmethod
    def fit(cls, data: Dataset, settings: Privacy, fitter: Fitter) -> Self:
        listening = fitter.fit(Listening)
        weights = account_weights(data, listening.likes)
        listeners = ones(listening.likes).T @ weights
        shareable = np.maximum(listeners, 1) >= settings.min_listeners
        return cls(listening, weights, listeners * shareable, shareable)

    @cached_property
    def likes(self) -> Matrix:
        """Users × artists: `Listening.likes` of the shareable artists, times the user's weight."""
        return scale_rows(only_columns(self.listening.likes, self.shareable), self.weights)

    @cached_property
    def heard(self) -> Matrix:
        """`Listening.heard` of the shareable artists."""
        return only_columns(self.listening.heard, self.shareable)

    @cached_property
    def fans(self) -> Array:
        """`listeners`, and at least 1, so that it can be divided by."""
        return np.maximum(self.listeners, 1)

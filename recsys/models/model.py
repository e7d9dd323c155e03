"""What a list model is: a component that scores artists for given listening histories."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
from pydantic import Field, ValidationError

from recsys.config import settings as config
from recsys.config.section import Count, Section
from recsys.data.dataset import Dataset, Input
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix
from recsys.errors import ConfigError
from recsys.kernels.product import Operand
from recsys.models.component import Component, Fitter
from recsys.models.histories import HALF_LIVES, Histories
from recsys.models.listening import Listening
from recsys.models.scores import ProductScores, Scores, WeightedProductScores
from recsys.models.taste import Taste

Through = Literal["artist", "friend", "tag", "listeners", "none"]


class ModelSettings(Section):
    """The base of a model's own settings, which `[signals.NAME]` fills."""

    candidates: Count = Field(
        20, description="Artists that it proposes to the blend for each user."
    )


class Model(Component):
    """Any model can lead the lists, be evaluated, and serve as a signal of the blend.

    The first line of its docstring describes it in the report.
    """

    name: ClassVar[str]
    Settings: ClassVar[type[ModelSettings]] = ModelSettings
    inputs: ClassVar[tuple[str, ...]] = get_args(Input)
    through: ClassVar[Through] = "none"
    """What the terms of its score stand for in an explanation. `listeners` are never named."""
    personal: ClassVar[bool] = True
    """False if its scores are the same for everyone."""
    keeps_order: ClassVar[bool] = False
    """Whether the lists that it leads are served without rotation, and without lowering artists
    that are like a disliked one."""
    in_blend: ClassVar[bool] = True
    """Whether it is a signal when `lists.signals` is empty."""
    from_paper: ClassVar[bool] = False
    """Whether `evaluate` scores it as its paper defines it: on every edge and every artist."""

    @abstractmethod
    def score(self, histories: Histories) -> Scores:
        """The scores for some people, who need not be users that the model was fitted on."""

    @property
    def features(self) -> Sequence[str]:
        """The names of what it gives the blend for a candidate. It ranks by the first."""
        return ("score",)

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        """Whether it has anything to give the blend on this data."""
        return True

    @classmethod
    def tune(cls, fitter: Fitter, objective: Callable[["Model"], float]) -> Mapping[str, Any]:
        """Values for the settings that were left to be learned.

        `objective` gives a fitted model's accuracy on rows that were held out of the fitter's data.
        """
        return {}

    @classmethod
    def fitter_with(cls, fitter: Fitter, values: Mapping[str, Any]) -> Fitter:
        """A fitter under which this model has these settings."""
        settings = fitter.settings
        signals = {**settings.signals, cls.name: {**settings.signals.get(cls.name, {}), **values}}
        return fitter.under(settings.model_copy(update={"signals": signals}))

    @classmethod
    def own_settings(cls, settings: config.Settings) -> Any:
        try:
            return cls.Settings.model_validate(settings.signals.get(cls.name, {}))
        except ValidationError as error:
            problem = error.errors()[0]
            name = ".".join(map(str, ["signals", cls.name, *problem["loc"]]))
            if problem["type"] == "extra_forbidden":
                known = ", ".join(cls.Settings.model_fields)
                raise ConfigError(f"There is no setting {name}. Choose from {known}.") from None
            raise ConfigError(f"{name} cannot be {problem['input']!r}: {problem['msg']}.") from None

    @classmethod
    def own_values(cls, settings: config.Settings) -> dict[str, Any]:
        own = cls.own_settings(settings).model_dump().items()
        return super().own_values(settings) | {f"signals.{cls.name}.{k}": v for k, v in own}


@dataclass(frozen=True)
class ItemToItem(Model):
    """A model that links artists to artists, and scores by `likes @ links`.

    If the data has times, it also scores each user's recent likes, at several half-lives.
    """

    links: Operand
    timed: bool

    through = "artist"
    proposing: ClassVar[tuple[int, ...]] = (0, 2)
    """With times, the features that propose candidates: all likes, and the last ten."""

    @classmethod
    def of(cls, links: Matrix, data: Dataset) -> Self:
        return cls(Operand.of(links), data.timed)

    @property
    def features(self) -> Sequence[str]:
        return ("score", *(f"last {each}" for each in HALF_LIVES if self.timed))

    def score(self, histories: Histories) -> Scores:
        likes = histories.likes
        if not self.timed:
            return ProductScores(likes, self.links)
        weights = np.vstack([likes.data, histories.recency])
        return WeightedProductScores(likes, self.links, weights, self.proposing)


@dataclass(frozen=True)
class FriendBased(Model):
    """A model that learns nothing, and scores straight from the listens of a user's friends."""

    listening: Listening

    inputs = ()
    needs = (Listening,)

    @classmethod
    def fit(cls, data: Dataset, settings: Any, fitter: Fitter) -> Self:
        return cls(fitter.fit(Listening))


@dataclass(frozen=True)
class UserBased(Model):
    """A baseline of Yin and Chu (2013) that scores straight from all other users' listens."""

    taste: Taste

    inputs = ()
    needs = (Taste,)
    through = "listeners"
    in_blend = False
    from_paper = True

    @classmethod
    def fit(cls, data: Dataset, settings: Any, fitter: Fitter) -> Self:
        return cls(fitter.fit(Taste))


@dataclass(frozen=True)
class ModelRanker:
    """A model as a `Ranker` of the rows of some histories."""

    model: Model
    histories: Histories

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        return self.model.score(self.histories[rows]).top(excluded, k)._replace(rows=rows)

"""What a list model is: a component that scores artists for given listening histories."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple, Self, get_args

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
from recsys.models.histories import Histories
from recsys.models.scores import ProductScores, Scores
from recsys.models.taste import Taste

Through = Literal["artist", "friend", "listeners", "none"]


class ModelSettings(Section):
    """The base of a model's own settings, which `[signals.NAME]` fills."""

    candidates: Count = Field(
        20, description="Artists that it proposes to the blend for each user."
    )


class Search(NamedTuple):
    """A setting that the blend chooses on held-out rows when it is left at 0."""

    key: str
    first: float
    factor: float
    """Between one value tried and the next."""
    steps: int
    """The most steps to take from `first`, up or down."""


class Model(Component):
    """Any model can lead the lists, be evaluated, and serve as a signal of the blend.

    The first line of its docstring describes it in the report.
    """

    name: ClassVar[str]
    Settings: ClassVar[type[ModelSettings]] = ModelSettings
    inputs: ClassVar[tuple[Input, ...]] = get_args(Input)
    features: ClassVar[tuple[str, ...]] = ("score",)
    """The names of the scores that it gives the blend. It ranks by the first."""
    through: ClassVar[Through] = "none"
    """What the terms of its score stand for in an explanation. `listeners` are never named."""
    in_blend: ClassVar[bool] = True
    """Whether it is a signal when `lists.signals` is empty."""
    search: ClassVar[Search | None] = None

    @abstractmethod
    def score(self, histories: Histories) -> Scores:
        """The scores for some people, who need not be users that the model was fitted on."""

    @classmethod
    def suits(cls, data: Dataset) -> bool:
        """Whether it has anything to give the blend on this data."""
        return True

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
    """A model that links artists to artists, and scores by `likes @ links`."""

    links: Operand

    through = "artist"

    @classmethod
    def of(cls, links: Matrix) -> Self:
        return cls(Operand.of(links))

    def score(self, histories: Histories) -> Scores:
        return ProductScores(histories.likes, self.links)


@dataclass(frozen=True)
class MemoryBased(Model):
    """A model that learns nothing, and scores straight from the fitted users' listens."""

    taste: Taste

    inputs = ()
    needs = (Taste,)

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

"""What every fitted part of the recommender declares, and how the parts are fitted."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self, TypeVar, cast

from recsys.config.settings import Settings
from recsys.data.dataset import Dataset
from recsys.data.feedback import with_feedback
from recsys.kernels.engine import Engine

Fitted = TypeVar("Fitted", bound="Component")


class Component(ABC):
    """Something fitted to a dataset: a frozen dataclass of arrays, numbers and other components.

    The declarations decide when a stage is recomputed, what two data splits can share, and what
    erasure blanks. `saving` stores the fields.
    """

    inputs: ClassVar[tuple[str, ...]] = ()
    """The parts of the dataset that `fit` reads itself."""
    reads: ClassVar[tuple[str, ...]] = ()
    """The settings that `fit` reads, as sections or single keys."""
    needs: ClassVar[tuple[type["Component"], ...]] = ()
    """The components that `fit` asks the fitter for."""
    user_axes: ClassVar[Mapping[str, tuple[int, ...]]] = {}
    """For each field that has any, its axes that run over users."""

    @classmethod
    @abstractmethod
    def fit(cls, data: Dataset, settings: Any, fitter: "Fitter") -> Self:
        """`settings` is what `own_settings` picks."""

    @classmethod
    def own_settings(cls, settings: Settings) -> Any:
        """By default, the section of the first setting that the component reads."""
        return getattr(settings, cls.reads[0].partition(".")[0]) if cls.reads else None

    @classmethod
    def own_values(cls, settings: Settings) -> dict[str, Any]:
        """The value of each setting that the component itself reads, by its full name."""
        return setting_values(settings, cls.reads)

    @classmethod
    def own_needs(cls, settings: Settings) -> Sequence[type["Component"]]:
        """`needs`, for a component whose parts depend on the settings."""
        return cls.needs


def setting_values(settings: Settings, names: Iterable[str]) -> dict[str, Any]:
    values = {}
    for name in names:
        section, _, key = name.partition(".")
        found = getattr(settings, section)
        if isinstance(found, dict):
            found = {each: part.model_dump() for each, part in found.items()}
            values[section] = [[each, part] for each, part in found.items()]  # their order counts
        else:
            dumped = found.model_dump(include={key} if key else None)
            values |= {f"{section}.{each}": value for each, value in dumped.items()}
    return values


class Dependencies(NamedTuple):
    """All that some components depend on, directly or through the components they need."""

    components: list[type[Component]]
    inputs: list[str]
    settings: dict[str, Any]

    @staticmethod
    def of(wanted: Iterable[type[Component]], settings: Settings) -> "Dependencies":
        found = list(dict.fromkeys(wanted))
        for component in found:  # the list grows as it is walked
            found += [part for part in component.own_needs(settings) if part not in found]
        inputs = dict.fromkeys(name for component in found for name in component.inputs)
        values = [component.own_values(settings) for component in found]
        return Dependencies(found, list(inputs), {k: v for own in values for k, v in own.items()})


class Fitter:
    """Fits components to one dataset under one set of settings, each of them once."""

    def __init__(
        self, data: Dataset, settings: Settings, engine: Engine, fitted: Iterable[Component] = ()
    ) -> None:
        self.data, self.settings, self.engine = data, settings, engine
        self._fitted: dict[type, Any] = {type(component): component for component in fitted}
        self._locks: dict[type, threading.Lock] = {}

    def fit(self, component: type[Fitted]) -> Fitted:
        with self._locks.setdefault(component, threading.Lock()):
            if component not in self._fitted:
                own = component.own_settings(self.settings)
                self._fitted[component] = component.fit(self.data, own, self)
        return cast(Fitted, self._fitted[component])

    def given(self, *components: Component) -> "Fitter":
        """A fitter that takes these components as they are."""
        return Fitter(self.data, self.settings, self.engine, [*self._fitted.values(), *components])

    def using(self, engine: Engine) -> "Fitter":
        return Fitter(self.data, self.settings, engine, self._fitted.values())

    def keeping(self, wanted: Collection[type[Component]]) -> "Fitter":
        """A fitter that holds only these of the fitted components, so that the rest are freed."""
        kept = [each for kind, each in self._fitted.items() if kind in wanted]
        return Fitter(self.data, self.settings, self.engine, kept)

    def on(self, data: Dataset) -> "Fitter":
        """A fitter for other data. It keeps the fitted components whose inputs are the same."""

        def shared(name: str) -> bool:
            new, old = data.arrays_of(name), self.data.arrays_of(name)
            return list(map(id, new)) == list(map(id, old))

        kept = [
            each
            for kind, each in self._fitted.items()
            if all(map(shared, Dependencies.of([kind], self.settings).inputs))
        ]
        return Fitter(data, self.settings, self.engine, kept)

    def for_serving(self) -> "Fitter":
        """A fitter on the part of the data that users' lists may be made from."""
        return self.on(with_feedback(self.data.for_serving(self.settings.friends.stored_once)))

    def under(self, settings: Settings) -> "Fitter":
        """A fitter for other settings. It keeps the fitted components that they do not change."""
        kept = [
            each
            for kind, each in self._fitted.items()
            if Dependencies.of([kind], settings) == Dependencies.of([kind], self.settings)
        ]
        return Fitter(self.data, settings, self.engine, kept)

"""Takes a fitted component apart into named arrays and plain values, and puts it together again.

The walk follows the type annotations of the fields, so what is stored names no class and holds no
pickle. A component that several others share is stored once, under its own name. So is a
record that sets `stored_by_name`. Either can be loaded without the rest. Further fits of the same
class, as an experiment's variants have, are stored as `NAME#2` and so on.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cache
from types import UnionType
from typing import Any, TypeVar, cast, get_args, get_origin, get_type_hints

import numpy as np
from pydantic import BaseModel

from recsys.data.sparse import Matrix
from recsys.models.component import Component
from recsys.models.model import Model
from recsys.registry import model_class

Loaded = TypeVar("Loaded")

ELSEWHERE = "@"
"""After a field's path, it gives the name of a fit that is not the first of its class."""


@dataclass
class Saved:
    arrays: dict[str, Any] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    """Everything but the arrays, in a form that JSON can hold."""
    user_axes: dict[str, tuple[int, ...]] = field(default_factory=dict)


@dataclass(frozen=True)
class LazyArrays(Mapping[str, Any]):
    """Arrays that are read only when they are asked for."""

    paths: Collection[str]
    read: Callable[[str], Any]

    def __getitem__(self, path: str) -> Any:
        if path not in self.paths:
            raise KeyError(path)
        return self.read(path)

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def __len__(self) -> int:
        return len(self.paths)


def save(whole: Any) -> Saved:
    saved = Saved()
    fits: dict[str, list[int]] = {}  # by name, the `id` of each record that is stored under it

    def walk(path: str, value: Any) -> None:
        if _is_array(value):
            saved.arrays[path] = value
        elif isinstance(value, BaseModel):
            saved.values[path] = value.model_dump()
        elif _is_record(type(value)):
            if isinstance(value, Model):
                saved.values[path] = value.name
            elif path:
                saved.values[path] = True
            if own_name := _path_of(type(value), ""):
                known = fits.setdefault(own_name, [])
                is_stored = id(value) in known
                known += [] if is_stored else [id(value)]
                if number := known.index(id(value)):
                    own_name = saved.values[f"{path}{ELSEWHERE}"] = f"{own_name}#{number + 1}"
                if is_stored:
                    return
                path = own_name
            for name in _field_types(value.__class__):
                walk(f"{path}.{name}", getattr(value, name))
            for name, axes in getattr(value, "user_axes", {}).items():
                under = (each for each in saved.arrays if f"{each}.".startswith(f"{path}.{name}."))
                saved.user_axes |= dict.fromkeys(under, axes)
        elif isinstance(value, dict) and any(map(_is_array, value.values())):
            saved.values[path] = list(value)
            saved.arrays |= {f"{path}.{key}": array for key, array in value.items()}
        elif isinstance(value, tuple) and all(isinstance(part, str) for part in value):
            saved.values[path] = list(value)
        elif isinstance(value, tuple):
            saved.values[path] = len(value)
            for place, part in enumerate(value):
                walk(f"{path}.{place}", part)
        else:
            saved.values[path] = value.item() if isinstance(value, np.generic) else value

    walk("", whole)
    return saved


def load(kind: type[Loaded], arrays: Mapping[str, Any], values: Mapping[str, Any]) -> Loaded:
    components: dict[str, Any] = {}

    def walk(path: str, kind: Any) -> Any:
        if path in arrays:
            return arrays[path]
        if values.get(path, True) is None:
            return None
        if get_origin(kind) is UnionType:
            kind = get_args(kind)[0]
        if get_origin(kind) is tuple and isinstance(values[path], list):
            return tuple(values[path])
        if get_origin(kind) is tuple:
            return tuple(
                walk(f"{path}.{place}", get_args(kind)[0]) for place in range(values[path])
            )
        if get_origin(kind) is Mapping:
            return {key: arrays[f"{path}.{key}"] for key in values[path]}
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            return kind(**values[path])
        if kind is Model:
            kind = model_class(values[path])
        if not _is_record(kind):
            return values[path]
        path = values.get(f"{path}{ELSEWHERE}") or _path_of(kind, path)
        if path in components:
            return components[path]
        built = kind(*(walk(f"{path}.{name}", each) for name, each in _field_types(kind).items()))
        if isinstance(built, Component):
            components[path] = built
        return built

    return cast(Loaded, walk("", kind))


def holds(values: Mapping[str, Any], kind: type) -> bool:
    """Whether a component of this type is among what was saved."""
    return any(path.startswith(f"{_path_of(kind, '')}.") for path in values)


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray | Matrix)


def _is_record(kind: Any) -> bool:
    return is_dataclass(kind) or hasattr(kind, "_fields")


def _path_of(kind: type, path: str) -> str:
    by_name = issubclass(kind, Component) or hasattr(kind, "stored_by_name")
    return getattr(kind, "name", kind.__name__) if by_name else path


@cache
def _field_types(kind: Any) -> dict[str, Any]:
    hints = get_type_hints(kind)
    names = [each.name for each in fields(kind)] if is_dataclass(kind) else kind._fields
    return {name: hints[name] for name in names}

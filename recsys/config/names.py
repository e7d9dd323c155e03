"""Finds settings by dotted names of any depth, such as `shelves.metal.kind`."""

import difflib
from collections.abc import Iterator
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from recsys.config.settings import Settings


def types_of(name: str) -> list[Any]:
    """The types that a setting's value may have; none if there is no such setting."""
    types: list[Any] = [Settings]
    for key in name.split("."):
        types = [option for kind in types for child in _at(kind, key) for option in _options(child)]
    return types if all(name.split(".")) else []


def takes_text(name: str) -> bool:
    types = [kind for kind in types_of(name) if kind is not NoneType]
    return bool(types) and all(isinstance(kind, type) and issubclass(kind, str) for kind in types)


def as_written(value: Any) -> Any:
    """Settings as nested dicts. Unlike `model_dump`, this masks no password."""
    if isinstance(value, BaseModel):
        aliases = {name: field.alias for name, field in type(value).model_fields.items()}
        return {aliases.get(name) or name: as_written(child) for name, child in value}
    if isinstance(value, dict):
        return {name: as_written(child) for name, child in value.items()}
    return value


def describe_unknown(name: str) -> str:
    close = difflib.get_close_matches(name, list(_names(Settings, name.split("."))), n=1)
    hint = f"Did you mean {close[0]}?" if close else "docs/settings.md lists them all."
    return f"There is no setting {name}. {hint}"


def _fields(kind: Any) -> dict[str, Any]:
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        return {field.alias or name: field.annotation for name, field in kind.model_fields.items()}
    return {}


def _at(kind: Any, key: str) -> list[Any]:
    """The type under `key` of a section, or of a dict whose keys the user chooses."""
    if get_origin(kind) is dict:
        return [get_args(kind)[1]]
    if key in _fields(kind):
        return [_fields(kind)[key]]
    takes_any = kind is Any or getattr(kind, "model_config", {}).get("extra") == "allow"
    return [Any] if takes_any else []


def _options(kind: Any) -> list[Any]:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Literal:
        return [type(choice) for choice in arguments]
    if origin is Annotated:
        return _options(arguments[0])
    if origin in (Union, UnionType):
        return [option for member in arguments for option in _options(member)]
    return [kind]


def _names(kind: Any, like: list[str]) -> Iterator[str]:
    """Every name under a section. Keys that the user chooses are taken from `like`."""
    for key in like[:1] if get_origin(kind) is dict else _fields(kind):
        yield key
        for option in _options(_at(kind, key)[0]):
            yield from (f"{key}.{name}" for name in _names(option, like[1:]))

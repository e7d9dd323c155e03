"""Compares the settings that shape results, between releases or with a config."""

from collections.abc import Iterator
from typing import Any

from recsys.releases.manifest import Manifest

OPERATIONAL = "storage", "export", "schedule", "monitor", "compute", "sources", "publish", "gate"
"""Sections that decide how the job runs, and not what it computes."""
SHAPES_RESULTS = "gate.beat_popular"
"""The one setting in those sections that does."""


def result_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """By full name. `settings` is a `model_dump`."""
    return {
        name: value
        for name, value in flattened(settings)
        if name.partition(".")[0] not in OPERATIONAL or name == SHAPES_RESULTS
    }


def settings_of(manifest: Manifest) -> dict[str, Any]:
    """Those that the release's tables were computed with.

    A setting that only the stages left out by `run --only` read has its earlier value.
    """
    values = result_settings(manifest.settings)
    used = [dict(flattened(_sections_as_dicts(basis))) for basis in manifest.stages.values()]
    for name, value in values.items():
        found = [basis[name] for basis in used if name in basis]
        values[name] = found[-1] if found and value not in found else value
    return values


def changed_settings(before: dict[str, Any], after: dict[str, Any]) -> list[tuple[str, Any, Any]]:
    """Each name with its two values, of which a missing one is None."""
    pairs = [(name, before.get(name), after.get(name)) for name in sorted({*before, *after})]
    return [(name, was, now) for name, was, now in pairs if was != now]


def flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The values in nested dicts, with dotted names."""
    for name, value in values.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _sections_as_dicts(basis: dict[str, Any]) -> dict[str, Any]:
    """A basis holds a section of named parts, such as `shelves`, as a list of pairs."""
    return {k: dict(v) if isinstance(v, list) and "." not in k else v for k, v in basis.items()}

"""Decides which users are in which variant.

A hash of a user's id puts them in one of 10,000 buckets, for good. Each variant takes free buckets
in an order that its experiment's name salts, and keeps them while it runs. No fixed rule could let
every share grow without moving users between variants, so the warehouse remembers the buckets.
"""

import base64
import hashlib
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from recsys.config.experiments import BUCKETS, CONTROL, Variant, dotted, is_variable
from recsys.config.settings import Settings
from recsys.data.hashing import mixed
from recsys.data.sparse import Array


class Arm(NamedTuple):
    """A variant or the control of one experiment: a row of `experiment_variants`."""

    experiment: str
    variant: str
    design: str
    settings: str
    """JSON of all that its lists are made with, where that is not the default."""
    buckets: str
    """A bit for each bucket, in base64."""

    @property
    def holds(self) -> Array:
        """True for each of its buckets."""
        return np.unpackbits(np.frombuffer(base64.b64decode(self.buckets), np.uint8)).view(np.bool_)

    def differences(self, other: "Arm") -> list[str]:
        """The names of the settings in which the two differ."""
        mine, theirs = ({"design": arm.design, **json.loads(arm.settings)} for arm in (self, other))
        return sorted(name for name in mine | theirs if mine.get(name) != theirs.get(name))


def text_keys(texts: Sequence[str]) -> Array:
    """A uint64 for each text: the first 8 bytes of the SHA-256 of `recsys:` and the text."""
    digests = b"".join(hashlib.sha256(f"recsys:{text}".encode()).digest()[:8] for text in texts)
    return np.frombuffer(digests, ">u8").astype(np.uint64)


def salted(keys: Array, name: str) -> Array:
    return mixed(keys, int(text_keys([name])[0]))


def buckets_of(keys: Array) -> Array:
    return (keys % np.uint64(BUCKETS)).astype(np.intp)


def allocate(settings: Settings, earlier: Sequence[Arm]) -> list[Arm]:
    """The arms of the experiments in the settings. No bucket is in two, and every one is in one.

    `earlier` has each arm as it last was, the running ones first. They keep what buckets they can.
    """
    sizes = {key: variant.buckets for key, variant in settings.variants.items()}
    controls = _control_sizes(settings, BUCKETS - sum(sizes.values()))
    before = {(arm.experiment, arm.variant): arm.holds for arm in earlier}
    held = {key: np.zeros(BUCKETS, np.bool_) for key in sizes | controls}
    orders = {
        name: np.argsort(salted(np.arange(BUCKETS), name), kind="stable")
        for name in settings.experiments
    }
    free = np.ones(BUCKETS, np.bool_)
    for wanted in sizes, controls:  # a variant may take a control's buckets, and never the reverse
        kept = [(key, before[key]) for key in before if key in wanted]
        for key, allowed in *kept, *((key, free) for key in sorted(wanted)):
            order = orders[key[0]]
            taken = order[(free & allowed)[order]][: wanted[key] - held[key].sum()]
            held[key][taken], free[taken] = True, False
    return [
        Arm(
            *(experiment, name, settings.experiments[experiment].design),
            _described(settings, settings.variants.get((experiment, name))),
            base64.b64encode(np.packbits(buckets).tobytes()).decode(),
        )
        for (experiment, name), buckets in sorted(held.items())
    ]


def changed_arms(arms: Sequence[Arm], running: Sequence[Arm]) -> Iterator[str]:
    """For the gate: each running experiment in which a variant or the control has new settings."""
    now = {(arm.experiment, arm.variant): arm for arm in arms}
    changes: dict[str, set[str]] = {}
    for arm in running:
        if differences := arm.differences(now.get((arm.experiment, arm.variant), arm)):
            changes.setdefault(arm.experiment, set()).update(differences)
    for experiment, names in changes.items():
        yield (
            f"{', '.join(sorted(names))} changed under the running experiment {experiment!r}, so "
            "its count would start again (undo the change, or give the experiment a new name)"
        )


def _control_sizes(settings: Settings, free: int) -> dict[tuple[str, str], int]:
    """The buckets outside every variant, divided among the splits by the size of their variants.

    Interleaving needs no control users, so it gets them only if there is no split.
    """
    experiments = dict(sorted(settings.experiments.items()))
    splits = [name for name, each in experiments.items() if each.design == "split"] or experiments
    weights = np.cumsum(
        [
            sum(variant.buckets for variant in each.variants.values()) * (name in splits)
            for name, each in experiments.items()
        ]
    )
    sizes = np.diff(weights * free // weights[-1], prepend=0)
    return {(name, CONTROL): int(size) for name, size in zip(experiments, sizes, strict=True)}


def _described(settings: Settings, variant: Variant | None) -> str:
    own = settings.of_variant(variant) if variant else settings
    given = dotted(own.model_dump(exclude_defaults=True))
    values: dict[str, Any] = {name: value for name, value in given.items() if is_variable(name)}
    if variant and variant.list_name:
        values["list_name"] = variant.list_name
    return json.dumps(values, sort_keys=True, ensure_ascii=False)

"""Hands what the blend learned from one release on to the next."""

from pathlib import Path
from typing import Any

import pyarrow as pa

from recsys.config.settings import Settings
from recsys.models import saving
from recsys.models.component import Dependencies
from recsys.pipeline.code_version import outside_versions, scoring_version
from recsys.ranking.blend import Blend
from recsys.ranking.selection import Memory
from recsys.releases.artifacts import ARTIFACT_SUFFIX, Artifact

MEMORY = "training"


def memory_artifact(memory: Memory, settings: Settings) -> Artifact:
    saved, nobody = saving.save(memory), pa.array([], pa.string())
    metadata = {"values": saved.values, "basis": _basis(settings)}
    return Artifact(nobody, nobody, saved.arrays, metadata, version=1)


def load_memory(folder: Path | None, settings: Settings) -> Memory | None:
    """What the release in this folder learned, if that was by the same code and settings."""
    path = folder and folder / f"{MEMORY}{ARTIFACT_SUFFIX}"
    if not path or not path.exists():
        return None
    artifact = Artifact.load(path)
    if artifact.metadata["basis"] != _basis(settings):
        return None
    return saving.load(Memory, artifact.arrays, artifact.metadata["values"])


def _basis(settings: Settings) -> dict[str, Any]:
    needs = Dependencies.of([Blend], settings)
    return {"code": scoring_version(), **outside_versions(needs.components), **needs.settings}

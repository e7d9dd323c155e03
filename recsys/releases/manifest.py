"""What is known of a release: where it came from, and what its folder should hold."""

import json
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from recsys.errors import RecsysError
from recsys.releases.release_file import is_whole

FORMAT_VERSION = 2
RESULTS_FILE = "results.duckdb"
MANIFEST_FILE = "manifest.json"
ARTIFACT_SUFFIX = ".arrow"
ARROW_END = b"ARROW1"
REFRESHED = "refreshed"
"""The artifact of the users whom refreshes have rescored. It is also the key that marks a stage
whose tables a refresh has changed, so that the next run computes it."""


@dataclass
class Manifest:
    run_id: int
    previous_run_id: int | None
    """The release that was live before this one."""
    settings: dict[str, Any]
    fingerprints: dict[str, str]
    """A checksum of each input."""
    row_counts: dict[str, int]
    stages: dict[str, dict[str, Any]]
    """For each stage that has ever run, all that its tables were computed from."""
    accuracy: dict[str, Any] | None
    format_version: int = 0
    """A manifest of format 0 has none of the fields from here on."""
    tables: list[dict[str, Any]] = field(default_factory=list)
    """The declaration of each table of lists."""
    artifacts: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The version and features of each."""
    input_sizes: list[dict[str, Any]] = field(default_factory=list)
    """The sizes of the inputs of recent releases, this one's last, for the gate."""
    refresh: dict[str, Any] | None = None
    """None for a run's release. A refresh notes the `run_id` and `published_at` of the run that it
    builds on, and how many users' lists are `appended` at the ends of the tables."""
    models: dict[str, list[str]] = field(default_factory=dict)
    """From format 2 on, each stage's artifacts: its model, its users, and any it borrows from."""
    preview: dict[str, Any] | None = None
    """None unless it was built as a preview. `held` lists the gate's reasons to hold it. In the
    ledger's copy, promotion adds its `position` among the releases, and sets `previous_run_id`."""

    @property
    def fitted_by(self) -> int:
        """The number of the run that made this release, or that this refresh builds on."""
        return int(self.refresh["run_id"]) if self.refresh else self.run_id

    @property
    def cfbis_input(self) -> str | None:
        """Whether the neighbour tables come from `ratings` or from `listens`."""
        return self.stages.get("neighbors", {}).get("cfbis_input")

    @property
    def fitted_at(self) -> datetime | None:
        """For a refresh, when the run that it builds on was published."""
        if not self.refresh:
            return None
        return datetime.fromisoformat(self.refresh["published_at"]).replace(tzinfo=UTC)

    def differs_from(self, fingerprints: dict[str, str]) -> list[str]:
        """The inputs that have changed. One that the release did not know of counts as empty."""
        return [
            name
            for name, value in fingerprints.items()
            if value != self.fingerprints.get(name, value if name.endswith("_times") else "0:None")
        ]

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1)

    @staticmethod
    def from_json(text: str) -> "Manifest":
        values = dict(json.loads(text))
        if values.get("format_version", 0) > FORMAT_VERSION:
            raise RecsysError(
                f"Release {values.get('run_id')} was written by a newer recsys. Upgrade recsys."
            )
        return Manifest(**values)


@dataclass(frozen=True)
class Release:
    folder: Path
    manifest: Manifest

    @property
    def run_id(self) -> int:
        return self.manifest.run_id

    @property
    def results(self) -> Path:
        return self.folder / RESULTS_FILE

    def artifact_files(self) -> dict[str, Path]:
        """By name: the files in its folder, and those that its manifest says should be there."""
        manifest = self.manifest
        names = {*manifest.artifacts, *(p.stem for p in self.folder.glob(f"*{ARTIFACT_SUFFIX}"))}
        if not manifest.format_version:
            makers = {"recommendations": "lists", "neighbors": "predictor"}
            names |= {name for stage, name in makers.items() if stage in manifest.stages}
        return {name: self.artifact_path(name) for name in sorted(names)}

    def artifact_path(self, name: str) -> Path:
        return self.folder / f"{name}{ARTIFACT_SUFFIX}"

    def drop_artifact(self, name: str) -> None:
        self.artifact_path(name).unlink(missing_ok=True)
        self.manifest.artifacts.pop(name, None)

    def damaged_files(self) -> list[Path]:
        """Its files that are missing or truncated."""
        damaged = [path for path in self.artifact_files().values() if not _ends_as_arrow(path)]
        return damaged if is_whole(self.results) else [self.results, *damaged]


def _ends_as_arrow(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - len(ARROW_END), len(ARROW_END)))
            return file.read() == ARROW_END
    except FileNotFoundError:
        return False

"""The kept releases: a folder each, with the results as computed and what was known of them."""

import json
import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import duckdb

from recsys.config import Config
from recsys.errors import RecsysError
from recsys.releases.release_file import reading
from recsys.warehouse.files import TEMPORARY, share_like_warehouse, share_results, sync, write_text

RESULTS_FILE = "results.duckdb"
MANIFEST_FILE = "manifest.json"
DRAFT = ".draft-"
ABANDONED_SECONDS = 3600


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
    tables: list[dict[str, Any]] = field(default_factory=list)
    artifacts: dict[str, dict[str, Any]] = field(default_factory=dict)

    @property
    def cfbis_input(self) -> str | None:
        """Whether the neighbour tables come from `ratings` or from `listens`."""
        return self.stages.get("neighbors", {}).get("cfbis_input")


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

    def save_manifest(self, config: Config) -> None:
        write_text(self.folder / MANIFEST_FILE, json.dumps(asdict(self.manifest), indent=1))
        share_like_warehouse(config, self.folder / MANIFEST_FILE)


def kept_ids(config: Config) -> list[int]:
    folders = config.releases.glob(f"*/{MANIFEST_FILE}")
    return sorted(int(path.parent.name) for path in folders if path.parent.name.isdigit())


def load_release(config: Config, run_id: int | None) -> Release | None:
    folder = config.releases / str(run_id)
    try:
        text = (folder / MANIFEST_FILE).read_text(encoding="utf-8")
    except FileNotFoundError:
        return None
    return Release(folder, Manifest(**json.loads(text)))


class Stamp(NamedTuple):
    run_id: int
    published_at: datetime


def live_stamp(config: Config) -> Stamp | None:
    """The published file itself says which release is live: its rename is the commit."""
    if not config.published.exists():
        return None
    try:
        with reading(config.published) as db:
            return Stamp(*db.execute("SELECT run_id, published_at FROM release").fetchall()[0])
    except duckdb.Error as error:
        raise RecsysError(
            f"Cannot read {config.published}: {error}. If it is damaged, remove it; "
            "`recsys rollback` or `recsys run` then replaces it."
        ) from None


def live_run_id(config: Config) -> int | None:
    stamp = live_stamp(config)
    return stamp.run_id if stamp else None


def live_release(config: Config) -> Release | None:
    return load_release(config, live_run_id(config))


@contextmanager
def drafting(config: Config, run_id: int) -> Iterator[Path]:
    """A private folder to build a release in. It is removed unless `keep_draft` takes it."""
    if not config.releases.exists():
        config.releases.mkdir()
        share_like_warehouse(config, config.releases)
    folder = config.releases / f"{DRAFT}{run_id}"
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def keep_draft(config: Config, draft: Release) -> Release:
    """Flush a finished draft to disk, and move it among the kept releases."""
    draft.save_manifest(config)
    for path in [*draft.folder.rglob("*"), draft.folder]:
        (share_results if path == draft.results else share_like_warehouse)(config, path)
        sync(path)
    folder = draft.folder.rename(config.releases / str(draft.run_id))
    sync(config.releases)
    return Release(folder, draft.manifest)


def link_or_copy(source: str | Path, target: str | Path) -> None:
    """Files of a release are never edited, so two names can share one."""
    try:
        os.link(source, target)
    except OSError:  # the file system has no hard links
        shutil.copyfile(source, target)


def discard(config: Config, run_id: int) -> None:
    """Renamed first, so that a kill leaves a leftover to sweep and not half a release."""
    folder = config.releases / str(run_id)
    if folder.exists():
        shutil.rmtree(folder.rename(config.releases / f"{TEMPORARY}{run_id}"), ignore_errors=True)


def prune(config: Config, live: Release) -> None:
    """Keep the live release, the one before it, and then the newest."""
    preferred = live.run_id, live.manifest.previous_run_id
    by_worth = sorted(
        kept_ids(config), key=lambda run_id: (run_id in preferred, run_id), reverse=True
    )
    for run_id in by_worth[config.settings.storage.keep_releases :]:
        discard(config, run_id)


def sweep(config: Config, spare: str = "") -> None:
    """Remove what killed commands left, except the drafts that match `spare`.

    The caller holds the warehouse, as all who write these files do, bar the run with its draft.
    """
    # Small files and exports are written without the warehouse, so a young one may be in use.
    others = [
        path for place in (config.state, config.exports) for path in place.glob(f"{TEMPORARY}*")
    ]
    places = [
        config.data_dir,
        config.releases,
        *(config.releases / str(n) for n in kept_ids(config)),
    ]
    leftovers = [path for place in places for path in place.glob(f"{TEMPORARY}*")]
    leftovers += [
        path for path in config.releases.glob(f"{DRAFT}*") if not path.match(DRAFT + spare)
    ]
    for path in others:
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                leftovers.append(path)
    for path in leftovers:
        shutil.rmtree(path, ignore_errors=True)

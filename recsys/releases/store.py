"""The kept releases: a folder each, with the results as computed and what was known of them."""

import os
import shutil
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from recsys.config import Config
from recsys.releases.manifest import MANIFEST_FILE, Manifest, Release
from recsys.releases.release_file import Stamp, stamp_of
from recsys.warehouse.files import TEMPORARY, sync, write_state
from recsys.warehouse.permissions import make_folder, share_like_warehouse
from recsys.warehouse.scratch import sweep_scratch

DRAFT = ".draft-"
ABANDONED_SECONDS = 3600


def folder_of(config: Config, run_id: int | None) -> Path:
    return config.releases / str(run_id)


def kept_ids(config: Config) -> list[int]:
    """The number of each release that has a folder, whole or damaged."""
    return sorted(int(path.name) for path in config.releases.glob("*/") if path.name.isdecimal())


def load_release(config: Config, run_id: int | None) -> Release | None:
    """None if it has no readable manifest."""
    folder = folder_of(config, run_id)
    try:
        text = (folder / MANIFEST_FILE).read_text(encoding="utf-8")
        return Release(folder, Manifest.from_json(text))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def intact_release(config: Config, run_id: int | None) -> Release | None:
    """None unless every one of its files is whole."""
    release = load_release(config, run_id)
    return release if release and not release.damaged_files() else None


def save_manifest(config: Config, folder: Path, manifest: Manifest) -> None:
    write_state(config, folder / MANIFEST_FILE, manifest.to_json())


def live_stamp(config: Config) -> Stamp | None:
    """The published file itself says which release is live: its rename is the commit.

    None if it is missing or damaged.
    """
    return stamp_of(config.published)


def live_run_id(config: Config) -> int | None:
    stamp = live_stamp(config)
    return stamp.run_id if stamp else None


def live_release(config: Config) -> Release | None:
    return load_release(config, live_run_id(config))


def new_draft(config: Config, run_id: int) -> Path:
    """A private folder to build a release in. Call it with the warehouse held."""
    make_folder(config, config.releases)
    folder = config.releases / f"{DRAFT}{run_id}"
    folder.mkdir(mode=0o700)
    return folder


def keep_draft(config: Config, draft: Release) -> Release:
    """Flush a finished draft to disk, and move it among the kept releases."""
    save_manifest(config, draft.folder, draft.manifest)
    for path in [*draft.folder.rglob("*"), draft.folder]:
        share_like_warehouse(config, path)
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
    folder = folder_of(config, run_id)
    if folder.exists():
        shutil.rmtree(folder.rename(config.releases / f"{TEMPORARY}{run_id}"), ignore_errors=True)


def prune(config: Config, live: Manifest, states: Mapping[int, str]) -> None:
    """Keep the live release, the one before it, and then the newest that were not rolled back.

    Refreshes take no run's place. One is kept only while it is live, or the one before. `states`
    is in the order of publishing. Staged releases take no place either, and are left alone.
    """
    most, refresh = config.settings.storage.keep_releases, live.refresh
    recent = [live.run_id, live.previous_run_id][:most]
    preferred = [*recent, refresh["run_id"] if refresh else None]
    kept = {n: load_release(config, n) for n in kept_ids(config) if states.get(n) != "staged"}
    places = {run_id: place for place, run_id in enumerate(states)}
    refreshes = {n for n, release in kept.items() if release and release.manifest.refresh}
    best_first = sorted(
        set(kept) - refreshes,
        key=lambda n: (n in preferred, states.get(n) != "rolled_back", places.get(n, -1)),
        reverse=True,
    )
    for run_id in [*best_first[most:], *refreshes.difference(recent)]:
        discard(config, run_id)


def prune_previews(config: Config, states: Mapping[int, str]) -> None:
    """A preview goes once `storage.keep_releases` later runs or previews are kept."""
    releases = [load_release(config, run_id) for run_id in states]
    runs = [release.run_id for release in releases if release and not release.manifest.refresh]
    newest = runs[-config.settings.storage.keep_releases :]
    for run_id, state in states.items():
        if state == "staged" and run_id not in newest:
            discard(config, run_id)


def sweep(config: Config, spare: str = "", thorough: bool = False) -> list[Path]:
    """Remove what killed commands left, except the drafts that match `spare`. Returns what stayed.

    The caller holds the warehouse, so no one else is writing these files, except a run its draft.
    `thorough` also removes the files of exports in progress, which then fail.
    """
    places = {
        config.data_dir,
        config.releases,
        *(path.resolve().parent for path in (config.warehouse, config.published)),
        *(folder_of(config, run_id) for run_id in kept_ids(config)),
        *([config.exports] if thorough else []),
    }
    leftovers = [path for place in places for path in place.glob(f"{TEMPORARY}*")]
    leftovers += [
        path for path in config.releases.glob(f"{DRAFT}*") if not path.match(DRAFT + spare)
    ]
    # Small files and exports are written without the warehouse, so a young one may be in use.
    for path in [*config.state.glob(f"{TEMPORARY}*"), *config.exports.glob(f"{TEMPORARY}*")]:
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                leftovers.append(path)
    for path in leftovers:
        with suppress(OSError):
            path.unlink()
        shutil.rmtree(path, ignore_errors=True)
    sweep_scratch(config)
    return [path for path in leftovers if path.exists()]

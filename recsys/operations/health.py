"""Looks for damaged files and for sinks that are behind. It changes nothing."""

from collections.abc import Iterator

from recsys.config import Config
from recsys.releases import sinks, store
from recsys.releases.exports import Exports, exported_files
from recsys.releases.publisher import mark_of
from recsys.releases.release_file import is_whole
from recsys.warehouse.files import try_lock

REPAIR = "`recsys run` repairs that."


def damage(config: Config, live_id: int | None) -> Iterator[str]:
    kept = store.kept_ids(config)
    releases = [store.load_release(config, run_id) for run_id in kept]
    only_previews = all(release and release.manifest.preview for release in releases)
    was_published = not only_previews or (kept and sinks.receipt_of(config, sinks.PUBLISHED).run_id)
    if (was_published or config.published.exists()) and not is_whole(config.published):
        yield f"{config.published} is missing or damaged. {REPAIR}"
    for run_id in sorted({*kept, *([live_id] if live_id else [])}):
        # A release that is gone by now has been pruned by a run.
        lost = not store.intact_release(config, run_id)
        if lost and (run_id in store.kept_ids(config) or run_id == store.live_run_id(config)):
            yield f"Files of {store.folder_of(config, run_id)} are missing or damaged. {REPAIR}"
    for path in Exports(config).damaged_files():
        yield f"{path} is missing or damaged. {REPAIR}"


def sinks_behind(config: Config, running: bool) -> Iterator[str]:
    """A sink that a command is bringing up to date just now counts only if it has failed."""
    exported = config.settings.export.after_run or exported_files(config)
    names = [sinks.PUBLISHED, sinks.WRITE_BACK, *([sinks.EXPORTS] if exported else [])]
    names += [sink.name for sink in sinks.remote_sinks(config)]
    receipts, live = sinks.receipts(config), sinks.receipt_of(config, sinks.PUBLISHED)
    for name in names:
        held = receipts.get(name)
        if not sinks.is_behind(config, name) or (not held and name in sinks.LOCAL):
            continue
        if (held and held.failed) or not (running or _is_busy(config, name)):
            has = f"release {held.run_id}" if held and held.run_id else "no release"
            lacks = "the latest change" if held and held.run_id == live.run_id else "it"
            lacks = "an erasure" if held and held.erasures < live.erasures else lacks
            yield (
                f"Behind: {name}, with {has}. Release {live.run_id} is live, and this copy lacks "
                f"{lacks}. `recsys publish` catches up, or says why not."
            )
    if sinks.receipt_of(config, sinks.ERASURE).failed:
        yield "An erasure is unfinished. `recsys publish` finishes it, or says what is left."
    elif mark_of(config).exists() and not running and not _is_busy(config, sinks.PUBLISHED):
        yield "A block, erasure or release is unfinished. Check the disk, then `recsys publish`."
    yield from (f"{line}." for line in sinks.unreachable_erasures(config))


def _is_busy(config: Config, name: str) -> bool:
    locks = [config.state / "warehouse.lock"]
    if name not in sinks.LOCAL:
        locks.append(sinks.receipt_path(config, name).with_suffix(".lock"))
    for lock in locks:
        with try_lock(lock) as free:
            if not free:
                return True
    return False

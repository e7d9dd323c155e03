"""Who may read what. Kept files follow the warehouse; results follow `storage.published_mode`."""

import os
import stat
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recsys.config import Config

_umask_lock = threading.Lock()
_umasks: list[int] = []


def share_like_warehouse(config: Config, path: Path) -> None:
    """Give a file or folder the warehouse's owner, group and permissions."""
    warehouse = config.warehouse.stat()
    mode = stat.S_IMODE(warehouse.st_mode)
    if os.name == "posix":
        for owner in -1, warehouse.st_uid:
            with suppress(PermissionError):
                os.chown(path, owner, warehouse.st_gid)
        if path.stat().st_gid != warehouse.st_gid:
            mode &= ~stat.S_IRWXG
    path.chmod(_for_folder(mode) if path.is_dir() else mode)


def share_results(config: Config, path: Path) -> None:
    """Make results read-only, for the warehouse's readers or as the operator says."""
    share_like_warehouse(config, path)
    wanted = config.settings.storage.published_mode
    readers = (int(wanted, 8) if wanted else path.stat().st_mode) & 0o444
    path.chmod(_for_folder(readers) | path.stat().st_mode & 0o222 if path.is_dir() else readers)


def make_folder(config: Config, folder: Path) -> None:
    """Create a folder, if it is missing, that is as private as the warehouse."""
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
        share_like_warehouse(config, folder)


def is_looser_than_warehouse(config: Config, path: Path) -> bool:
    return bool(path.stat().st_mode & ~config.warehouse.stat().st_mode & 0o066)


def apply_modes(config: Config, exports: list[Path]) -> None:
    """Tighten every kept file to the warehouse's mode, and open the results if that is asked."""
    private = _for_folder(stat.S_IMODE(config.warehouse.stat().st_mode))
    results = [path for path in (config.published, *exports) if path.exists()]
    own_exports = not config.settings.export.directory and config.exports.is_dir()
    results += [config.exports] if own_exports else []
    kept = [
        path
        for folder in (config.releases, config.state, config.scratch)
        for path in (folder, *folder.rglob("*"))
    ]
    wanted = config.settings.storage.published_mode
    for path in kept if wanted else kept + results:
        with suppress(OSError):  # it has just been removed, or is another account's
            mode = stat.S_IMODE(path.stat().st_mode)
            # The live release's results may be a second name of the published file.
            shared = wanted and config.published in results and path.samefile(config.published)
            if mode & 0o077 & ~private and not shared:
                path.chmod(mode & (private | ~0o077))
    if wanted:
        with suppress(PermissionError):
            for path in results:
                share_results(config, path)
            # A way through the folder, but never one that exposes the warehouse too.
            passage = (int(wanted, 8) & 0o044) >> 2 & ~private
            config.data_dir.chmod(stat.S_IMODE(config.data_dir.stat().st_mode) | passage)


@contextmanager
def creating_like(path: Path) -> Iterator[None]:
    """Narrow the umask to a file's mode, since DuckDB creates its log and spill by the umask."""
    with _umask_lock:
        usual = os.umask(0o077)
        _umasks.append(usual)
        with suppress(OSError):
            os.umask(usual | ~_for_folder(path.stat().st_mode) & 0o077)
    try:
        yield
    finally:
        with _umask_lock:  # threads may leave in any order; the last restores the first's
            os.umask(_umasks.pop())


def _for_folder(mode: int) -> int:
    return mode | (mode & 0o444) >> 2 | stat.S_IRWXU

"""Atomic writes, locks and permissions."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from recsys.config import Config

TEMPORARY = ".recsys-tmp-"


def log_of(path: Path) -> Path:
    return path.with_name(path.name + ".wal")


def sync(path: Path) -> None:
    """Flush a file or a folder's entries to disk. Never call this on an open database."""
    if os.name == "posix":
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def replacing(target: Path) -> Iterator[Path]:
    """Yield a private path to write; it then replaces `target` in one step, or not at all."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=TEMPORARY) as folder:
        draft = Path(folder) / target.name
        yield draft
        sync(draft)
        draft.replace(target)
    sync(target.parent)


def write_text(target: Path, text: str) -> None:
    with replacing(target) as draft:
        draft.write_text(text, encoding="utf-8")


@contextmanager
def try_lock(path: Path, wait: float = 0) -> Iterator[bool]:
    """Yield whether the lock was got. The system releases it when its process dies."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path)
    try:
        lock.acquire(timeout=wait)
    except Timeout:
        got = False
    else:
        got = True
    try:
        yield got
    finally:
        lock.release()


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
    path.chmod(mode | (mode & 0o444) >> 2 | stat.S_IRWXU if path.is_dir() else mode)


def make_folder(config: Config, folder: Path) -> None:
    """Create a folder, if it is missing, that is as private as the warehouse."""
    with suppress(FileExistsError):
        folder.mkdir(mode=0o700)
        share_like_warehouse(config, folder)


def share_results(config: Config, path: Path) -> None:
    """Make a file of results read-only, for the warehouse's readers or as the operator says."""
    share_like_warehouse(config, path)
    wanted = config.settings.storage.published_mode
    path.chmod((int(wanted, 8) if wanted else path.stat().st_mode) & 0o444)

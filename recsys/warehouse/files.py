"""Atomic writes and locks."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from recsys.config import Config
from recsys.warehouse.permissions import share_like_warehouse
from recsys.warehouse.permissions import share_results as share_results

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
    target = target.resolve()  # replacing a link would leave the old contents where it points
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


def write_state(config: Config, target: Path, text: str) -> None:
    """Write one of the job's own small files, as private as the warehouse."""
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=TEMPORARY)
    os.close(descriptor)
    draft = Path(name)
    try:
        draft.write_text(text, encoding="utf-8")
        share_like_warehouse(config, draft)
        sync(draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    sync(target.parent)


@contextmanager
def try_lock(path: Path, wait: float = 0) -> Iterator[bool]:
    """Yield whether the lock was got. The system releases it when its process dies."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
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

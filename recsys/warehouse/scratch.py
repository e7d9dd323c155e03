"""Private folders for working copies of input, kept where erasure can find them."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from recsys.config import Config
from recsys.warehouse.connection import require_warehouse
from recsys.warehouse.files import try_lock
from recsys.warehouse.permissions import make_folder


@contextmanager
def scratch_folder(config: Config) -> Iterator[Path]:
    """A folder that is removed afterwards, or by a later command if this process is killed."""
    require_warehouse(config)
    make_folder(config, config.scratch)
    folder = config.scratch / secrets.token_hex(8)
    with try_lock(folder.with_suffix(".lock")):
        try:
            folder.mkdir(mode=0o700)
            yield folder
        finally:
            _remove(folder)


def sweep_scratch(config: Config) -> list[Path]:
    """Remove the folders whose process has died. Returns those that remain."""
    for folder in config.scratch.glob("*/"):
        with try_lock(folder.with_suffix(".lock")) as abandoned:
            if abandoned:
                _remove(folder)
    return list(config.scratch.glob("*/"))


def _remove(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.with_suffix(".lock").unlink(missing_ok=True)

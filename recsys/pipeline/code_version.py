"""Checksums of source code, so that an upgrade is noticed whether or not its number changed."""

import hashlib
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from recsys.bundled_files import PACKAGE, ROOT


@cache
def code_version() -> str:
    """Of all of recsys."""
    return _of_files([*sorted(PACKAGE.rglob("*.py")), *sorted((ROOT / "sql").rglob("*.sql"))])


@cache
def scoring_version() -> str:
    """Of the code that turns stored models into scores."""
    folders = [PACKAGE / name for name in ("data", "kernels", "models", "ranking")]
    return _of_files(path for folder in folders for path in sorted(folder.rglob("*.py")))


def outside_versions(classes: Iterable[type]) -> dict[str, str]:
    """Of each other package that defines one of these classes, by its name."""
    packages = sorted({kind.__module__.partition(".")[0] for kind in classes} - {"recsys"})
    return {name: _of_package(name) for name in packages}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


@cache
def _of_package(name: str) -> str:
    module = sys.modules[name]
    folders = getattr(module, "__path__", [])
    files = [path for folder in folders for path in sorted(Path(folder).rglob("*.py"))]
    return _of_files(files or [Path(str(module.__file__))])


def _of_files(paths: Iterable[Path]) -> str:
    return digest(b"".join(path.read_bytes() for path in paths))

"""Checksums of source code, so that an upgrade is noticed whether or not its number changed.

Comments, docstrings and layout do not count in recsys's own code.
"""

import ast
import hashlib
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from platformdirs import user_cache_path

from recsys.bundled_files import PACKAGE, ROOT

SCORING = "data", "kernels", "models", "ranking", "serving", "experiments", "pipeline/stages"
"""The packages that turn a kept model into rows."""
COMPUTING = *SCORING, "config", "warehouse", "releases", "pipeline"
"""Those that have any part in what a run publishes."""


@cache
def code_version() -> str:
    python = {path for name in COMPUTING for path in (PACKAGE / name).rglob("*.py")}
    return of_meaning(sorted({*python, *(ROOT / "sql").rglob("*.sql")}))


@cache
def scoring_version() -> str:
    return of_meaning(sorted(path for name in SCORING for path in (PACKAGE / name).rglob("*.py")))


def outside_packages(classes: Iterable[type]) -> list[str]:
    """The other packages that define any of these classes."""
    return sorted({kind.__module__.partition(".")[0] for kind in classes} - {"recsys"})


def outside_versions(packages: Iterable[str]) -> dict[str, str]:
    """A checksum of all of each package's Python files; "" if it is not installed."""
    return {name: _of_package(name) for name in packages}


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def of_meaning(paths: Iterable[Path]) -> str:
    """A checksum of Python and SQL files, less their comments.

    Parsing them takes half a second, so the result is cached under a checksum of their bytes.
    """
    sources = [(path.suffix, path.read_bytes()) for path in paths]
    note = None
    with suppress(RuntimeError, KeyError, OSError):  # the account may have no home folder
        name = f"code-{digest(b''.join(text for _, text in sources))}"
        note = user_cache_path("recsys", ensure_exists=True) / name
        if len(cached := note.read_text()) == len(digest(b"")):
            return cached
    version = digest("".join(_meaning(suffix, text.decode()) for suffix, text in sources).encode())
    with suppress(OSError):
        if note:
            note.write_text(version)
    return version


def _meaning(suffix: str, text: str) -> str:
    if suffix == ".sql":
        return " ".join(re.sub(r"(?m)(^|\s)--\s.*", "", text).split())
    return ast.dump(_WithoutDocstrings().visit(ast.parse(text)))


class _WithoutDocstrings(ast.NodeTransformer):
    def visit_Expr(self, node: ast.Expr) -> ast.Expr | None:
        return None if isinstance(node.value, ast.Constant) else node


@cache
def _of_package(name: str) -> str:
    spec = find_spec(name)
    if not spec:
        return ""
    folders = spec.submodule_search_locations or []
    files = [path for folder in folders for path in sorted(Path(folder).rglob("*.py"))]
    return digest(b"".join(path.read_bytes() for path in files or [Path(str(spec.origin))]))

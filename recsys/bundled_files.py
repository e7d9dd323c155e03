"""Finds `sql/`, `migrations/` and the default `config.toml`, in a wheel or a checkout."""

from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent
ROOT = PACKAGE / "bundled" if (PACKAGE / "bundled").is_dir() else PACKAGE.parent


@cache
def named_sql(name: str) -> str:
    """The text of `sql/<name>.sql`."""
    return (ROOT / "sql" / f"{name}.sql").read_text(encoding="utf-8")

"""Sets up a project folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from recsys.bundled_files import ROOT
from recsys.config import Config, load_config
from recsys.warehouse.connection import create_warehouse


def init_project(path: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    """Write the default config at `path` if there is none; create or migrate its warehouse."""
    path = Path(path).expanduser()
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # it may come to hold a database's password
        path.write_bytes((ROOT / "config.toml").read_bytes())
    config = load_config(path, overrides)
    create_warehouse(config)
    return config

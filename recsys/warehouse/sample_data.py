"""Loads a generated music service into a warehouse."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from recsys.config import Config
from recsys.config.loading import DEMO_MARK
from recsys.data.synthetic import Shape, generate
from recsys.errors import RecsysError
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import run_named, scalar, transaction
from recsys.warehouse.project import init_project

DEMO_SHELVES = {
    "for_you": {"kind": "for_you"},
    "because": {"kind": "because"},
    "new": {"kind": "new", "days": 60},
    "trending": {"kind": "trending"},
    "rediscover": {"kind": "rediscover", "days": 120},
    "email": {"kind": "for_you", "length": 5, "repeat_after_days": 28},
}


def demo_project(folder: Path, users: int, overrides: Mapping[str, Any]) -> Config:
    """A project of sample data, in a new folder or one that an earlier demo made."""
    if folder.exists() and any(folder.iterdir()) and not (folder / DEMO_MARK).exists():
        raise RecsysError(f"{folder} holds other files. Give the demo a folder of its own.")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / DEMO_MARK).touch()
    path = folder / "config.toml"
    if not path.exists():
        import tomlkit

        init_project(path, overrides)
        with path.open("a", encoding="utf-8") as file:
            file.write("\n" + tomlkit.dumps({"shelves": DEMO_SHELVES}))
    config = init_project(path, overrides)
    with open_warehouse(config) as db:
        loaded = scalar(db, "SELECT count(*) FROM users")
    if not loaded:
        load_sample(config, Shape(users=users, artists=max(2000, users * 5 // 6)).lifelike())
        with open_warehouse(config) as db, transaction(db):
            run_named(db, "demo/steering")
    return config


def load_sample(config: Config, shape: Shape) -> None:
    with open_warehouse(config) as db, transaction(db):
        for table, rows in generate(shape):
            db.register("generated", rows)
            db.execute(f"INSERT INTO {table} BY NAME FROM generated")

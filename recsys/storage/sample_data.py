"""Loads a generated music service into a warehouse."""

from recsys.config import Config
from recsys.storage.database import transaction
from recsys.storage.warehouse import open_warehouse
from recsys.synthetic import Shape, generate


def load_sample(config: Config, shape: Shape) -> None:
    with open_warehouse(config) as db, transaction(db):
        for table, rows in generate(shape):
            db.register("generated", rows)
            db.execute(f"INSERT INTO {table} BY NAME FROM generated")

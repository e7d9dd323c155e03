"""Evaluates the models on a warehouse's data, or on any dataset."""

from collections.abc import Callable

import pandas as pd

from recsys.config import Config
from recsys.config.settings import Settings
from recsys.data.dataset import Dataset
from recsys.errors import ConfigError
from recsys.evaluation.estimates import Results
from recsys.evaluation.links import evaluate_links
from recsys.evaluation.lists import evaluate_lists
from recsys.evaluation.options import Options
from recsys.evaluation.ratings import evaluate_ratings
from recsys.kernels.engine import Engine
from recsys.machine import thread_count
from recsys.models.component import Fitter
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.snapshot import pull

KINDS: dict[str, Callable[[Fitter, Options], Results]] = {
    "links": evaluate_links,
    "lists": evaluate_lists,
    "ratings": evaluate_ratings,
}


def evaluate(config: Config, kind: str, options: Options | None = None) -> pd.DataFrame:
    """A row for each model, length and group. The warehouse is held only while it is read."""
    options = options or Options()
    with open_warehouse(config, read_only=True) as db:
        snapshot = pull(db)
    return evaluate_data(snapshot.data, config.settings, kind, options).table()


def evaluate_data(
    data: Dataset,
    settings: Settings,
    kind: str,
    options: Options | None = None,
) -> Results:
    if kind not in KINDS:
        raise ConfigError(f"Cannot evaluate {kind!r}. Choose from: {', '.join(KINDS)}.")
    return KINDS[kind](new_fitter(data, settings), options or Options())


def new_fitter(data: Dataset, settings: Settings) -> Fitter:
    return Fitter(data, settings, Engine(thread_count(settings.compute.threads)))

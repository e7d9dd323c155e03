"""A batch recommender on DuckDB. `Recommender` is the Python API."""

from typing import TYPE_CHECKING, Any

from recsys.errors import RecsysError

if TYPE_CHECKING:
    from recsys.api import Recommender

__all__ = ["Recommender", "RecsysError"]


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `recsys --help` does not pay for DuckDB.
    if name == "Recommender":
        from recsys.api import Recommender

        return Recommender
    raise AttributeError(name)

"""The methods of `Recommender` that query the live release."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from recsys.api.project import Id, Project
from recsys.config import Config
from recsys.errors import InputError
from recsys.queries import lookups
from recsys.queries.explanations import Explanation
from recsys.queries.kept_releases import viewing
from recsys.queries.overrides import warn_of_idle_overrides

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


class Lookups(Project):
    def recommend(
        self,
        user: Id | None = None,
        *,
        shelf: str | None = None,
        artists: Id | Iterable[Id] | None = None,
        groups: Id | Iterable[Id] | None = None,
        run: int | None = None,
    ) -> "pd.DataFrame":
        """A user's list, or one `shelf` of theirs; or a list for someone who is not yet a user.

        That person has picked `artists`, given by id or name, and belongs to `groups`. For a user,
        `run` names a preview or a kept release to ask in place of the live one.
        """
        if user is not None and artists is None and groups is None:
            with self._release(run) as config:
                if shelf is None:
                    return self._table(lookups.recommend(config, str(user)))
                return self._table(lookups.shelf(config, str(user), shelf))
        if user is not None or shelf is not None or (artists is None and groups is None):
            raise InputError(
                "Give a user, with or without a shelf; or else picked artists, groups, or both."
            )
        if run is not None:
            raise InputError("A run can be asked only for a user's list or shelf, not for picks.")
        from recsys.queries import picks

        return self._table(picks.recommend(self._live(), _texts(artists), _texts(groups)))

    def similar(self, artist: Id, reverse: bool = False) -> "pd.DataFrame":
        return self._table(lookups.similar(self._live(), str(artist), reverse))

    def friends(self, user: Id) -> "pd.DataFrame":
        return self._table(lookups.friends(self._live(), str(user)))

    def explain(self, user: Id, artist: Id, shelf: str | None = None) -> "pd.DataFrame":
        """The parts of the artist's score in the user's list or on a shelf, the largest first."""
        return self._table(self.explanation(user, artist, shelf).rows())

    def explanation(self, user: Id, artist: Id, shelf: str | None = None) -> Explanation:
        """The same parts, with the `score` and a `summary` of one sentence."""
        from recsys.queries.explain import explain

        return explain(self._live(), str(user), str(artist), shelf)

    def predict(self, pairs: "pd.DataFrame | str | Path") -> "pd.DataFrame":
        """A rating for each row of a frame or file with `user_id` and `artist_id`, in order."""
        from recsys.queries import predictions

        return self._table(predictions.predict(self._live(), _id_pairs(pairs)))

    def predict_one(self, user: Id, artist: Id) -> "pd.DataFrame":
        """One row of `predict`, for an artist given by id or by name."""
        from recsys.queries import predictions

        return self._table(predictions.predict_one(self._live(), str(user), str(artist)))

    def sql(
        self, query: str, parameters: Any = None, warehouse: bool = False, *, run: int | None = None
    ) -> "pd.DataFrame":
        """One read-only query on the published results, those of a kept `run`, or the warehouse."""
        if warehouse and run is not None:
            raise InputError("A query is for the warehouse or for a run's release, not for both.")
        with self._release(run) as config:
            return self._table(lookups.run_query(config, query, parameters, warehouse))

    def _release(self, run: int | None) -> AbstractContextManager[Config]:
        return viewing(self._live() if run is None else self._ready(), run)

    def _live(self) -> Config:
        config = self._ready()
        warn_of_idle_overrides(config, self.overrides)
        return config


def _texts(given: Id | Iterable[Id] | None) -> list[str]:
    """A single id stands for a list of one."""
    if isinstance(given, Iterable) and not isinstance(given, str):
        return [str(each) for each in given]
    return [] if given is None else [str(given)]


def _id_pairs(pairs: "pd.DataFrame | str | Path") -> "pa.Table":
    import pyarrow as pa

    if isinstance(pairs, str | Path):
        from recsys.importing import read_pairs

        return read_pairs(Path(pairs))
    columns = {}
    for name in "user_id", "artist_id":
        if name not in pairs or pairs[name].isna().any() or pairs[name].dtype.kind == "f":
            raise InputError(
                f"The pairs need a column {name} of text or whole numbers, with no gaps."
            )
        columns[name] = pa.array(pairs[name].astype(str), pa.string())
    return pa.table(columns)

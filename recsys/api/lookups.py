"""The methods of `Recommender` that query the live release."""

from typing import TYPE_CHECKING, Any

from recsys.api.project import Id, Project
from recsys.errors import InputError
from recsys.releases import lookups

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


class Lookups(Project):
    def recommend(self, user: Id) -> "pd.DataFrame":
        return self._table(lookups.recommend(self._ready(), str(user)))

    def similar(self, artist: Id, reverse: bool = False) -> "pd.DataFrame":
        return self._table(lookups.similar(self._ready(), str(artist), reverse))

    def friends(self, user: Id) -> "pd.DataFrame":
        return self._table(lookups.friends(self._ready(), str(user)))

    def explain(self, user: Id, artist: Id) -> "pd.DataFrame":
        from recsys.pipeline import answers

        return self._table(answers.explain(self._ready(), str(user), str(artist)))

    def predict(self, pairs: "pd.DataFrame") -> "pd.DataFrame":
        """A rating for each row of a frame with `user_id` and `artist_id`, in the same order."""
        from recsys.pipeline import answers

        return answers.predict(self._ready(), _id_pairs(pairs)).to_pandas()

    def sql(self, query: str, parameters: Any = None, warehouse: bool = False) -> "pd.DataFrame":
        """One read-only query on the published results, or on the warehouse."""
        return lookups.run_query(self._ready(), query, parameters, warehouse).to_pandas()


def _id_pairs(pairs: "pd.DataFrame") -> "pa.Table":
    import pyarrow as pa

    columns = {}
    for name in "user_id", "artist_id":
        if name not in pairs or pairs[name].isna().any() or pairs[name].dtype.kind == "f":
            raise InputError(
                f"The pairs need a column {name} of text or whole numbers, with no gaps."
            )
        columns[name] = pa.array(pairs[name].astype(str), pa.string())
    return pa.table(columns)

"""The method of `Recommender` that finds listeners for an artist."""

from typing import TYPE_CHECKING

from recsys.api.project import Id, Project

if TYPE_CHECKING:
    import pandas as pd


class Audiences(Project):
    def audience(self, artist: Id, size: int = 100, group: Id | None = None) -> "pd.DataFrame":
        """The users who have not heard the artist, and are likeliest to take it up."""
        from recsys.queries.audiences import audience

        members_of = None if group is None else str(group)
        return self._table(audience(self._ready(), str(artist), size, members_of))

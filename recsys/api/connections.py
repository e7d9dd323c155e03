"""The methods of `Recommender` that exchange data with other systems."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from recsys.api.project import Project, as_names
from recsys.config.connections import FORGET
from recsys.errors import ConfigError, HeldError

if TYPE_CHECKING:
    from recsys.importing.summary import ImportSummary


class ConnectionMethods(Project):
    def fetch(
        self, sources: Sequence[str] = (), restart: bool = False, accept: bool = False
    ) -> "dict[str, ImportSummary]":
        """Load what is new in the named sources, or in all, and say what each one brought.

        `restart` reads the named sources from the start. `accept` applies a loss of rules, or an
        erasure of many users, that would otherwise be held with a `HeldError`.
        """
        from recsys.releases.publisher import catch_up
        from recsys.sources.fetching import fetch_sources

        if not self.config.settings.sources:
            raise ConfigError(
                f"There is nothing to fetch. Add [sources.NAME] to {self.config.path}."
            )
        if restart and not sources:
            raise ConfigError("Name the sources to restart.")
        try:
            summaries = fetch_sources(self._ready(), as_names(sources), restart, accept)
        except HeldError:
            catch_up(self.config)  # all that was not held has been stored
            raise
        # Fetched blocks and erasures take effect at once, as those of `block` and `forget` do.
        if any(s.changed_rules or s.table == FORGET for s in summaries.values()):
            catch_up(self.config)
        return summaries

    def publish(self, take_over: bool = False, resend: bool = False) -> list[str]:
        """Bring every copy of the live release up to date, and return their names.

        `take_over` claims a schema that another project publishes to. `resend` sends every row.
        """
        from recsys.releases.publisher import catch_up
        from recsys.releases.sql_sink import database_sinks

        config = self._ready()
        if take_over or resend:
            databases = database_sinks(config)
            if not databases:
                raise ConfigError("Neither publish.url nor RECSYS_PUBLISH_URL is set.")
            for database in databases:
                database.sync(take_over, resend)
        return catch_up(config, force=True)

"""The sink for `publish.url`: a copy of the live release in PostgreSQL or SQLite."""

import re
from dataclasses import dataclass

from recsys.config import Config


@dataclass(frozen=True)
class DatabaseSink:
    config: Config

    @property
    def name(self) -> str:
        """Without the role, since the same database may be reached as several."""
        url, schema = self.config.publish_url, self.config.settings.publish.schema
        if url.startswith("sqlite"):
            return str(url)
        return f"{re.sub('//.*@', '//', url)} (schema {schema})"

    def sync(self, take_over: bool = False, resend: bool = False) -> None:
        from recsys.releases.sql_sink.session import publish_live_release

        publish_live_release(self.config, take_over, resend)


def database_sinks(config: Config) -> list[DatabaseSink]:
    return [DatabaseSink(config)] if config.publish_url else []

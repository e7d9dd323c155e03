"""Settings of the databases and files that the job reads from and publishes to."""

import os
import warnings
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PlainSerializer, PlainValidator, model_validator

from recsys.config.section import Section
from recsys.config.urls import Url
from recsys.errors import ConfigError


def _url(given: object) -> Url:
    if not isinstance(given, str):
        raise ConfigError("A url is one text, such as postgresql://user:password@host/database.")
    return Url(given)


# A Python dump keeps the `Url` object, so that settings can be dumped, changed and checked again.
UrlSetting = Annotated[Url, PlainValidator(_url), PlainSerializer(lambda url: url, return_type=Any)]


FORGET = "forget"
"""The `table` of a source that lists users to erase."""


class Source(Section):
    table: str = Field(
        "", description='The table that it fills, as `recsys import` names it; or "forget".'
    )
    query: str = Field("", description="A SELECT to run at url.")
    files: str = Field("", description='A pattern of files, such as "incoming/*.csv".')
    url: UrlSetting = Field(Url(), description="The query's database; empty: RECSYS_IMPORT_URL.")
    mode: Literal["", "upsert", "add", "replace"] = Field(
        "", description="Counts are totals, increments, or all the source's rows."
    )
    since_column: str = Field(
        "", description="A column of the query that grows; only changes are then fetched."
    )
    key: list[str] = Field(
        [], description="The query's columns that identify a row, so that edits are followed."
    )
    options: dict[str, Any] = Field(
        {}, description='Options of the import, such as { date_order = "dmy" }.'
    )

    @property
    def database(self) -> Url:
        return self.url or Url(os.environ.get("RECSYS_IMPORT_URL", ""))

    def fault(self) -> str | None:
        """Why these settings do not go together."""
        if not self.table:
            return "needs a table to fill"
        if bool(self.query) == bool(self.files):
            return "needs either a query or files"
        if self.files and (self.url or self.since_column or self.key):
            return "reads files, so it takes no url or since_column, and no key"
        if self.table == FORGET and self.mode == "replace":
            return "erases users for good, so it cannot replace them"
        if self.since_column and self.mode == "replace" and not self.key:
            return "has a since_column, so it cannot replace its rows without a key"
        is_whole_query = self.query and not self.since_column and not self.key
        if is_whole_query and (self.table, self.mode) == ("listens", "add"):
            return "would add the same counts at every fetch; give it a since_column or a key"
        return None


with warnings.catch_warnings():
    # Pydantic has a deprecated method called `schema`.
    warnings.filterwarnings("ignore", 'Field name "schema"')

    class Publish(Section):
        url: UrlSetting = Field(
            Url(),
            description="PostgreSQL or SQLite that gets each release; empty: RECSYS_PUBLISH_URL.",
        )
        schema: str = Field(  # type: ignore[assignment]
            "recsys", min_length=1, max_length=63, description="The PostgreSQL schema to fill."
        )
        tables: list[str] = Field(
            [], description="The tables to send, besides release; empty: all."
        )


class Connections(Section):
    """The sections of the settings that name other systems."""

    sources: dict[str, Source] = Field(
        default_factory=dict, description="A query or files that each run fetches first."
    )
    publish: Publish = Field(default_factory=Publish)

    @model_validator(mode="after")
    def _check_sources(self) -> Self:
        """Raises `ConfigError` itself: Pydantic's error would repeat every setting."""
        for name, source in self.sources.items():
            if not name:
                raise ConfigError("A source needs a name: [sources.NAME].")
            if fault := source.fault():
                raise ConfigError(f"sources.{name} {fault}.")
        return self

"""Reads `config.toml`, applies overrides, and says where the files are."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from recsys.config.names import as_written, describe_unknown, takes_text, types_of
from recsys.config.settings import Settings
from recsys.config.upgrade import convert_to_utf8
from recsys.config.urls import Url, mask
from recsys.errors import ConfigError

DEMO_MARK = ".recsys-demo"
"""The file that marks a project's folder as a demo's."""


@dataclass(frozen=True)
class Config:
    path: Path
    settings: Settings

    def resolve(self, path: str) -> Path:
        """A path from the settings, which is relative to the config file."""
        return self.path.parent / Path(path).expanduser()

    def changed(self, overrides: Mapping[str, Any]) -> "Config":
        return Config(self.path, override(self.settings, overrides))

    @property
    def data_dir(self) -> Path:
        return self.resolve(self.settings.storage.data_dir)

    @property
    def warehouse(self) -> Path:
        return self.data_dir / "warehouse.duckdb"

    @property
    def published(self) -> Path:
        return self.data_dir / "published.duckdb"

    @property
    def releases(self) -> Path:
        return self.data_dir / "releases"

    @property
    def state(self) -> Path:
        """Locks, the run journal and other small files of the job's own."""
        return self.data_dir / "state"

    @property
    def scratch(self) -> Path:
        """Working copies of what is being imported."""
        return self.data_dir / "scratch"

    @property
    def exports(self) -> Path:
        directory = self.settings.export.directory
        return self.resolve(directory) if directory else self.data_dir / "exports"

    @property
    def publish_url(self) -> Url:
        """A demo ignores the environment, so that invented users never reach an app's database."""
        url = self.settings.publish.url
        if url or (self.path.parent / DEMO_MARK).exists():
            return url
        return Url(os.environ.get("RECSYS_PUBLISH_URL", ""))


def read_config_text(path: Path) -> str:
    if not path.is_file():
        raise ConfigError(f"There is no {path}. Run `recsys init`, or give its path with --config.")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        return convert_to_utf8(path)


def load_config(path: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    path = Path(path).expanduser().absolute()
    try:
        values = tomllib.loads(read_config_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from None
    return Config(path, _validate(values)).changed(overrides or {})


def override(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    """A checked copy of `settings` with each `"section.key": value` applied."""
    values = as_written(settings)
    for name, value in overrides.items():
        if not types_of(name):
            raise ConfigError(describe_unknown(mask(name)))
        *sections, key = name.split(".")
        section = values
        for part in sections:
            if not isinstance(section.get(part), dict):
                section[part] = {}
            section = section[part]
        section[key] = list(value) if isinstance(value, tuple) else as_written(value)
    return _validate(values)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`section.key=value` texts as overrides. Values are TOML, but text needs no quotes."""
    overrides = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals or "://" in name:
            raise ConfigError(f"--set takes section.key=value, not {mask(assignment)!r}.")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        overrides[name] = text if takes_text(name) and not isinstance(value, str) else value
    return overrides


def _validate(values: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            name = ".".join(str(part) for part in problem["loc"])
            if problem["type"] == "extra_forbidden":
                problems.append(describe_unknown(mask(name)))
                continue
            cause, given = problem["msg"].removeprefix("Value error, "), problem["input"]
            # A URL, or a whole section with one in it, may hold a password.
            if isinstance(given, dict) or name.endswith("url") or "://" in str(given):
                problems.append(f"{name or 'The config'} is not valid: {cause}.")
            else:
                problems.append(f"{name} cannot be {given!r}: {cause}.")
        raise ConfigError("\n".join(problems)) from None

"""Reads `config.toml`, applies overrides, and says where the files are."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes
from pydantic import ValidationError

from recsys.config.settings import Settings
from recsys.errors import ConfigError

DEFAULTS: dict[str, Any] = {
    f"{section}.{key}": value
    for section, values in Settings().model_dump().items()
    for key, value in values.items()
}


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
    def exports(self) -> Path:
        directory = self.settings.export.directory
        return self.resolve(directory) if directory else self.data_dir / "exports"


def read_config_text(path: Path) -> str:
    if not path.is_file():
        raise ConfigError(f"There is no {path}. Run `recsys init`, or give its path with --config.")
    text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise ConfigError(f"{path} is not a text file. Save it as UTF-8.")
    return "\n".join(str(text).splitlines()) + "\n"


def load_config(path: str | Path, overrides: Mapping[str, Any] | None = None) -> Config:
    path = Path(path).expanduser().absolute()
    try:
        values = tomllib.loads(read_config_text(path))
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path} is not valid TOML: {error}.") from None
    return Config(path, _validate(values)).changed(overrides or {})


def override(settings: Settings, overrides: Mapping[str, Any]) -> Settings:
    """A checked copy of `settings` with each `"section.key": value` applied."""
    values = settings.model_dump()
    for name, value in overrides.items():
        if name not in DEFAULTS:
            raise ConfigError(_unknown(name))
        section, key = name.split(".")
        values[section][key] = list(value) if isinstance(value, tuple) else value
    return _validate(values)


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`section.key=value` texts as overrides. Values are TOML, but text needs no quotes."""
    overrides = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise ConfigError(f"--set takes section.key=value, not {assignment!r}.")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        wants_text = isinstance(DEFAULTS.get(name), str)
        overrides[name] = text if wants_text and not isinstance(value, str) else value
    return overrides


def _validate(values: dict[str, Any]) -> Settings:
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            name = ".".join(str(part) for part in problem["loc"])
            if problem["type"] == "extra_forbidden":
                problems.append(_unknown(name))
            else:
                cause = problem["msg"].removeprefix("Value error, ")
                problems.append(f"{name} cannot be {problem['input']!r}: {cause}.")
        raise ConfigError("\n".join(problems)) from None


def _unknown(name: str) -> str:
    close = difflib.get_close_matches(name, [*DEFAULTS, *Settings.model_fields], n=1)
    hint = f"Did you mean {close[0]}?" if close else "docs/settings.md lists them all."
    return f"There is no setting {name}. {hint}"

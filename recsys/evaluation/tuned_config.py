"""Tunes on a warehouse's data, and turns the findings into lines of `config.toml`."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd
import tomlkit

from recsys.config import Config
from recsys.config.loading import read_config_text
from recsys.evaluation.options import Options
from recsys.evaluation.tuning import Changes, Finding, tune_data
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.files import replacing
from recsys.warehouse.snapshot import pull


@dataclass(frozen=True)
class Tuning:
    findings: list[Finding]

    @property
    def changes(self) -> Changes:
        """The confirmed settings, as `"section.key": value`."""
        confirmed = (finding.changes for finding in self.findings if finding.confirmed)
        return {name: value for changes in confirmed for name, value in changes.items()}

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "model": found.model,
                "metric": found.metric,
                "before": found.before,
                "after": found.after,
                "gain": found.gain.value,
                "gain_low": found.gain.value - found.gain.margin,
                "gain_high": found.gain.value + found.gain.margin,
                "trials": found.trials,
                "confirmed": found.confirmed,
                "settings": " ".join(f"{name}={value}" for name, value in found.changes.items()),
            }
            for found in self.findings
        )

    def toml(self) -> str:
        """The confirmed settings, under a comment on each search."""
        comments = "".join(f"# {_verdict(finding)}\n" for finding in self.findings)
        return f"{comments}\n{_applied('', self.changes)}".rstrip() + "\n"


def tune(
    config: Config,
    seconds: float = 60,
    options: Options | None = None,
    fixed: Collection[str] = (),
    write: bool = False,
) -> Tuning:
    """Searches all but the `fixed` settings; `write` puts the confirmed ones in the config file."""
    options = options or Options()
    with open_warehouse(config, read_only=True) as db:
        snapshot = pull(db)
    tuning = Tuning(tune_data(snapshot.data, config.settings, seconds, options, fixed))
    if write and tuning.changes:
        path = config.path.resolve()
        with replacing(path) as draft:
            draft.write_text(_applied(read_config_text(path), tuning.changes), encoding="utf-8")
            shutil.copymode(path, draft)
    return tuning


def _applied(text: str, changes: Changes) -> str:
    document = tomlkit.parse(text)
    for name, value in changes.items():
        section, key = name.split(".")
        document.setdefault(section, tomlkit.table())[key] = value
    return tomlkit.dumps(document)


def _verdict(found: Finding) -> str:
    start = f"{found.model}, {found.trials} trials: {found.metric} {found.before:.4f}"
    if not found.changes:
        return f"{start}; " + (
            "nothing did better." if found.trials else "the budget is too small."
        )
    outcome = "confirmed" if found.confirmed else "not confirmed, so left as it is"
    gain = f"gain {found.gain.value:.4f} ±{found.gain.margin:.4f}"
    return f"{start} to {found.after:.4f} on untouched data ({gain}); {outcome}."

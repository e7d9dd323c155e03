"""What every command needs: the config, and the `--set` option that changes it."""

import json
import os
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from recsys.api import Recommender
    from recsys.config import Config

set_option = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="SECTION.KEY=VALUE",
    help="Override a setting; repeatable.",
)


def open_config(assignments: tuple[str, ...] = ()) -> "Config":
    """Load the config named on the command line, start logging, and repair what a kill left."""
    from recsys.cli.logs import start_logging
    from recsys.config import load_config, parse_assignments
    from recsys.releases.recovery import recover

    config = load_config(
        click.get_current_context().obj, parse_assignments(_with_inherited(assignments))
    )
    start_logging(config.settings.monitor.json_logs)
    recover(config)
    return config


def open_recommender(assignments: tuple[str, ...] = ()) -> "Recommender":
    """Open the project named on the command line, and start logging."""
    from recsys.api import Recommender
    from recsys.cli.logs import start_logging
    from recsys.config import parse_assignments

    path = click.get_current_context().obj
    recommender = Recommender(path, parse_assignments(_with_inherited(assignments)), frames=False)
    start_logging(recommender.config.settings.monitor.json_logs)
    return recommender


def _with_inherited(assignments: tuple[str, ...]) -> list[str]:
    """The scheduler hands its own `--set` values to each run in the environment."""
    return [*json.loads(os.environ.get("RECSYS_SET", "[]")), *assignments]

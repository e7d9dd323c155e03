"""What every command needs: the project, and the `--set` option that changes its settings."""

import json
import os
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from recsys.api import Recommender

set_option = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="SECTION.KEY=VALUE",
    help="Override a setting; repeatable.",
)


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

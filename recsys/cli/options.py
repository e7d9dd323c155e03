"""What every command needs: the config, and the `--set` option that changes it."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from recsys.config import Config

set_option = click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="SECTION.KEY=VALUE",
    help="Override a setting; repeatable.",
)


def open_config(assignments: tuple[str, ...] = ()) -> "Config":
    """Load the config named on the command line, start logging, and mend what a kill left."""
    from recsys.cli.logs import start_logging
    from recsys.config import load_config, parse_assignments
    from recsys.pipeline.recovery import recover

    config = load_config(click.get_current_context().obj, parse_assignments(assignments))
    start_logging(config.settings.monitor.json_logs)
    recover(config)
    return config

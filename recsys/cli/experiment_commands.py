"""The command that shows the results of experiments."""

import click

from recsys.cli.options import open_recommender
from recsys.cli.output import Output, row_output


@click.command()
@click.argument("name", required=False)
@row_output
def experiment(name: str | None, output: Output) -> None:
    """Show how each variant of an experiment, or of all, does against its control.

    lift is 0 if nothing differs, and 0.1 for a tenth more. The interval from low to high stays
    valid however often you look.

    \b
    Example:
      recsys experiment old_system
    """
    output.rows(*open_recommender().experiment(name))


COMMANDS = [experiment]

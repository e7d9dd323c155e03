"""The command that finds listeners for an artist."""

import click

from recsys.cli.options import open_recommender, set_option
from recsys.cli.output import Output, row_output


@click.command()
@click.argument("artist")
@click.option(
    "--size", type=click.IntRange(1), default=100, show_default=True, help="Users to list."
)
@click.option("--group", metavar="NAME", help="Only the members of this group.")
@set_option
@row_output
def audience(
    artist: str, size: int, group: str | None, assignments: tuple[str, ...], output: Output
) -> None:
    """Rank the users who have not heard an artist by their chance of taking it up.

    \b
    Example:
      recsys audience "Glass Heron Trio" --size 5000 --group de --format csv
    """
    output.table(open_recommender(assignments).audience(artist, size, group))


COMMANDS = [audience]

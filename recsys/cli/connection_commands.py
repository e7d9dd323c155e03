"""Commands that exchange data with other systems."""

import click

from recsys.cli.options import open_recommender, set_option
from recsys.cli.output import Output, row_output
from recsys.cli.signals import interruptible
from recsys.text import printable


@click.command()
@click.argument("sources", nargs=-1, metavar="[SOURCE]...")
@click.option(
    "--restart",
    is_flag=True,
    help="Fetch the named sources from the start. Counts of mode add are added again.",
)
@click.option(
    "--accept",
    is_flag=True,
    help="Apply what was held: the loss of most of a source's rules, or an erasure of many users.",
)
@row_output
@set_option
def fetch(
    sources: tuple[str, ...],
    restart: bool,
    accept: bool,
    output: Output,
    assignments: tuple[str, ...],
) -> None:
    """Load what is new in the sources of the settings, all or nothing. `run` does this first.

    \b
    Examples:
      recsys fetch
      recsys fetch plays --format json
    """
    with interruptible():
        summaries = open_recommender(assignments).fetch(sources, restart, accept)
    rows = [{"source": name, **summary.counts()} for name, summary in summaries.items()]
    output.rows(list(rows[0]), [list(row.values()) for row in rows])


@click.command()
@click.option("--take-over", is_flag=True, help="Replace the project that publishes there now.")
@click.option(
    "--resend",
    is_flag=True,
    help="Send every row, as after editing them by hand, and add the tables and columns that "
    "were held back for subscribers.",
)
@set_option
def publish(take_over: bool, resend: bool, assignments: tuple[str, ...]) -> None:
    """Bring the database of publish.url, and every other copy of the live release, up to date.

    Each command that changes the release does this too; use it after an outage.

    \b
    Example:
      RECSYS_PUBLISH_URL=postgresql://recsys@db/music recsys publish
    """
    with interruptible():
        names = open_recommender(assignments).publish(take_over, resend)
    for name in names:
        click.echo(f"Up to date: {printable(name)}")


COMMANDS = [fetch, publish]

"""Commands that ask the live release something."""

import logging
from pathlib import Path

import click

from recsys.cli.options import open_recommender, set_option
from recsys.cli.output import Output, row_output
from recsys.cli.run_commands import RUN_NUMBER
from recsys.text import printable

log = logging.getLogger(__name__)

run_option = click.option(
    "--run", type=RUN_NUMBER, metavar="RUN", help="Look into this preview or kept release."
)


@click.command()
@click.argument("user", required=False)
@click.option("--shelf", metavar="NAME", help="One of the user's shelves.")
@click.option(
    "--artist",
    "artists",
    metavar="ID",
    multiple=True,
    help="A picked artist's id or name; repeatable.",
)
@click.option(
    "--group",
    "groups",
    metavar="NAME",
    multiple=True,
    help="A group of whoever picked; repeatable.",
)
@run_option
@set_option
@row_output
def recommend(
    user: str | None,
    shelf: str | None,
    artists: tuple[str, ...],
    groups: tuple[str, ...],
    run: int | None,
    assignments: tuple[str, ...],
    output: Output,
) -> None:
    """Show a user's list, or make one from picked artists. An unknown user gets a chart.

    \b
    Examples:
      recsys recommend 42
      recsys recommend 42 --shelf new
      recsys recommend 42 --run 12
      recsys recommend --artist Metallica --artist 227 --group children
    """
    if (user is None) != bool(artists or groups) or (shelf is not None and user is None):
        raise click.UsageError("Give USER, with or without --shelf; or else --artist or --group.")
    found = open_recommender(assignments).recommend(
        user, shelf=shelf, artists=artists or None, groups=groups or None, run=run
    )
    output.rows(*found)


@click.command()
@click.argument("artist")
@click.option("--reverse", is_flag=True, help="The artists that have this one among their nearest.")
@set_option
@row_output
def similar(artist: str, reverse: bool, assignments: tuple[str, ...], output: Output) -> None:
    """Show the artists most like one, given by id or by name.

    \b
    Examples:
      recsys similar 227
      recsys similar "The Beatles" --reverse
    """
    output.rows(*open_recommender(assignments).similar(artist, reverse))


@click.command()
@click.argument("user")
@set_option
@row_output
def friends(user: str, assignments: tuple[str, ...], output: Output) -> None:
    """Show a user's suggested, inferred and declared friends, and their mutual friends.

    \b
    Example:
      recsys friends 42
    """
    output.rows(*open_recommender(assignments).friends(user))


@click.command()
@click.argument("user")
@click.argument("artist")
@click.option("--shelf", metavar="NAME", help="Say why the artist is on this shelf.")
@click.option("--all", "whole", is_flag=True, help="Every signal's own rows, as in CSV and JSON.")
@set_option
@row_output
def explain(
    user: str,
    artist: str,
    shelf: str | None,
    whole: bool,
    assignments: tuple[str, ...],
    output: Output,
) -> None:
    """Say why an artist is in a user's list, and show the parts of its score.

    \b
    Examples:
      recsys explain 42 227
      recsys explain 42 227 --shelf new
    """
    found = open_recommender(assignments).explanation(user, artist, shelf)
    if output.format == "table":
        click.echo(printable(found.summary))
        click.echo(f"\nIts score from {found.model} is {found.score:.4g}, the sum of:\n")
        output.rows(*(found.rows() if whole else found.short_rows()))
    else:
        log.info("%s", printable(found.summary))
        output.rows(*found.rows())


@click.command()
@click.argument("user", required=False)
@click.argument("artist", required=False)
@click.option(
    "--pairs",
    type=click.Path(allow_dash=True, path_type=Path),
    help="A file of users and artists; - reads standard input.",
)
@set_option
@row_output
def predict(
    user: str | None,
    artist: str | None,
    pairs: Path | None,
    assignments: tuple[str, ...],
    output: Output,
) -> None:
    """Predict a user's rating of an artist, or of each pair in a file.

    \b
    Examples:
      recsys predict 42 227
      recsys predict --pairs pairs.csv --format csv
    """
    if pairs and user is None:
        output.table(open_recommender(assignments).predict(pairs))
    elif user is not None and artist is not None and not pairs:
        output.table(open_recommender(assignments).predict_one(user, artist))
    else:
        raise click.UsageError("Give USER and ARTIST, or --pairs FILE.")


@click.command()
@click.argument("query")
@click.option("--warehouse", is_flag=True, help="Query the warehouse, not the published results.")
@run_option
@set_option
@row_output
def sql(
    query: str, warehouse: bool, run: int | None, assignments: tuple[str, ...], output: Output
) -> None:
    """Run one read-only query.

    \b
    Examples:
      recsys sql "SELECT source, count(*) FROM recommendations GROUP BY source"
      recsys sql --warehouse "SELECT count(*) FROM listens"
    """
    found = open_recommender(assignments).sql(query, warehouse=warehouse, run=run)
    output.table(found)
    if not len(found):
        log.info("The query matched no rows.")


COMMANDS = [recommend, similar, friends, explain, predict, sql]

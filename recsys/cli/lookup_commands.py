"""Commands that ask the live release something."""

from pathlib import Path

import click

from recsys.cli.options import open_config, set_option
from recsys.cli.output import Output, row_output


@click.command()
@click.argument("user")
@set_option
@row_output
def recommend(user: str, assignments: tuple[str, ...], output: Output) -> None:
    """Show a user's list. An unknown user gets the popular artists.

    \b
    Example:
      recsys recommend 42
    """
    from recsys.releases import lookups

    output.rows(*lookups.recommend(open_config(assignments), user))


@click.command()
@click.argument("artist")
@click.option("--reverse", is_flag=True, help="The artists that have this one among their nearest.")
@set_option
@row_output
def similar(artist: str, reverse: bool, assignments: tuple[str, ...], output: Output) -> None:
    """Show the nearest neighbours of an artist, given by id or by name.

    \b
    Examples:
      recsys similar 227
      recsys similar "The Beatles" --reverse
    """
    from recsys.releases import lookups

    output.rows(*lookups.similar(open_config(assignments), artist, reverse))


@click.command()
@click.argument("user")
@set_option
@row_output
def friends(user: str, assignments: tuple[str, ...], output: Output) -> None:
    """Show a user's suggested, inferred and declared friends.

    \b
    Example:
      recsys friends 42
    """
    from recsys.releases import lookups

    output.rows(*lookups.friends(open_config(assignments), user))


@click.command()
@click.argument("user")
@click.argument("artist")
@click.option("--all", "whole", is_flag=True, help="Every row, where a table shows the largest 20.")
@set_option
@row_output
def explain(
    user: str, artist: str, whole: bool, assignments: tuple[str, ...], output: Output
) -> None:
    """Show which of a user's artists and friends make up an artist's score, and how much.

    \b
    Example:
      recsys explain 42 227
    """
    from recsys.pipeline import answers

    columns, rows = answers.explain(open_config(assignments), user, artist)
    if output.format == "table" and not whole and len(rows) > 21:
        rest = (
            "the rest",
            None,
            None,
            f"{len(rows) - 20} more (--all)",
            None,
            None,
            sum(row[-1] for row in rows[20:]),
        )
        rows = [*rows[:20], rest]
    output.rows(columns, rows)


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
    config = open_config(assignments)
    from recsys.pipeline import answers

    if pairs and user is None:
        from recsys.importing import read_pairs

        output.table(answers.predict(config, read_pairs(pairs)))
    elif user is not None and artist is not None and not pairs:
        output.table(answers.predict_one(config, user, artist))
    else:
        raise click.UsageError("Give USER and ARTIST, or --pairs FILE.")


@click.command()
@click.argument("query")
@click.option("--warehouse", is_flag=True, help="Query the warehouse, not the published results.")
@set_option
@row_output
def sql(query: str, warehouse: bool, assignments: tuple[str, ...], output: Output) -> None:
    """Run one read-only query.

    \b
    Examples:
      recsys sql "SELECT source, count(*) FROM recommendations GROUP BY source"
      recsys sql --warehouse "SELECT count(*) FROM listens"
    """
    from recsys.releases import lookups

    output.table(lookups.run_query(open_config(assignments), query, warehouse=warehouse))


COMMANDS = [recommend, similar, friends, explain, predict, sql]

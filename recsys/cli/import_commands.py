"""The command that loads input into the warehouse."""

from pathlib import Path
from typing import Any

import click

from recsys.cli.options import open_recommender, set_option
from recsys.cli.output import Output, row_output
from recsys.cli.signals import interruptible
from recsys.data.inputs import importable_tables
from recsys.text import printable


def _column_choices(_: click.Context, __: click.Parameter, given: tuple[str]) -> dict[str, str]:
    if any("=" not in choice for choice in given):
        raise click.BadParameter("write NAME=SOURCE, such as user_id=customer.")
    return {name.strip(): source for name, _, source in (c.partition("=") for c in given)}


@click.command("import")
@click.argument("table", type=click.Choice(list(importable_tables())), metavar="TABLE")
@click.argument("files", nargs=-1, metavar="FILE...")
@click.option(
    "--mode",
    type=click.Choice(["upsert", "add", "replace"]),
    help="Counts are totals, increments, or the whole table.  [default: upsert, but stop if a "
    "stored play count would change]",
)
@click.option(
    "--column",
    "columns",
    multiple=True,
    callback=_column_choices,
    metavar="NAME=SOURCE",
    help="Read column NAME from this heading or position; NAME= reads none. Repeatable.",
)
@click.option("--user", metavar="ID", help="Whose rows these are, if the file is one user's.")
@click.option("--dry-run", is_flag=True, help="Show how the first rows are read; change nothing.")
@click.option("--skip-bad-rows", is_flag=True, help="Load the rest, and write bad rows to a file.")
@click.option(
    "--rejects",
    type=click.Path(dir_okay=False, path_type=Path),
    help="That file.  [default: ./TABLE-rejects.csv]",
)
@click.option("--again", is_flag=True, help="With --mode add: add rows that were added before.")
@click.option("--url", envvar="RECSYS_IMPORT_URL", show_envvar=True, help="A database to query.")
@click.option("--query", metavar="SQL", help="The SELECT to run there, instead of reading files.")
@click.option("--header/--no-header", default=None, help="Whether the first row names the columns.")
@click.option("--delimiter", help="What separates fields, such as ';', tab or space.")
@click.option(
    "--quotes", type=click.Choice(["csv", "literal"]), help="Quotes enclose fields, or are text."
)
@click.option("--encoding", help="The text encoding, such as cp1251.")
@click.option("--decimal", type=click.Choice(["point", "comma"]), help="The decimal mark.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 03/04/2021.")
@click.option(
    "--timezone",
    metavar="ZONE",
    help="The zone of times that have none, such as Europe/Berlin.  [default: UTC]",
)
@click.option("--sheet", help="The sheet of a workbook.")
@click.option(
    "--rating-scale", type=(float, float), metavar="LOW HIGH", help="The range of the ratings."
)
@row_output
@set_option
def import_(
    table: str,
    files: tuple[str, ...],
    url: str | None,
    query: str | None,
    output: Output,
    assignments: tuple[str, ...],
    **choices: Any,
) -> None:
    """Load files or a query into a table of the warehouse, all or nothing.

    TABLE is users, artists, listens, plays, ratings, trust, tags, aliases, groups, group_blocks,
    blocked_artists or blocked_friends. Reads delimited text, xlsx, Parquet, JSON, play
    histories and iTunes libraries, plain or packed. The FILE - is standard input.

    \b
    Examples:
      recsys import listens user_artists.dat
      recsys import listens today.csv --mode add
      recsys import plays my_spotify_data.zip --user 42
      recsys import ratings export.xlsx --column rating=Note --dry-run
      recsys import trust --url postgresql://app@db/music --query 'SELECT * FROM friends'
    """
    if bool(files) == bool(query) or (query and not url):
        raise click.UsageError("Give either files, or --url with --query.")
    from recsys.cli.logs import log

    recommender = open_recommender(assignments)
    with interruptible():  # unwinding removes the private copies of the input
        if url and query:
            summary = recommender.import_query(table, url, query, **choices)
        else:
            summary = recommender.import_files(table, files, **choices)
    if summary.dry_run:
        columns = list(dict.fromkeys(name for row in summary.preview for name in row))
        output.rows(columns, [[row.get(name) for name in columns] for row in summary.preview])
        log.info("%s", summary)
    elif output.format == "table":
        click.echo("\n".join(map(printable, str(summary).split("\n"))))
    else:
        counts = summary.counts()
        output.rows(list(counts), [list(counts.values())])


COMMANDS = [import_]

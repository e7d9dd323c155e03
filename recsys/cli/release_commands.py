"""Commands that change or copy the live release between runs."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Literal

import click

from recsys.cli.options import open_recommender, set_option
from recsys.cli.output import Output, csv_text_options, row_output
from recsys.cli.preview_commands import diff, promote
from recsys.cli.signals import interruptible
from recsys.errors import RecsysError
from recsys.text import printable

if TYPE_CHECKING:
    from recsys.warehouse.table_files import CsvText

log = logging.getLogger(__name__)

OUT_OF_REACH = """Copies that recsys cannot reach, and that may still hold an erased user:
  - the files and databases you imported from, and files of rejected rows
  - backups and snapshots of the data folder, and freed blocks on the disk
  - exports outside the exports folder, reports, logs, and saved command output
  - other systems that loaded the results, and readers that still have the old file open"""


@click.command()
@click.argument("run_id", type=int, required=False, metavar="[RUN]")
@set_option
def rollback(run_id: int | None, assignments: tuple[str, ...]) -> None:
    """Restore a kept release: by default, the one before the live one.

    \b
    Examples:
      recsys rollback
      recsys rollback 12
    """
    click.echo(f"Release {open_recommender(assignments).rollback(run_id)} is live.")


def _rule_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(
        [
            click.option(
                "--artist",
                metavar="ID",
                help="An artist's id or name: for everyone, a --user or a --group.",
            ),
            click.option("--user", metavar="ID", help="The user whom the rule is for."),
            click.option(
                "--group", metavar="NAME", help="The group of users whom the rule is for."
            ),
            click.option("--tag", help="Every artist with this tag, for a --group."),
            click.option("--friend", metavar="ID", help="Never infer or suggest this pair."),
            click.option(
                "--all-friends", is_flag=True, help="Opt the user out of inference and suggestions."
            ),
            set_option,
        ]
    ):
        command = option(command)
    return command


@click.command()
@_rule_options
def block(assignments: tuple[str, ...], **options: Any) -> None:
    """Keep an artist or a friend out of the results, from now on.

    \b
    Examples:
      recsys block --artist 227
      recsys block --artist "The Beatles" --user 42
      recsys block --group children --tag explicit
      recsys block --user 42 --friend 7
      recsys block --user 42 --all-friends
    """
    new = open_recommender(assignments).block(**options)
    click.echo("Blocked. The next run refills the lists." if new else "Already blocked.")


@click.command()
@_rule_options
def unblock(assignments: tuple[str, ...], **options: Any) -> None:
    """Lift a block; give the options that made it.

    \b
    Example:
      recsys unblock --artist 227
    """
    lifted = open_recommender(assignments).unblock(**options)
    click.echo(
        "Unblocked. Rows that were computed without it return with the next run."
        if lifted
        else "There was no such block."
    )


@click.command()
@click.argument("alias", required=False)
@click.argument("artist", required=False)
@click.option("--suggest", is_flag=True, help="List likely pairs, by name and audience.")
@set_option
@row_output
def merge(
    alias: str | None,
    artist: str | None,
    suggest: bool,
    assignments: tuple[str, ...],
    output: Output,
) -> None:
    """Record that ALIAS is the same artist as ARTIST, each by id or name. No input row changes.

    \b
    Examples:
      recsys merge --suggest
      recsys merge "Bob Marley & The Wailers" "Bob Marley"
    """
    if suggest and alias is None:
        columns, rows = open_recommender(assignments).suggest_merges()
        output.rows(columns, rows)
        if not rows:
            log.info("No two artists look like one.")
    elif alias is not None and artist is not None and not suggest:
        new = open_recommender(assignments).merge(alias, artist)
        click.echo("Merged. The next run treats them as one artist." if new else "Already merged.")
    else:
        raise click.UsageError("Give ALIAS and ARTIST, or --suggest.")


@click.command()
@click.argument("alias")
@set_option
def unmerge(alias: str, assignments: tuple[str, ...]) -> None:
    """Make an alias an artist of its own again.

    \b
    Example:
      recsys unmerge "Bob Marley & The Wailers"
    """
    undone = open_recommender(assignments).unmerge(alias)
    click.echo(
        "Unmerged. The next run treats them as two artists."
        if undone
        else "There was no such alias."
    )


@click.command()
@click.argument("users", nargs=-1, metavar="[USER]...")
@click.option(
    "--file",
    "files",
    type=click.File("rb"),
    multiple=True,
    help="A file with one id a line, or CSV with a user_id column; - is standard input.",
)
@click.option("--yes", is_flag=True, help="Do not ask first.")
@set_option
def forget(
    users: tuple[str, ...], files: tuple[BinaryIO, ...], yes: bool, assignments: tuple[str, ...]
) -> None:
    """Erase users from the warehouse, every release and the exports, for good.

    Many users take about as long as one, so erase them together.

    \b
    Examples:
      recsys forget 42 43 --yes
      recsys forget --file closed-accounts.csv
    """
    if not users and not files:
        raise click.UsageError("Give a USER, or --file.")
    recommender, listed = open_recommender(assignments), list(users)
    for file in files:
        from recsys.importing.user_lists import read_user_ids

        listed += read_user_ids(file.read(), printable(getattr(file, "name", "-")))
    user_ids = list(dict.fromkeys(listed))
    if not user_ids:
        click.echo("The file lists no users, so nothing was erased.")
        return
    if not yes:
        _confirm_erasure(user_ids)
    click.echo(_erasure_summary(len(user_ids), recommender.forget(user_ids)))
    click.echo(OUT_OF_REACH)


def _confirm_erasure(user_ids: list[str]) -> None:
    first = printable(", ".join(user_ids[:5])) + (", ..." if user_ids[5:] else "")
    who = f"{len(user_ids):,} users ({first})" if user_ids[1:] else f"user {first}"
    try:
        click.confirm(f"Erase {who}? They can never be imported again.", abort=True, err=True)
    except click.Abort:
        raise RecsysError("Nothing was erased. In a script, confirm with --yes.") from None


def _erasure_summary(given: int, known: int) -> str:
    if known == given:
        return "The user is erased." if given == 1 else f"{given:,} users are erased."
    if given == 1:
        return "The warehouse had no such user. The id is now blocked, and gone from the releases."
    return (
        f"The warehouse had {known:,} of the {given:,} users, and they are erased. "
        "The other ids are now blocked too, and gone from the releases."
    )


@click.command()
@click.argument("tables", nargs=-1, metavar="[TABLE]...")
@click.option("--format", type=click.Choice(["parquet", "csv"]), help="[default: export.format]")
@click.option(
    "--to",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder.  [default: export.directory]",
)
@set_option
@csv_text_options
def export(
    tables: tuple[str, ...],
    format: Literal["parquet", "csv"] | None,
    folder: Path | None,
    assignments: tuple[str, ...],
    csv_text: "CsvText",
) -> None:
    """Write the result tables, or some of them, as Parquet or CSV files.

    \b
    Examples:
      recsys export
      recsys export recommendations --format csv --to lists
    """
    chosen = None if csv_text == "ask" else csv_text
    for path in open_recommender(assignments).export(tables, folder, format, chosen):
        click.echo(printable(str(path)))


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@set_option
def backup(folder: Path, assignments: tuple[str, ...]) -> None:
    """Copy the warehouse, the releases and the settings into FOLDER, and check the copy.

    It is safe during imports and runs, and replaces an earlier backup in FOLDER.

    \b
    Example:
      recsys backup /backup/recsys
    """
    with interruptible():
        open_recommender(assignments).backup(folder)
    click.echo(f"Backed up to {printable(str(folder))}, and checked.")


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--accept", is_flag=True, help="Go on though no record of later erasures can be found."
)
@set_option
@click.pass_obj
def restore(config_path: Path, folder: Path, accept: bool, assignments: tuple[str, ...]) -> None:
    """Replace the project's data with the backup in FOLDER, keeping later erasures and rules.

    A project without a settings file gets the backup's.

    \b
    Example:
      recsys restore /backup/recsys
    """
    from recsys.operations.backup import restore_settings

    restore_settings(config_path, folder)
    with interruptible():
        live = open_recommender(assignments).restore(folder, accept)
    click.echo(f"Restored. Release {live} is live." if live else "Restored. Next: recsys run.")


COMMANDS = [
    diff,
    promote,
    rollback,
    block,
    unblock,
    merge,
    unmerge,
    forget,
    export,
    backup,
    restore,
]

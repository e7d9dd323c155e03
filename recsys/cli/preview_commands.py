"""Commands that compare releases, and make a preview live."""

from collections import defaultdict
from itertools import groupby, zip_longest
from typing import TYPE_CHECKING

import click

from recsys.cli.options import open_recommender, set_option
from recsys.cli.output import Output, row_output
from recsys.cli.run_commands import RUN_NUMBER
from recsys.text import printable

if TYPE_CHECKING:
    from recsys.queries.diff import Difference

SHOWN_RANKS = 5
"""Of each example, so that all fits on a screen. The rows have ten."""
FIGURES = {
    "users": ("users with a list", ",.0f"),
    "artists": ("different artists", ",.0f"),
    "coverage": ("catalogue coverage", ".1%"),
    "popularity": ("popularity, in listeners", ",.1f"),
}
"""The label and the format of each figure of the lists."""
SAMPLES = {
    "paired": "on the same users and held-out rows",
    "unpaired": "each on its own held-out rows",
    "not comparable": "which are not comparable",
}


@click.command()
@click.argument("first", type=RUN_NUMBER, required=False, metavar="[RUN")
@click.argument("second", type=RUN_NUMBER, required=False, metavar="[RUN]]")
@set_option
@row_output
def diff(
    first: int | None, second: int | None, assignments: tuple[str, ...], output: Output
) -> None:
    """Show what differs between two releases: by default, the live one and the newest preview.

    One RUN is compared with the live release.

    \b
    Examples:
      recsys diff
      recsys diff 11 12 --format json
    """
    from recsys.queries.diff import Difference

    columns, rows = open_recommender(assignments).diff(first, second)
    if output.format != "table":
        output.rows(columns, rows)
        return
    sections = defaultdict(list)
    for row in map(Difference._make, rows):
        sections[row.section].append(row)
    _print_screen(output, sections)


def _print_screen(output: Output, sections: dict[str, list["Difference"]]) -> None:
    ids, states = sections["release"]
    sides = [f"{ids.before} ({states.before})", f"{ids.after} ({states.after})"]
    click.echo(f"From release {sides[0]} to release {sides[1]}.")
    for row in sections["held"]:
        click.echo(f"Needs `promote --accept`: {printable(row.item)}.")
    click.echo()
    if settings := [(r.item, *map(_setting, (r.before, r.after))) for r in sections["settings"]]:
        output.rows(["setting", *sides], settings)
    else:
        click.echo("The settings are the same.")
    lists = {row.item: row for row in sections["lists"]}
    click.echo(
        f"\n{lists['first_tens_changed'].change:.1%} of the users' first tens differ, and "
        f"{lists['artists_replaced'].change:.1%} of the artists in them are replaced."
    )
    click.echo(
        _accuracy(*sections["accuracy"]) if sections["accuracy"] else "No accuracy is known."
    )
    click.echo()
    output.rows(
        ["first tens", *sides],
        [
            (label, *(_number(value, form) for value in (lists[item].before, lists[item].after)))
            for item, (label, form) in FIGURES.items()
        ],
    )
    if movers := list(zip_longest(sections["gains"], sections["losses"])):
        click.echo()
        output.rows(
            ["gains most", "first tens", "loses most", "first tens"],
            [(*_mover(gain), *_mover(loss)) for gain, loss in movers],
        )
    for (user, name), rows in groupby(sections["examples"], lambda row: (row.item, row.name)):
        click.echo()
        title = f"{name} ({user})" if name else f"user {user}"
        shown = [(row.rank, row.before, row.after) for row in rows][:SHOWN_RANKS]
        output.rows([title, *sides], shown)


def _accuracy(ndcg: "Difference", users: "Difference") -> str:
    was, now = (_number(value, ".4f") for value in (ndcg.before, ndcg.after))
    text = f"Hold-out NDCG@10 goes from {was} to {now}, {SAMPLES[ndcg.name or '']}"
    if ndcg.low is None or ndcg.change is None:
        return f"{text}."
    share = f" ({ndcg.change / ndcg.before:+.1%})" if ndcg.before else ""
    return (
        f"{text}:\n{ndcg.change:+.4f}{share}, with a 95% interval of {ndcg.low:+.4f} to "
        f"{ndcg.high:+.4f}, from {min(users.before, users.after):,} users."
    )


def _setting(value: object) -> str:
    return "not set" if value is None else str(value)


def _number(value: float | None, form: str) -> str:
    return "none" if value is None else format(value, form)


def _mover(row: "Difference | None") -> tuple[str, str]:
    return (row.name or row.item, f"{row.before:,} to {row.after:,}") if row else ("", "")


@click.command()
@click.argument("run_id", type=RUN_NUMBER, required=False, metavar="[RUN]")
@click.option("--accept", is_flag=True, help="Publish in spite of drift, or of a later release.")
@set_option
def promote(run_id: int | None, accept: bool, assignments: tuple[str, ...]) -> None:
    """Make a preview live: by default, the newest.

    It exits 3 if the gate held the preview, or if another release has gone live since.

    \b
    Examples:
      recsys promote
      recsys promote 12 --accept
    """
    click.echo(f"Release {open_recommender(assignments).promote(run_id, accept)} is live.")

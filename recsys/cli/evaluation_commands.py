"""Commands that measure the models on the warehouse's data."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from recsys.cli.options import open_recommender, set_option
from recsys.cli.output import Output, row_output

if TYPE_CHECKING:
    import pandas as pd

Command = Callable[..., None]

repeats_option = click.option(
    "--repeats", default=1, show_default=True, help="Splits to average over."
)
length_option = click.option(
    "--length",
    "lengths",
    type=int,
    multiple=True,
    default=[10],
    show_default=True,
    help="List length to score; repeatable.",
)


def split_options(command: Command) -> Command:
    """Add the options that say how to split the data; they are fields of `Options`."""
    for option in (
        set_option,
        click.option(
            "--sample",
            type=int,
            help="Most users to score; 0: all.  [default: by the size of the data]",
        ),
        click.option(
            "--holdout", type=float, help="Share of rows to hold out.  [default: 0.1; ratings 0.2]"
        ),
        click.option(
            "--split",
            type=click.Choice(["random", "time", "future"]),
            help="Hold out each user's rows at random, each user's latest, or all that came after "
            "one cut of the timeline.  [default: future if the data has times, else random]",
        ),
        click.option("--seed", default=0, show_default=True, help="Seed of splits and samples."),
    ):
        command = option(command)
    return command


def scoring_options(command: Command) -> Command:
    for option in (
        row_output,
        split_options,
        click.option(
            "--by",
            type=click.Choice(["friends", "listens"]),
            multiple=True,
            help="Also score users in groups, by how many of these they have; repeatable.",
        ),
        repeats_option,
        click.option("--model", "models", multiple=True, help="Model to score; repeatable."),
    ):
        command = option(command)
    return command


@click.group()
def evaluate() -> None:
    """Hide part of the data, and measure how well each model finds it.

    Prints each metric's mean and 95% confidence interval. It changes no table.
    """


@evaluate.command()
@length_option
@scoring_options
def links(**options: Any) -> None:
    """Score the link indices and friend suggestions: auc, precision, recall.

    \b
    Example:
      recsys evaluate links --model srw --model cn --repeats 5
    """
    _evaluate("links", **options)


@evaluate.command()
@length_option
@scoring_options
def lists(**options: Any) -> None:
    """Score the list models: accuracy, diversity, popularity and coverage.

    By default popular, ltpn, feltpn, cf, nbi and the configured lists.model.

    \b
    Example:
      recsys evaluate lists --length 10 --length 50 --by friends
    """
    _evaluate("lists", **options)


@evaluate.command()
@scoring_options
def ratings(**options: Any) -> None:
    """Score the rating models: mae, rmse, coverage.

    They are baseline, nn, rnn, cfbis1 to cfbis4, and cfbis for the configured one.

    \b
    Example:
      recsys evaluate ratings --set cfbis.similarity=cosine
    """
    _evaluate("ratings", **options)


@click.command()
@click.option("--budget", default=60.0, show_default=True, help="Seconds to search for.")
@click.option("--write", is_flag=True, help="Put the confirmed settings in the config file.")
@split_options
@row_output
def tune(
    budget: float, write: bool, assignments: tuple[str, ...], output: Output, **options: Any
) -> None:
    """Search for better settings, and print those confirmed on untouched data.

    A setting given with --set is not searched.

    \b
    Example:
      recsys tune --budget 120 --write
    """
    recommender = open_recommender(assignments)
    tuning = recommender.tune(budget, write, **options)
    if output.format == "table":
        click.echo(tuning.toml(), nl=False)
    else:
        _print(output, tuning.table())
    if write:
        click.echo(
            f"{'Updated' if tuning.changes else 'No change to'} {recommender.config.path}.",
            err=True,
        )


@click.command()
@click.option(
    "--output",
    "-o",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    default="report.html",
    show_default=True,
    help="The file to write.",
)
@click.option(
    "--examples",
    type=click.IntRange(0, 100),
    default=3,
    show_default=True,
    help="Users whose lists and home pages are shown; with 0 the report names nobody.",
)
@repeats_option
@split_options
def report(path: Path, examples: int, assignments: tuple[str, ...], **options: Any) -> None:
    """Write one HTML file on whether the lists work, the data and past runs. It works offline.

    \b
    Example:
      recsys report --output report.html
    """
    click.echo(open_recommender(assignments).report(path, examples, **options))


@click.command()
@click.option(
    "--limit", type=click.IntRange(1), default=20, show_default=True, help="Releases to show."
)
@row_output
def outcomes(limit: int, output: Output) -> None:
    """Show how many of the artists that each release listed were then played.

    chart_played is the same count for a chart, and lift is played over chart_played. It shows
    how well the lists foresaw plays, not that they caused any: that takes an experiment.

    shelf is empty for the main list. shown counts the listed artists that have an impression, and
    shown_played those of them that were played.

    \b
    Example:
      recsys outcomes --limit 5
    """
    output.rows(*open_recommender().outcomes(limit))


def _evaluate(kind: str, assignments: tuple[str, ...], output: Output, **options: Any) -> None:
    from recsys.evaluation.estimates import with_margins

    table = open_recommender(assignments).evaluate(kind, **options)
    _print(output, with_margins(table) if output.format == "table" else table)
    if output.format == "table" and table["sampled"].any():
        click.echo("Scored on a sample of the users; --sample 0 scores them all.")


def _print(output: Output, table: "pd.DataFrame") -> None:
    cells = table.astype(object).where(table.notna(), None)
    output.rows(list(table.columns), cells.to_numpy().tolist())


COMMANDS = [evaluate, tune, report, outcomes]

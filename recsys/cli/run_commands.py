"""Commands that run the job and tell how it went."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import islice
from typing import Any

import click

from recsys.cli.options import open_recommender, set_option
from recsys.cli.output import Output, row_output
from recsys.cli.signals import interruptible
from recsys.registry import STAGES

STAGE_COLUMNS = ["stage", "status", "row_count", "seconds", "note"]
RUN_NUMBER = click.IntRange(0, 2**31 - 1)


@click.command()
@click.option(
    "--only",
    multiple=True,
    metavar="STAGE",
    help=f"Compute this stage and carry the others over; repeatable. Stages: {', '.join(STAGES)}.",
)
@click.option("--force", is_flag=True, help="Compute even what is unchanged.")
@click.option("--accept", is_flag=True, help="Publish in spite of drift.")
@click.option("--no-fetch", is_flag=True, help="Do not fetch the sources first.")
@click.option("--preview", is_flag=True, help="Keep the release for `diff`, and publish nothing.")
@click.option("--dry-run", is_flag=True, help="Print what would run and why, and change nothing.")
@set_option
@row_output
def run(
    only: tuple[str, ...],
    force: bool,
    accept: bool,
    no_fetch: bool,
    preview: bool,
    dry_run: bool,
    assignments: tuple[str, ...],
    output: Output,
) -> None:
    """Compute what has changed, check it, and publish it.

    \b
    Examples:
      recsys run
      recsys run --only friends --only feltpn --set friends.add=2
      recsys run --preview --set lists.novelty=0.3
    """
    from recsys.cli.progress import progress_bars

    recommender = open_recommender(assignments)
    if dry_run:
        output.rows(*recommender.plan(only, force))
        return
    with interruptible(), progress_bars(recommender.config) as progress:
        record = recommender.run(
            only, force, accept, preview=preview, fetch=not no_fetch, progress=progress
        )
    _print_stages(output, record.stages)


@click.command()
@click.option("--no-fetch", is_flag=True, help="Do not fetch the sources first.")
@set_option
@row_output
def refresh(no_fetch: bool, assignments: tuple[str, ...], output: Output) -> None:
    """Publish new lists for the users who have changed, from the last run's models.

    It exits 3 if a run is needed instead.

    \b
    Example:
      recsys refresh
    """
    from recsys.cli.progress import progress_bars

    recommender = open_recommender(assignments)
    with interruptible(), progress_bars(recommender.config) as progress:
        record = recommender.refresh(fetch=not no_fetch, progress=progress)
    _print_stages(output, record.stages)


def _print_stages(output: Output, stages: Iterable[Any]) -> None:
    output.rows(STAGE_COLUMNS, [[getattr(s, name) for name in STAGE_COLUMNS] for s in stages])


@click.command()
@click.option(
    "--next",
    "count",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="Print the times of the next N runs, and exit.",
)
@set_option
@row_output
def schedule(count: int | None, assignments: tuple[str, ...], output: Output) -> None:
    """Run and refresh as schedule.cron and schedule.refresh_cron say, until stopped.

    \b
    Examples:
      recsys schedule
      recsys schedule --next 3 --set "schedule.cron=0 6 * * 1-5"
    """
    config = open_recommender(assignments).config
    if count:
        from recsys.operations.cron import fire_times

        times = islice(fire_times(config.settings.schedule, datetime.now(UTC)), count)
        output.rows(["fires_at"], [[time.isoformat()] for time in times])
    else:
        from recsys.operations.scheduler import Scheduler

        Scheduler(config, assignments).serve()


@click.command()
@set_option
@row_output
def status(assignments: tuple[str, ...], output: Output) -> None:
    """Show the live release, the last run and the next; exit 1 if anything is wrong.

    \b
    Example:
      recsys status --format json
    """
    from recsys.errors import RecsysError

    found = open_recommender(assignments).status()
    fields = {
        name: value.isoformat() if isinstance(value, datetime) else value
        for name, value in asdict(found).items()
    }
    if output.format == "table":
        output.rows(
            ["item", "value"],
            [
                (name, str(value))
                for name, value in fields.items()
                if value is not None and name != "problem"
            ],
        )
    else:
        output.rows(list(fields), [list(fields.values())])
    if found.problem:
        raise RecsysError(found.problem)


@click.command()
@click.argument("run_id", type=RUN_NUMBER, required=False, metavar="[RUN]")
@click.option(
    "--limit",
    type=click.IntRange(1, 2**31 - 1),
    default=20,
    show_default=True,
    help="Runs to list.",
)
@set_option
@row_output
def runs(run_id: int | None, limit: int, assignments: tuple[str, ...], output: Output) -> None:
    """List the latest runs, or show one run's stages, settings and audits.

    \b
    Examples:
      recsys runs
      recsys runs 12
    """
    recommender = open_recommender(assignments)
    if run_id is None:
        output.rows(*recommender.runs(limit))
        return
    record = recommender.run_details(run_id)
    if output.format == "json":
        output.rows(list(record), [list(record.values())])
        return
    stages = record.pop("stages")
    output.rows(STAGE_COLUMNS, [[stage[name] for name in STAGE_COLUMNS] for stage in stages])
    if output.format == "table":
        click.echo()
        output.rows(["item", "value"], list(_as_text(record)))


def _as_text(values: dict[str, Any]) -> Iterator[tuple[str, str]]:
    from recsys.queries.release_settings import flattened

    for name, value in flattened(values):
        if value is not None:
            yield name, value if isinstance(value, str) else json.dumps(value)


COMMANDS = [run, refresh, schedule, status, runs]

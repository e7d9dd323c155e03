"""Commands that start a project."""

from pathlib import Path

import click

from recsys.cli.options import set_option


@click.command()
@click.pass_obj
def init(config_path: Path) -> None:
    """Write config.toml if there is none, and create or migrate the warehouse.

    \b
    Example:
      recsys init
    """
    from recsys.cli.logs import start_logging
    from recsys.warehouse.project import init_project

    start_logging()
    config = init_project(config_path)
    click.echo(f"Settings: {config.path}\nWarehouse: {config.warehouse}")
    click.echo("Next: recsys import listens FILE, then recsys run.")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="recsys-demo")
@click.option(
    "--users",
    type=click.IntRange(50, 10**7),
    default=1500,
    show_default=True,
    help="Size of the service.",
)
@set_option
def demo(folder: Path, users: int, assignments: tuple[str, ...]) -> None:
    """Invent a music service in FOLDER (recsys-demo), run the job on it, and show results.

    \b
    Example:
      recsys demo
    """
    import shlex

    from recsys.cli.logs import start_logging
    from recsys.cli.output import Output
    from recsys.cli.progress import progress_bars
    from recsys.config import parse_assignments
    from recsys.pipeline.job import run_job
    from recsys.pipeline.plan import Request
    from recsys.releases import lookups
    from recsys.warehouse.sample_data import demo_project

    start_logging()
    config = demo_project(folder, users, parse_assignments(assignments))
    with progress_bars(config) as progress:
        run_job(config, Request(), progress)
    listed = lookups.recommend(config, "1")
    _, artist_id, name, *_ = listed.rows[0]
    for title, (columns, rows) in {
        "Recommended for user 1": listed,
        f"Fans of {name} also like": lookups.similar(config, artist_id),
        "People user 1 may know": lookups.friends(config, "1"),
    }.items():
        click.echo(f"\n{title}\n")
        Output().rows(columns, rows[:5])
    command = f"recsys --config {shlex.quote(str(folder / 'config.toml'))}"
    click.echo(f"\nThe tables are in {config.published}. Try:\n")
    for example in f"explain 1 {artist_id}", "evaluate lists", "report":
        click.echo(f"  {command} {example}")


COMMANDS = [init, demo]

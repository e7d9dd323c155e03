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
    from recsys.api import Recommender
    from recsys.cli.logs import start_logging

    start_logging()
    config = Recommender.init(config_path).config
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

    from recsys.api import Recommender
    from recsys.cli.logs import start_logging
    from recsys.cli.output import Output
    from recsys.cli.progress import progress_bars
    from recsys.config import parse_assignments

    start_logging()
    recommender = Recommender.demo(folder, users, parse_assignments(assignments), frames=False)
    config = recommender.config
    with progress_bars(config) as progress:
        recommender.run(progress=progress)
    listed = recommender.recommend("1")
    _, artist_id, name, *_ = listed.rows[0]
    for title, found in {
        "Recommended for user 1": listed,
        f"Fans of {name} also like": recommender.similar(artist_id),
        "People user 1 may know": recommender.friends("1"),
    }.items():
        click.echo(f"\n{title}\n")
        Output().rows(found.columns, found.rows[:5])
    command = f"recsys --config {shlex.quote(str(folder / 'config.toml'))}"
    click.echo(f"\nThe tables are in {config.published}. Try:\n")
    for example in f"explain 1 {artist_id}", "evaluate lists", "report":
        click.echo(f"  {command} {example}")


COMMANDS = [init, demo]

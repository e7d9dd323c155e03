"""Commands that start a project."""

from pathlib import Path

import click


@click.command()
@click.pass_obj
def init(config_path: Path) -> None:
    """Write config.toml if there is none, and create or migrate the warehouse.

    \b
    Example:
      recsys init
    """
    from recsys.cli.logs import start_logging
    from recsys.storage.project import init_project

    start_logging()
    config = init_project(config_path)
    click.echo(f"Settings: {config.path}\nWarehouse: {config.warehouse}")
    click.echo("Next: recsys import listens FILE, then recsys run.")


COMMANDS = [init]

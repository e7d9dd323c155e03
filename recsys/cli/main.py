"""The `recsys` command: lists the subcommands, and turns failures into messages."""

import atexit
import gc
import os
import sys
from pathlib import Path

import click

from recsys.cli import (
    audience_commands,
    connection_commands,
    evaluation_commands,
    experiment_commands,
    import_commands,
    lookup_commands,
    release_commands,
    run_commands,
    setup_commands,
)
from recsys.errors import RecsysError, is_interrupt

COMMAND_MODULES = [
    setup_commands,
    import_commands,
    connection_commands,
    run_commands,
    lookup_commands,
    audience_commands,
    release_commands,
    evaluation_commands,
    experiment_commands,
]


class _Group(click.Group):
    def invoke(self, context: click.Context) -> object:
        """Click would report an interrupt itself, in plain lines that break a JSON log."""
        try:
            return super().invoke(context)
        except BaseException as error:
            if is_interrupt(error):
                raise RecsysError("Stopped by a signal.") from None
            raise


@click.group(
    cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    default="config.toml",
    help="The settings file.  [default: ./config.toml]",
)
@click.version_option(package_name="recsys")
@click.pass_context
def cli(context: click.Context, config: Path) -> None:
    """A batch recommender on DuckDB: listens, ratings and friendships in, SQL tables out.

    \b
    Try it:         recsys demo
    On your data:   recsys init
                    recsys import listens listens.csv
                    recsys run
                    recsys recommend 42
    """
    context.obj = config


for module in COMMAND_MODULES:
    for command in module.COMMANDS:
        cli.add_command(command)


def main() -> None:
    # Searching the libraries' many objects for cycles, as they load and at exit, takes a second.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    # Each task gets one BLAS thread, so a pool of them would only spin while the libraries load.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        cli(prog_name="recsys")
    except Exception as error:
        import duckdb

        if not isinstance(error, RecsysError | OSError | MemoryError | duckdb.Error):
            raise
        from recsys.cli.logs import report_failure

        report_failure(str(error) or "Out of memory.")
        sys.exit(error.exit_code if isinstance(error, RecsysError) else 1)

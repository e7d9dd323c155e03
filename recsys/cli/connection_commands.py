"""Commands that exchange data with other systems."""

import click

COMMANDS: list[click.Command] = []

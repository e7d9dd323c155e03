"""Writes the files that are made from the code: `make docs`. A test notices when they drift."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

import click

from recsys.cli.main import cli
from recsys.config.settings import Settings

ROOT = Path(__file__).parent.parent

SETTINGS_INTRO = """# Settings

Settings live in `config.toml`; `recsys init` writes one with every default. Override one for a
single command with `--set section.key=value`. Paths are relative to the config file. An unknown key
or an impossible value is an error that names it.
"""

COMMANDS_INTRO = """# Commands

Results go to stdout; progress and logs go to stderr. The exit status is 0 for success, 1 for a
failure, 2 for wrong usage, 3 for a run that the gate held, and 4 when another process has the
warehouse or is running the job.
"""


def sections():
    for section, holder in Settings.model_fields.items():
        rows = []
        for key, field in holder.annotation.model_fields.items():
            choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
            rows.append((key, json.dumps(field.default), field.description, ", ".join(choices)))
        yield section, rows


def config_toml():
    lines = ["# Every setting, at its default. Paths are relative to this file."]
    for section, rows in sections():
        lines += ["", f"[{section}]"]
        for key, default, description, choices in rows:
            lines += [f"# {description}", *([f"# One of: {choices}"] if choices else [])]
            lines.append(f"{key} = {default}")
    return "\n".join(lines) + "\n"


def settings_page():
    lines = [SETTINGS_INTRO]
    for section, rows in sections():
        lines += [f"## {section}", "", "| Setting | Default | Meaning |", "|---|---|---|"]
        for key, default, description, choices in rows:
            meaning = f"{description} One of: {choices}." if choices else description
            lines.append(f"| `{section}.{key}` | `{default}` | {meaning} |")
        lines.append("")
    return "\n".join(lines)


def help_pages(command, name, parent=None):
    context = click.Context(command, parent, info_name=name, terminal_width=100)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for child_name, child in sorted(getattr(command, "commands", {}).items()):
        yield from help_pages(child, child_name, context)


def generated():
    return {
        ROOT / "config.toml": config_toml(),
        ROOT / "docs/settings.md": settings_page(),
        ROOT / "docs/commands.md": "\n".join([COMMANDS_INTRO, *help_pages(cli, "recsys")]),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")

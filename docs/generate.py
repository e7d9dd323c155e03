"""Writes the files that are made from the code: `make docs`. A test notices when they drift."""

import json
import re
from pathlib import Path
from typing import Annotated, Literal, get_args, get_origin

import click
from pydantic import BaseModel

from recsys.cli.main import cli
from recsys.config.settings import Settings
from recsys.data.inputs import INPUTS
from recsys.importing.exports import EXPORTS
from recsys.registry import MODELS, model_class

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


def sections(model=Settings, prefix="", is_example=False):
    """(name, description, rows, is_example) of each section, at any depth.

    A dict of sub-sections has none by default, so it is shown as one example called NAME.
    """
    for key, holder in model.model_fields.items():
        if inner := section_class(holder.annotation):
            is_dict = get_origin(holder.annotation) is dict
            name = f"{prefix}{key}.NAME" if is_dict else f"{prefix}{key}"
            rows = [
                setting_row(setting, field)
                for setting, field in inner.model_fields.items()
                if not section_class(field.annotation)
            ]
            if rows or holder.description:
                yield name, holder.description, rows, is_example or is_dict
            yield from sections(inner, f"{name}.", is_example or is_dict)


def section_class(annotation):
    if get_origin(annotation) is dict:
        annotation = get_args(annotation)[1]
    if get_origin(annotation) is Annotated:
        annotation = get_args(annotation)[0]
    is_section = isinstance(annotation, type) and issubclass(annotation, BaseModel)
    return annotation if is_section else None


def setting_row(key, field):
    """A setting with no default shows its first example, or else its first choice."""
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    default = None if field.is_required() else field.get_default(call_default_factory=True)
    value = [*(field.examples or choices), ""][0] if default is None else default
    shown = "required" if field.is_required() else "none" if default is None else None
    return key, json.dumps(value), shown, field.description, ", ".join(choices)


def config_toml():
    lines = ["# Every setting, at its default. Paths are relative to this file."]
    for section, about, rows, is_example in sections():
        lines += ["", *([f"# {about}"] if about else []), f"{'# ' * is_example}[{section}]"]
        for key, value, no_default, description, choices in rows:
            lines += [f"# {description}", *([f"# One of: {choices}"] if choices else [])]
            lines.append(f"{'# ' * bool(is_example or no_default)}{key} = {value}")
    return "\n".join(lines) + "\n"


def settings_page():
    lines = [SETTINGS_INTRO]
    for section, about, rows, _ in sections():
        lines += [f"## {section}", "", *([about, ""] if about else [])]
        if rows:
            lines += ["| Setting | Default | Meaning |", "|---|---|---|"]
            for key, value, no_default, description, choices in rows:
                meaning = f"{description} One of: {choices}." if choices else description
                lines.append(f"| `{section}.{key}` | {no_default or f'`{value}`'} | {meaning} |")
            lines.append("")
    return "\n".join([*lines, *signals_table(), ""])


def signals_table():
    yield "## signals.NAME\n"
    yield "Every model has `candidates`: how many artists it proposes to the blend for each user.\n"
    yield "| Setting | Default | Meaning |\n|---|---|---|"
    for model in filter(lambda model: model.in_blend, map(model_class, MODELS)):
        for key, field in model.Settings.model_fields.items():
            meaning = "" if key == "candidates" else field.description
            yield f"| `signals.{model.name}.{key}` | `{field.default}` | {meaning} |"


def help_pages(command, name, parent=None):
    context = click.Context(command, parent, info_name=name, terminal_width=100)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for child_name, child in sorted(getattr(command, "commands", {}).items()):
        yield from help_pages(child, child_name, context)


def importing_page():
    """The page as it is, with its table of exports made anew."""
    lines = ["| Export | Table | Known by | Also left out |", "|---|---|---|---|"]
    for export in EXPORTS:
        known_by = ", ".join(f"`{heading}`" for heading in export.signature)
        if isinstance(export.signature, dict):
            known_by = f"no header: {', '.join(export.signature)}"
        left_out = "; ".join(export.leave_out)
        lines.append(f"| {export.name} | `{export.table.name}` | {known_by} | {left_out} |")
    return with_table("docs/importing.md", "exports", lines)


def tables_page():
    """The page as it is, with its table of inputs made anew."""
    lines = ["| Table | Kind | Columns | Key | Notes |", "|---|---|---|---|---|"]
    for table in INPUTS.values():
        columns = [f"*`{c.name}`*" if c.is_nullable else f"`{c.name}`" for c in table.stored]
        key = [f"`{c.name}`" for c in table.stored if c.name in table.keys]
        cells = f"`{table.name}`", table.kind, ", ".join(columns), ", ".join(key), table.about
        lines.append(f"| {' | '.join(cells)} |")
    return with_table("docs/tables.md", "inputs", lines)


def with_table(path, marker, lines):
    """The page, with these lines between `<!-- marker -->` and the next `<!-- end`."""
    page, table = (ROOT / path).read_text(encoding="utf-8"), "\n".join(lines)
    return re.sub(rf"(?s)(?<=<!-- {marker} -->\n).*?(?=<!-- end)", lambda _: f"\n{table}\n\n", page)


def generated():
    return {
        ROOT / "docs/importing.md": importing_page(),
        ROOT / "docs/tables.md": tables_page(),
        ROOT / "config.toml": config_toml(),
        ROOT / "docs/settings.md": settings_page(),
        ROOT / "docs/commands.md": "\n".join([COMMANDS_INTRO, *help_pages(cli, "recsys")]),
    }


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")

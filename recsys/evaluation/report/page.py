"""Puts the report together and writes it."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from recsys.config import Config
from recsys.data.splitters import TooLittleData
from recsys.errors import InputError
from recsys.evaluation.options import Options
from recsys.evaluation.report import sections
from recsys.evaluation.report.examples import Examples
from recsys.evaluation.report.parts import Section
from recsys.evaluation.scoring import new_fitter
from recsys.text import printable
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.files import replacing, share_results
from recsys.warehouse.report_queries import recent_runs, recent_stages, user_names
from recsys.warehouse.snapshot import pull

log = logging.getLogger(__name__)


def write_report(
    config: Config, path: str | Path, options: Options | None = None, examples: int = 3
) -> Path:
    """Write the report, with the lists of so many users, and give its absolute path.

    It picks its own models, lengths and groups, whatever `options` says of those.
    """
    path = Path(path).expanduser().absolute()
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is HTML, so {path.name} will not do. End the name in .html.")
    options = replace(options or Options(), models=(), by=())
    with replacing(path) as draft:  # first, so that a folder that cannot be written fails at once
        draft.write_text(_render(_sections(config, options, examples), options), encoding="utf-8")
        share_results(config, draft)
    return path


def _sections(config: Config, options: Options, count: int) -> list[Section]:
    with open_warehouse(config, read_only=True) as db:
        snapshot = pull(db)
        runs, stages, names = recent_runs(db), recent_stages(db), user_names(db)
    whole = new_fitter(snapshot.data, config.settings)
    examples = Examples(snapshot, names, config.settings.lists.model, count, options.seed)
    return [
        sections.data_section(whole),
        _if_possible("Artist lists", sections.lists_section, whole, options, examples.keep),
        *([examples.section()] if examples.kept else []),
        _if_possible("Friends", sections.links_section, whole, options),
        _if_possible("Predicted ratings", sections.ratings_section, whole, options),
        sections.runs_section(runs, stages),
    ]


def _if_possible(title: str, make: Callable[..., Section], *arguments: Any) -> Section:
    log.info("Evaluating %s.", title.lower())
    try:
        return make(*arguments)
    except TooLittleData as lack:
        return Section(title, str(lack))


def _render(parts: list[Section], options: Options) -> str:
    templates = Environment(
        loader=PackageLoader("recsys.evaluation.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["printable"] = lambda value: printable(str(value))
    page = templates.get_template("report.html.jinja")
    return page.render(sections=parts, options=options, now=datetime.now(UTC))

"""Puts the report together and writes it."""

import logging
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from recsys.config import Config
from recsys.data.splitters import TooLittleData
from recsys.errors import InputError
from recsys.evaluation.lists import evaluate_lists
from recsys.evaluation.options import Options
from recsys.evaluation.report import sections
from recsys.evaluation.report.examples import ExampleUsers
from recsys.evaluation.report.experiments import experiment_section
from recsys.evaluation.report.home_pages import home_pages_section
from recsys.evaluation.report.outcomes import outcomes_section
from recsys.evaluation.report.parts import ReportSection
from recsys.evaluation.report.verdict import comparison, verdict_section
from recsys.evaluation.scoring import new_fitter
from recsys.evaluation.splits import with_list_split
from recsys.experiments.results import read_results
from recsys.models.component import Fitter
from recsys.models.feltpn import Feltpn
from recsys.releases.store import live_release
from recsys.text import printable
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.files import replacing, share_results
from recsys.warehouse.outcome_history import recent_outcomes, why_no_outcomes
from recsys.warehouse.report_queries import RECENT_RUNS, recent_runs, recent_stages, user_names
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


def _sections(config: Config, options: Options, count: int) -> list[ReportSection]:
    with open_warehouse(config, read_only=True) as db:
        snapshot = pull(db)
        runs, stages, names = recent_runs(db), recent_stages(db), user_names(db)
        columns, rows = recent_outcomes(db, RECENT_RUNS)
        outcomes, why_none = pd.DataFrame(rows, columns=columns), why_no_outcomes(db)
        experiments = list(read_results(db))
    release = live_release(config)
    live = release.manifest if release else None
    shelves = list(live.settings.get("shelves", ())) if live else []
    home_pages = home_pages_section(config, shelves, names, count, options.seed)
    whole = new_fitter(snapshot.data, config.settings)
    measured, on_lists = _lists(whole, options, ExampleUsers(snapshot, names, count, options.seed))
    found = [
        verdict_section(measured, live, runs, outcomes),
        *map(experiment_section, experiments),
        outcomes_section(outcomes, why_none),
        home_pages,
        sections.data_section(whole),
        *on_lists,
        _if_possible("Friends", sections.links_section, whole, options),
        _if_possible("Predicted ratings", sections.ratings_section, whole, options),
        sections.runs_section(runs, stages),
    ]
    return [section for section in found if section]


def _lists(
    whole: Fitter, options: Options, examples: ExampleUsers
) -> tuple[list[str], list[ReportSection | None]]:
    """The verdict's sentences on the list models, and their sections."""
    log.info("Evaluating artist lists.")
    options = with_list_split(
        replace(options, lengths=sections.LENGTHS, by=sections.GROUPS), whole.data
    )
    protocol = str(options.split)
    try:
        results = evaluate_lists(whole, options, examples.keep)
    except TooLittleData as lack:
        return ["There is too little data to judge the lists.", str(lack)], []
    wanted = whole.settings.lists.model
    scored = wanted if wanted in examples.kept else Feltpn.name
    return comparison(results, wanted, scored, protocol), [
        sections.lists_section(results.table(), scored, protocol),
        examples.section(scored),
    ]


def _if_possible(title: str, make: Callable[..., ReportSection], *arguments: Any) -> ReportSection:
    log.info("Evaluating %s.", title.lower())
    try:
        return make(*arguments)
    except TooLittleData as lack:
        return ReportSection(title, str(lack))


def _render(parts: list[ReportSection], options: Options) -> str:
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

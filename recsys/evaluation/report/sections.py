"""The sections of the report that measure the data, the models and past runs."""

from dataclasses import replace
from typing import Final

import numpy as np
import pandas as pd

from recsys.data.sparse import column_counts, ones, row_counts
from recsys.evaluation import plots
from recsys.evaluation.estimates import with_margins
from recsys.evaluation.links import evaluate_links, too_large_for_global
from recsys.evaluation.options import Options
from recsys.evaluation.ratings import RATING_MODELS, evaluate_variants
from recsys.evaluation.report import descriptions
from recsys.evaluation.report.parts import ReportSection, plot
from recsys.models.component import Fitter
from recsys.models.network import Network
from recsys.models.ratings import Ratings
from recsys.text import printable

LENGTH, LENGTHS = 10, (5, 10, 20, 35, 50)
NEIGHBOR_COUNTS = (10, 30, 70, 150)
ALPHAS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1)
GROUPS: Final = ("friends", "listens")
RUNS_LISTED = 10
PROTOCOLS = {
    "future": "the future: the models saw only what came before one cut of the timeline",
    "time": "each user's latest artists, hidden from the models",
    "random": "a random hold-out of each user's artists, which is easier than the future",
}


def data_section(whole: Fitter) -> ReportSection:
    data, degrees = whole.data, whole.fit(Network).degrees
    seen = ones(data.listens) + ones(data.ratings)
    counts = {
        "users": data.users,
        "artists": data.artists,
        "listens": data.listens.nnz,
        "ratings": data.ratings.nnz,
        "friendships": whole.fit(Network).friendships,
    }
    section = ReportSection(
        "Data", "", facts={name: f"{count:,}" for name, count in counts.items()}
    )
    if seen.nnz:
        audience = np.sort(column_counts(seen))[::-1]
        head = -(-np.count_nonzero(audience) // 10)
        section.text += (
            f"The most popular tenth of the artists draw {audience[:head].sum() / seen.nnz:.0%} "
            "of all user–artist pairs. "
        )
        section.plots += [
            plot("The long tail", plots.long_tail, audience),
            plot("Artists per user", plots.distribution, row_counts(seen), "artists"),
        ]
    if degrees.any():
        below = whole.settings.friends.below
        section.text += (
            f"{np.mean(degrees < below):.0%} of users have fewer than {below} friends, "
            f"and {np.mean(degrees == 0):.0%} have none."
        )
        section.plots.append(plot("Friends per user", plots.distribution, degrees, "friends"))
    if data.ratings.nnz:
        section.plots.append(plot("Ratings", plots.histogram, data.ratings.data))
    return section


def lists_section(table: pd.DataFrame, model: str, protocol: str) -> ReportSection:
    """`table` has the results at each of `LENGTHS`, and by `GROUPS`."""
    everyone, at_length = table[table["group"] == "all"], table[table["length"] == LENGTH]
    summary = everyone[everyone["length"] == LENGTH]
    section = ReportSection(
        "Artist lists",
        f"Each model listed {LENGTH} artists, and was judged on {PROTOCOLS[protocol]}. The job "
        f"uses {model}. Higher is better, except that lower popularity means more discoveries. "
        + _scored_on(summary),
        models=descriptions.of_list_models(summary["model"]),
        table=with_margins(summary),
    )
    for metric in "recall", "ndcg", "precision", "inter_diversity", "intra_diversity", "popularity":
        title = f"{plots.title_of(metric)} against list length"
        section.plots.append(plot(title, plots.lines, everyone, metric, "length"))
    section.plots.append(plot("Models side by side", plots.intervals, summary, "ndcg"))
    for name in GROUPS:
        groups = at_length[at_length["group"].str.startswith(name)]
        groups = groups.assign(**{name: groups["group"].str.removeprefix(f"{name} ")})
        if groups[name].nunique() > 1:
            fewest_first = groups.sort_values(name, key=_first_number, kind="stable")
            title = f"NDCG by number of {name}"
            section.plots.append(plot(title, plots.lines, fewest_first, "ndcg", name))
    return section


def links_section(whole: Fitter, options: Options) -> ReportSection:
    table = evaluate_links(whole, replace(options, lengths=(LENGTH,), split="random")).table()
    skipped = " The network is too large for katz, mfi and rwr." * too_large_for_global(whole)
    return ReportSection(
        "Friends",
        f"Some friendships were hidden, and each index listed {LENGTH} possible friends. The job "
        f"infers friends with {whole.settings.friends.index}. Suggestions rank only a shortlist, "
        f"which lowers their AUC. {_scored_on(table)}{skipped}",
        models=descriptions.of_link_models(table["model"]),
        table=with_margins(table.sort_values("recall", ascending=False, kind="stable")),
        plots=[
            plot(f"Recall at {LENGTH}", plots.intervals, table, "recall", height=3.6),
            plot(f"Precision at {LENGTH}", plots.intervals, table, "precision", height=3.6),
            plot("AUC", plots.intervals, table, "auc", height=3.6),
        ],
    )


def ratings_section(whole: Fitter, options: Options) -> ReportSection:
    by_alpha = {
        f"α cfbis{formula} {alpha}": {"cfbis.formula": formula, "cfbis.alpha": alpha}
        for formula in (3, 4)
        for alpha in ALPHAS
    }
    by_k = {
        f"k {model} {k}": {**(RATING_MODELS[model] or {}), "cfbis.k": k, "cfbis.reverse_k": k}
        for k in NEIGHBOR_COUNTS
        for model in ("nn", "rnn", "cfbis1", "cfbis2")
    }
    table = evaluate_variants(whole, {**RATING_MODELS, **by_alpha, **by_k}, options).table()
    summary = table[table["model"].isin(list(RATING_MODELS))]
    stand_in = (
        " Play counts, ranked from 1 to 5, stand in for ratings." * whole.fit(Ratings).from_listens
    )
    section = ReportSection(
        "Predicted ratings",
        f"Some of each user's ratings were hidden and predicted.{stand_in} The job uses cfbis. "
        "Lower errors are better; coverage is the share that neighbours could predict. "
        + _scored_on(summary),
        models=descriptions.of_rating_models(summary["model"]),
        table=with_margins(summary),
        plots=[plot("Models side by side", plots.intervals, summary, "mae", True)],
    )
    for along, variants in ("k", by_k), ("α", by_alpha):
        curves = table[table["model"].isin(list(variants))]
        words = curves["model"].str.split().str
        curves = curves.assign(model=words[1], **{along: words[2].astype(float)})
        section.plots.append(plot(f"MAE against {along}", plots.lines, curves, "mae", along))
    return section


def runs_section(runs: pd.DataFrame, stages: pd.DataFrame) -> ReportSection:
    if runs.empty:
        return ReportSection("Runs", "The job has not run yet. Start it with `recsys run`.")
    latest = runs.tail(RUNS_LISTED)[::-1]
    cells = {
        "run": latest["run_id"],
        "status": latest["status"],
        "started (UTC)": latest["started_at"].dt.strftime("%Y-%m-%d %H:%M"),
        "seconds": _written(latest["seconds"], "{:,.1f}"),
        "peak MB": _written(latest["peak_memory_mb"], "{:,.0f}"),
        "model": _written(latest["model"], "{}"),
        "ndcg": _written(latest["ndcg"], "{:.4f}"),
        "hold-out": _written(latest["protocol"], "{}"),
    }
    section = ReportSection("Runs", "The latest runs of the job.", table=pd.DataFrame(cells))
    if not stages.empty:
        stages = stages.assign(stage=stages["stage"].map(printable))
        section.plots.append(plot("Run time by stage", plots.stage_times, stages, height=3.4))
    measured = runs.dropna(subset="ndcg")
    if not measured.empty:
        # Figures from the future and from a random hold-out cannot be compared.
        measured = measured[measured["protocol"] == measured["protocol"].iloc[-1]]
        section.plots.append(plot("Quality over runs", plots.run_quality, measured, height=3.4))
    return section


def _written(values: pd.Series, pattern: str) -> list[str]:
    return ["" if pd.isna(value) else pattern.format(value) for value in values]


def _first_number(labels: pd.Series) -> pd.Series:
    return labels.str.extract(r"(\d+)", expand=False).astype(int)


def _scored_on(table: pd.DataFrame) -> str:
    return f"Scored on {'a sample of ' * any(table['sampled'])}{table['users'].max():,} users."

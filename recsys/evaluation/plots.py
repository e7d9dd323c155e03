"""Draws results on matplotlib axes, for the report and for the papers' figures."""

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, NullFormatter, StrMethodFormatter

from recsys.data.sparse import Array

COLORS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555", "#8c6d31"]
"""Okabe and Ito's palette for colour-blind readers, with a brown in place of its yellow."""
MARKERS = "osD^vPX*"
STYLE = matplotlib.RcParams(
    {
        "axes.axisbelow": True,
        "axes.edgecolor": "#888888",
        "axes.grid": True,
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlelocation": "left",
        "axes.titlesize": 11,
        "axes.titleweight": "bold",
        "figure.constrained_layout.use": True,
        "font.family": "sans-serif",
        "font.sans-serif": ["DejaVu Sans", "Verdana"],
        "font.size": 9.5,
        "grid.color": "#e8e8e8",
        "legend.fontsize": 8.5,
        "legend.frameon": False,
        "lines.markersize": 3.5,
        "svg.fonttype": "none",
        "svg.hashsalt": "recsys",
        "text.parse_math": False,
    }
)
TITLES = {
    "auc": "AUC",
    "ndcg": "NDCG",
    "mae": "MAE",
    "rmse": "RMSE",
    "inter_diversity": "Inter-diversity",
    "intra_diversity": "Intra-diversity",
}


def title_of(metric: str) -> str:
    return TITLES.get(metric, metric.capitalize())


def lines(axes: Axes, table: pd.DataFrame, metric: str, along: str, bands: bool = True) -> None:
    """A line for each model, with its confidence interval as a band."""
    for number, (model, rows) in enumerate(table.groupby("model", sort=False)):
        color, marker = COLORS[number % len(COLORS)], MARKERS[number % len(MARKERS)]
        axes.plot(rows[along], rows[metric], color=color, marker=marker, label=model)
        if bands:
            low, high = rows[f"{metric}_low"], rows[f"{metric}_high"]
            axes.fill_between(rows[along], low, high, color=color, alpha=0.12, linewidth=0)
    axes.set(xlabel=along, ylabel=title_of(metric))


def intervals(axes: Axes, table: pd.DataFrame, metric: str, lowest_first: bool = False) -> None:
    """Each model's mean and confidence interval, the best at the top."""
    rows = table.sort_values(metric, ascending=not lowest_first, na_position="first")
    places = np.arange(len(rows))
    axes.hlines(places, rows[f"{metric}_low"], rows[f"{metric}_high"], COLORS[4], linewidth=3)
    axes.plot(rows[metric], places, "o", color=COLORS[0], markersize=5)
    axes.set_yticks(places, rows["model"])
    axes.set(xlabel=title_of(metric), ylim=(-0.7, len(rows) - 0.3))
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))


def distribution(axes: Axes, counts: Array, what: str) -> None:
    """How many users have at least so many of something."""
    values, users = np.unique(counts[counts > 0], return_counts=True)
    axes.step(values, users[::-1].cumsum()[::-1], color=COLORS[0], marker="." * (len(values) < 30))
    _log_axes(axes, what, "users with at least this many")


def long_tail(axes: Axes, listeners: Array) -> None:
    ordered = np.sort(listeners[listeners > 0])[::-1]
    ranks = np.unique(np.geomspace(1, len(ordered), 300).round().astype(int))
    axes.plot(ranks, ordered[ranks - 1], color=COLORS[0])
    _log_axes(axes, "artists, most popular first", "listeners or raters")


def histogram(axes: Axes, ratings: Array) -> None:
    values, counts = np.unique(ratings, return_counts=True)
    if len(values) > 20:
        axes.hist(ratings, 20, color=COLORS[0])
    else:
        axes.bar(values, counts, 0.8 * min(np.diff(values), default=1), color=COLORS[0])
    axes.set(xlabel="rating", ylabel="ratings")
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def stage_times(axes: Axes, stages: pd.DataFrame) -> None:
    seconds = stages.pivot_table("seconds", "run_id", "stage", "sum", fill_value=0, sort=False)
    below = np.zeros(len(seconds))
    for number, stage in enumerate(seconds):
        color = matplotlib.colormaps["tab20"](2 * number % 20 + number // 10 % 2)
        axes.bar(seconds.index, seconds[stage], bottom=below, label=stage, color=color)
        below = below + seconds[stage].to_numpy()
    axes.set(xlabel="run", ylabel="seconds")
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def run_quality(axes: Axes, runs: pd.DataFrame) -> None:
    margins = 1.96 * runs["standard_error"].fillna(0)
    axes.errorbar(runs["run_id"], runs["ndcg"], margins, color=COLORS[0], marker="o", label="lists")
    axes.plot(runs["run_id"], runs["popular_ndcg"], color=COLORS[1], marker="s", label="popular")
    axes.set(xlabel="run", ylabel="hold-out NDCG", ylim=(0, None))
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def outcomes(axes: Axes, releases: pd.DataFrame) -> None:
    for number, (column, label) in enumerate({"played": "lists", "chart_played": "chart"}.items()):
        share = 100 * releases[column] / releases["listed"]
        color, marker = COLORS[number], MARKERS[number]
        axes.plot(releases["run_id"], share, color=color, marker=marker, label=label)
    axes.set(xlabel="release", ylabel="% of listed artists played")
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))


def _log_axes(axes: Axes, across: str, up: str) -> None:
    axes.set(xscale="log", yscale="log", xlabel=across, ylabel=up)
    axes.set_xlim(0.8, max(axes.get_xlim()[1], 10))
    axes.set_ylim(0.8, max(1.5 * axes.get_ylim()[1], 10))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axis.set_minor_formatter(NullFormatter())

"""A section for each experiment, with its verdicts and each interval over time."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from recsys.evaluation import plots
from recsys.evaluation.report.parts import ReportSection, plot
from recsys.experiments.results import COLUMNS, ExperimentResults

MOST_DAYS = 30
"""A longer experiment is plotted at this many of its days."""


def experiment_section(results: ExperimentResults) -> ReportSection:
    rows = pd.DataFrame(results.rows(), columns=COLUMNS)
    cells = rows[["variant", "metric"]].assign(
        users=rows["users"].map("{:,}".format),
        value=["" if pd.isna(value) else f"{value:.3f}" for value in rows["value"]],
        lift=rows["lift"].where(rows["low"].notna()).map(_percent),
        low=rows["low"].map(_percent),
        high=rows["high"].map(_percent),
        verdict=rows["verdict"],
    )
    uneven = results.uneven_split()
    return ReportSection(
        f"Experiment: {results.name}",
        f"It {'is running' if results.is_running else 'has ended'}. The lift is against the "
        "control, and its interval stays valid however often you look."
        + (f" The split is uneven: {uneven}." if uneven else ""),
        table=cells,
        plots=[
            plot(f"Lift in {str(metric).replace('_', ' ')}", _lift_over_time, table)
            for metric, table in _history(results).groupby("metric", sort=False)
        ],
    )


def _history(results: ExperimentResults) -> pd.DataFrame:
    days = results.days()
    chosen = np.unique(np.linspace(0, len(days) - 1, min(len(days), MOST_DAYS)).round().astype(int))
    rows = [
        (place + 1, result.variant, result.metric, *result.estimate[:3])
        for place in map(int, chosen)
        for result in results.until(days[place])
        if result.estimate
    ]
    return pd.DataFrame(rows, columns=["day", "model", "metric", "lift", "lift_low", "lift_high"])


def _lift_over_time(axes: Axes, table: pd.DataFrame) -> None:
    """The first days' intervals are vast, so the axis is scaled to the last day's."""
    columns = ["lift", "lift_low", "lift_high"]
    last = np.abs(table.loc[table["day"] == table["day"].max(), columns].to_numpy())
    limit = 1.5 * last[np.isfinite(last)].max(initial=0.01)
    table = table.assign(**{name: table[name].clip(upper=2 * limit) for name in columns})
    plots.lines(axes, table, "lift", "day")
    if table["day"].nunique() == 1:  # a band needs two days
        axes.vlines(table["day"], table["lift_low"], table["lift_high"], plots.COLORS[4])
    axes.axhline(0, color=plots.COLORS[6], linewidth=1)
    axes.set_ylim(max(-limit, -1), limit)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))


def _percent(share: float | None) -> str:
    if share is None or math.isnan(share):
        return ""
    return "no limit" if math.isinf(share) else f"{share:+.1%}"

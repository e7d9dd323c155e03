"""The section on how many listed artists were then played."""

import pandas as pd

from recsys.evaluation import plots
from recsys.evaluation.report.parts import Section, plot

COUNTS = ["listed", "played", "chart_played"]


def outcomes_section(outcomes: pd.DataFrame, why_empty: str) -> Section:
    if outcomes.empty:
        return Section("Outcomes", why_empty)
    releases = outcomes.groupby("run_id", as_index=False)[COUNTS].sum()
    sources = outcomes.groupby("source")[COUNTS].sum().sort_values("listed", ascending=False)
    cells = {
        "source": sources.index,
        "listed": sources["listed"].map("{:,}".format),
        "played": sources["played"].map("{:,}".format),
        "played from the chart": sources["chart_played"].map("{:,}".format),
        "share played": (sources["played"] / sources["listed"]).map("{:.2%}".format),
        "share for the chart": (sources["chart_played"] / sources["listed"]).map("{:.2%}".format),
    }
    return Section(
        "Outcomes",
        "For the users who played something new while a release was live: how many of the artists "
        "listed for them they played, and how many they played from an equally long chart of "
        f"artists that they had not heard. The table sums {len(releases)} "
        f"release{'s' * (len(releases) > 1)}; `recsys outcomes` shows each.",
        table=pd.DataFrame(cells),
        plots=[plot("Outcomes over releases", plots.outcomes, releases)],
    )

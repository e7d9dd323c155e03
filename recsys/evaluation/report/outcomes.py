"""The section on how many listed artists were then played."""

import pandas as pd

from recsys.evaluation import plots
from recsys.evaluation.report.parts import ReportSection, plot
from recsys.warehouse.outcome_history import NO_EXPERIMENT

COUNTS = ["listed", "played", "chart_played", "shown", "shown_played"]


def outcomes_section(outcomes: pd.DataFrame, why_empty: str) -> ReportSection:
    if outcomes.empty:
        return ReportSection("Outcomes", why_empty)
    outcomes = outcomes.astype(dict.fromkeys(COUNTS, float))
    on_main_list = outcomes["shelf"].isna()
    releases = outcomes[on_main_list].groupby("run_id", as_index=False)[COUNTS].sum()
    where = ("shelf " + outcomes["shelf"].astype(str)).mask(on_main_list, "main list")
    sums = outcomes.groupby([where, "source"])[COUNTS].sum().reset_index()
    sums = sums.sort_values(["shelf", "listed"], ascending=[True, False])

    def count(column: str) -> pd.Series:
        return sums[column].map("{:,.0f}".format)

    def share(part: str, whole: str) -> pd.Series:
        return (sums[part] / sums[whole]).map("{:.2%}".format).where(sums[whole] > 0, "")

    cells = {"where": sums["shelf"]} if not on_main_list.all() else {}
    cells |= {
        "source": sums["source"],
        "listed": count("listed"),
        "played": count("played"),
        "played from the chart": count("chart_played"),
        "share played": share("played", "listed"),
        "share for the chart": share("chart_played", "listed"),
    }
    if outcomes["shown"].notna().any():
        cells |= {"shown": count("shown"), "share of those played": share("shown_played", "shown")}
    return ReportSection(
        "Outcomes",
        "For the users who played something new while a release was live: how many of the artists "
        "listed for them they played, and how many they played from an equally long chart of "
        f"artists that they had not heard. The table sums {len(releases)} "
        f"release{'s' * (len(releases) > 1)}; `recsys outcomes` shows each. {NO_EXPERIMENT}",
        table=pd.DataFrame(cells),
        plots=[plot("Outcomes over releases", plots.outcomes, releases)],
    )

"""The report's opening: whether the lists work, in a few sentences."""

import pandas as pd

from recsys.evaluation.estimates import Case, Results
from recsys.evaluation.report.parts import ReportSection
from recsys.evaluation.report.sections import LENGTH, PROTOCOLS
from recsys.releases.manifest import Manifest

CHARTS = {"popular": "the all-time chart", "trending": "the recent chart"}


def verdict_section(
    measured: list[str], live: Manifest | None, runs: pd.DataFrame, outcomes: pd.DataFrame
) -> ReportSection:
    """`measured` is what today's evaluation found; its first sentence is the headline."""
    headline, *points = measured
    points += _live_release(live)
    if not outcomes.empty:
        main_list = outcomes[outcomes["shelf"].isna()]
        listed, played, chart = main_list[["listed", "played", "chart_played"]].sum()
        points.append(
            f"In use, {played:,} of {listed:,} listed artists were then played, against {chart:,} "
            "for a chart of the same length. Only an experiment can show how many of those plays "
            "the lists caused."
        )
    if not runs.empty and (last := runs.iloc[-1])["status"] in ("failed", "held", "interrupted"):
        points.append(
            f"The last run, {last['run_id']}, published nothing: its status is {last['status']}. "
            "`recsys status` says why."
        )
    return ReportSection("Verdict", "", headline=headline, points=points)


def comparison(results: Results, wanted: str, scored: str, protocol: str) -> list[str]:
    """How the lists compare with the best chart, user by user. `scored` stands in for `wanted`."""
    ndcg = {
        case.model: metrics["ndcg"]
        for case, metrics in results.scores.items()
        if case == Case(case.model, LENGTH)
    }
    chart = max((name for name in CHARTS if name in ndcg), key=lambda name: ndcg[name].value)
    own, theirs = ndcg[scored], ndcg[chart]
    gap = own - theirs
    if scored == chart:
        headline = f"The lists are {CHARTS[chart]}, the same for everyone."
    elif gap.value > gap.margin:
        times = f" {own.value / theirs.value:.2f} times as well as" if theirs.value else " above"
        headline = f"The lists work: they score{times} {CHARTS[chart]}."
    elif gap.value < -gap.margin:
        headline = f"The lists do worse than {CHARTS[chart]}."
    else:
        headline = f"On this data, the lists cannot be told apart from {CHARTS[chart]}."
    against = f", against {theirs.value:.3f} for {chart}" * (scored != chart)
    sentences = [
        headline,
        f"NDCG@{LENGTH}, which is 1 for a perfect list, is {own.value:.3f} for {scored}{against}. "
        f"It was measured on {PROTOCOLS[protocol]}.",
    ]
    if scored != wanted:
        sentences.append(f"There is too little data to learn {wanted}, so {scored} stands in.")
    return sentences


def _live_release(live: Manifest | None) -> list[str]:
    if not live:
        return ["No release is live. `recsys run` publishes one."]
    accuracy, wanted = live.accuracy, live.settings["lists"]["model"]
    if not accuracy:
        return [f"Release {live.run_id} is live. Its accuracy was not measured."]
    model = accuracy["model"]
    sentences = [
        f"Release {live.run_id} is live. Its own check gave {accuracy['ndcg']:.3f} for {model} and "
        f"{accuracy['popular_ndcg']:.3f} for the chart, on "
        f"{'the future' if accuracy.get('protocol') == 'future' else 'a random hold-out'}."
    ]
    if wanted == "blend" and model != wanted:
        sentences.append(f"That run could not learn the blend, so {model} leads its lists.")
    return sentences

"""What the report is made of. The template escapes all of it but the plots."""

import io
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, NamedTuple

import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from recsys.evaluation.plots import STYLE


class Plot(NamedTuple):
    title: str
    svg: str


class Line(NamedTuple):
    name: str
    held_out: bool = False


class Example(NamedTuple):
    user: str
    model: str
    favorites: list[Line]
    recommended: list[Line]


class ShelfCard(NamedTuple):
    name: str
    seed_artist: str | None
    artists: list[Line]


class HomePage(NamedTuple):
    user: str
    shelves: list[ShelfCard]


@dataclass
class ReportSection:
    title: str
    text: str
    _: KW_ONLY
    headline: str = ""
    points: list[str] = field(default_factory=list)
    models: dict[str, str] = field(default_factory=dict)
    """What each model of the table is."""
    facts: dict[str, str] = field(default_factory=dict)
    table: pd.DataFrame | None = None
    plots: list[Plot] = field(default_factory=list)
    examples: list[Example] = field(default_factory=list)
    home_pages: list[HomePage] = field(default_factory=list)


def user_title(user_id: str, names: Mapping[str, str]) -> str:
    return f"{names[user_id]} (user {user_id})" if user_id in names else f"User {user_id}"


def plot(title: str, draw: Callable[..., None], *arguments: Any, height: float = 3) -> Plot:
    """`draw(axes, *arguments)` as SVG, in which matplotlib escapes all text."""
    with matplotlib.rc_context(STYLE):
        figure = Figure((4, height))
        axes = figure.subplots()
        draw(axes, *arguments)
        if labels := axes.get_legend_handles_labels()[1]:
            columns = 4 if len(labels) == 4 and max(map(len, labels)) < 8 else 3
            figure.legend(loc="outside upper center", ncols=columns, columnspacing=1)
        text = io.StringIO()
        unsigned = dict.fromkeys(["Creator", "Date", "Format", "Type"])
        figure.savefig(text, format="svg", metadata=unsigned)
    return Plot(title, "<svg" + text.getvalue().partition("<svg")[2])

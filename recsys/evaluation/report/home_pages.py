"""A few users' shelves, as the live release has them."""

from collections.abc import Mapping, Sequence
from itertools import groupby

from recsys.config import Config
from recsys.evaluation.report.parts import HomePage, Line, ReportSection, ShelfCard, user_title
from recsys.releases.release_file import is_whole, reading, table_names
from recsys.warehouse.database import run_named

SHOWN = 8


def home_pages_section(
    config: Config, order: Sequence[str], user_names: Mapping[str, str], count: int, seed: int
) -> ReportSection | None:
    """None if no shelf is published. `order` is that of the shelves in the settings."""
    if not count or not is_whole(config.published):
        return None
    with reading(config.published) as db:
        if "shelves" not in table_names(db):
            return None
        parameters = {"count": count, "seed": seed, "shown": SHOWN, "order": list(order)}
        rows = run_named(db, "report/home_pages", parameters).fetchall()
    pages = []
    for user_id, theirs in groupby(rows, lambda row: row[0]):
        shelves = [
            ShelfCard(name, seed_artist, [Line(row[3]) for row in lines])
            for (name, seed_artist), lines in groupby(theirs, lambda row: row[1:3])
        ]
        pages.append(HomePage(user_title(user_id, user_names), shelves))
    text = f"Users drawn at random, with up to {SHOWN} artists of each shelf in the live release."
    return ReportSection("Home pages", text, home_pages=pages) if pages else None

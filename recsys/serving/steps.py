"""The steps from a batch of users to their home pages, in order. `STEPS` lists them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from recsys.data.batch import UserBatch
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, with_values
from recsys.kernels.tastes import closest_likes
from recsys.models.histories import Histories
from recsys.models.ranker import Filling
from recsys.serving.adjustments import ALIKE, DEPTH, aversion, reordered, rotation
from recsys.serving.calibration import calibrated
from recsys.serving.home_page import HomePageModel
from recsys.serving.list_models import ListModels
from recsys.serving.pages import Pages, Placed
from recsys.serving.promotions import promoted


def start_pages(model: HomePageModel, batch: UserBatch) -> Pages:
    """Empty pages, with what each user must not be shown, and what their scores will lose."""
    batch, rules = batch.with_feedback(model.now or 0), batch.rules.for_serving()
    friends = batch.friends(model.mutual_only)
    histories = Histories.of(batch, model.listening, friends, timed=model.now is not None)
    vectors, discount = model.lists.vectors, model.discount
    adjustments = {
        "dislikes and skips": aversion(histories, vectors) if vectors else None,
        "shown before": rotation(histories, discount) if discount else None,
    }
    if model.lists.sources[0].model.keeps_order:
        adjustments = {}
    return Pages(
        model.lists,
        histories,
        rules.artist_exclusions(),
        rules.artist_exclusions(batch.listens, batch.ratings),
        {name: adjust for name, adjust in adjustments.items() if adjust},
        batch.promotions,
    )


def score_candidates(model: HomePageModel, pages: Pages) -> None:
    """The leading model's best artists: more than a list needs, if a later step chooses."""
    _, ranker, rows = model.lists.rankers(pages.histories)[0]
    depth = max(model.length, DEPTH if model.lists.calibrates or pages.adjustments else 0)
    top = ranker.top(rows, pages.excluded[rows], depth) if len(rows) else pages.candidates
    pages.candidates = RankedLists.of_matrix(top.matrix(pages.excluded.shape))


def apply_feedback_and_rotation(model: HomePageModel, pages: Pages) -> None:
    width, log_odds = pages.excluded.shape[1], model.lists.sources[0].gives_log_odds
    for adjust in pages.adjustments.values():
        pages.candidates = reordered(pages.candidates, adjust, width, log_odds)


def make_room_for_each_taste(model: HomePageModel, pages: Pages) -> None:
    if model.lists.calibrates and (vectors := model.lists.vectors):
        pages.candidates = calibrated(pages.candidates, pages.histories, vectors, model.length)


def fill_short_lists(model: HomePageModel, pages: Pages) -> None:
    """Cuts each list to its length, and lets the other models fill those that are short."""
    filling = Filling(pages.excluded.shape, model.length)
    filling.take(pages.candidates)
    for source, ranker, rows in pages.rankers()[1:]:
        filling.add(ranker, rows, pages.excluded, source)
    pages.main = pages.unpromoted = Placed(*filling.lists())


def place_promotions(model: HomePageModel, pages: Pages) -> None:
    pages.main = promoted(pages, pages.main, "", model.length)


def give_reasons(model: HomePageModel, pages: Pages) -> None:
    """For each listed artist, the user's own that is most like it, if any is alike."""
    vectors, (lists, sources) = model.lists.vectors, pages.main
    pages.because = np.full(len(sources), -1, np.int32)
    if model.because and vectors:
        likes = pages.blocked.permitted(pages.histories.likes)
        weights = with_values(likes, likes.data**0.25 * vectors.support[likes.indices])
        pages.because = closest_likes(vectors.vectors, weights, lists.block(likes.shape[1]), ALIKE)
        pages.because[sources == model.lists.place_of("promoted")] = -1


def fill_shelves(model: HomePageModel, pages: Pages) -> None:
    if model.shelves:
        pages.shelves = model.shelves.fill(pages)


Step = Callable[[HomePageModel, Pages], None]
LIST_STEPS: tuple[Step, ...] = (
    score_candidates,
    apply_feedback_and_rotation,
    make_room_for_each_taste,
    fill_short_lists,
)
STEPS: tuple[Step, ...] = *LIST_STEPS, place_promotions, give_reasons, fill_shelves


def make_pages(model: HomePageModel, batch: UserBatch) -> Pages:
    pages = start_pages(model, batch)
    for step in STEPS:
        step(model, pages)
    return pages


@dataclass(frozen=True)
class ServedRanker:
    """The lists that the steps make for some histories, as a `Ranker` that can be measured."""

    lists: ListModels
    histories: Histories

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        model = HomePageModel(self.lists, self.histories.listening, k)
        pages = Pages(self.lists, self.histories[rows], excluded, excluded)
        for step in LIST_STEPS:
            step(model, pages)
        return pages.main.lists._replace(rows=rows)

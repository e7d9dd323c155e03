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
from recsys.serving.calibration import ALIKE, DEPTH, calibrated
from recsys.serving.home_page import HomePageModel, Pages
from recsys.serving.list_models import ListModels


def start_pages(model: HomePageModel, batch: UserBatch) -> Pages:
    """Empty pages, with what each user must not be shown."""
    friends, timed = batch.friends(model.mutual_only), model.now is not None
    histories, rules = (
        Histories.of(batch, model.listening, friends, timed),
        batch.rules.for_serving(),
    )
    excluded = rules.artist_exclusions(batch.listens, batch.ratings)
    return Pages(model, histories, rules.artist_exclusions(), excluded)


def score_candidates(pages: Pages) -> None:
    """The leading model's best artists: more than a list needs, if a later step chooses."""
    model = pages.model
    _, ranker, rows = model.lists.rankers(pages.histories)[0]
    depth = max(model.length, DEPTH) if model.lists.calibrates else model.length
    top = ranker.top(rows, pages.excluded[rows], depth) if len(rows) else pages.lists
    pages.lists = RankedLists.of_matrix(top.matrix(pages.excluded.shape))


def make_room_for_each_taste(pages: Pages) -> None:
    lists, length = pages.model.lists, pages.model.length
    if lists.calibrates and lists.vectors:
        pages.lists = calibrated(pages.lists, pages.histories, lists.vectors, length)


def fill_short_lists(pages: Pages) -> None:
    """Cuts each list to its length, and lets the other models fill those that are short."""
    filling = Filling(pages.excluded.shape, pages.model.length)
    filling.take(pages.lists)
    for source, ranker, rows in pages.model.lists.rankers(pages.histories)[1:]:
        filling.add(ranker, rows, pages.excluded, source)
    pages.lists, pages.sources = filling.lists()


def give_reasons(pages: Pages) -> None:
    """For each listed artist, the user's own that is most like it, if any is alike."""
    vectors = pages.model.lists.vectors
    pages.because = np.full(len(pages.lists.columns), -1, np.int32)
    if pages.model.because and vectors:
        likes = pages.blocked.permitted(pages.histories.likes)
        weights = with_values(likes, likes.data**0.25 * vectors.support[likes.indices])
        listed = pages.lists.block(likes.shape[1])
        pages.because = closest_likes(vectors.vectors, weights, listed, ALIKE)


def fill_shelves(pages: Pages) -> None:
    if shelves := pages.model.shelves:
        listed = pages.lists, pages.sources
        pages.shelves = shelves.fill(pages.histories, pages.blocked, pages.excluded, *listed)


Step = Callable[[Pages], None]
LIST_STEPS: tuple[Step, ...] = score_candidates, make_room_for_each_taste, fill_short_lists
STEPS: tuple[Step, ...] = *LIST_STEPS, give_reasons, fill_shelves


def make_pages(model: HomePageModel, batch: UserBatch) -> Pages:
    pages = start_pages(model, batch)
    for step in STEPS:
        step(pages)
    return pages


@dataclass(frozen=True)
class ServedRanker:
    """The lists that the steps make for some histories, as a `Ranker` that can be measured."""

    lists: ListModels
    histories: Histories

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        model = HomePageModel(self.lists, self.histories.listening, k)
        pages = Pages(model, self.histories[rows], excluded, excluded)
        for step in LIST_STEPS:
            step(pages)
        return pages.lists._replace(rows=rows)

"""Makes what a home page shows: each user's list and shelves, the charts, and similar artists."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from recsys.config.settings import Settings
from recsys.data.batch import UserBatch
from recsys.data.dataset import EXCLUSION_INPUTS
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.rows import TableRows, TextColumn
from recsys.data.sparse import empty
from recsys.models.component import Component, Fitter
from recsys.models.group_charts import GroupCharts
from recsys.models.impression_discount import ImpressionDiscount
from recsys.models.influence_sets import InfluenceSets
from recsys.models.listening import Listening
from recsys.models.popularity import Popularity
from recsys.models.similar_artists import RelatedArtists, SimilarArtists
from recsys.models.trending import Trending
from recsys.pipeline.notices import (
    report_few_listeners,
    report_idle_promotions,
    report_rotation,
    report_unreturned_edges,
)
from recsys.pipeline.stage import Fit, Stage, TrainingData
from recsys.ranking.features import ENTRIES_PER_USER
from recsys.ranking.training import WarmStart
from recsys.releases.tables import ResultTable
from recsys.serving.home_page import HomePageModel
from recsys.serving.list_models import ListModels
from recsys.serving.selection import select_lists
from recsys.serving.shelf_artists import tag_weights
from recsys.serving.steps import make_pages

LISTS = ResultTable(
    "recommendations", "user_id", "artist_id", "score", details=("source", "because_artist_id")
)
SHELVES = ResultTable(
    "shelves",
    "user_id",
    "artist_id",
    "score",
    keys=("shelf", "seed_artist_id"),
    details=("source",),
    volatile=True,
)
POPULAR = ResultTable("popular_artists", None, "artist_id", "listeners", score_type="INTEGER")
TRENDING = ResultTable("trending_artists", None, "artist_id", "score", volatile=True)
GROUPS = ResultTable(
    "group_charts", None, "artist_id", "score", keys=("group_name",), volatile=True
)
SIMILAR = ResultTable("similar_artists", "artist_id", "neighbor_id", "similarity")


class RecommendationsStage(Stage[HomePageModel]):
    name = "recommendations"
    model_type = HomePageModel
    tables = LISTS, POPULAR, TRENDING, SIMILAR, SHELVES, GROUPS
    inputs = (*EXCLUSION_INPUTS, "users", "artists", "debuts", "trust", "withheld", "promotions")
    reads = ("lists", "shelves", "gate.beat_popular", "friends.stored_once")
    measures_accuracy = fits_in_background = True

    def fit(self, data: TrainingData) -> Fit[HomePageModel]:
        whole, settings = data.fitter.data, data.fitter.settings
        for name, shelf in settings.shelves.items():  # so that a wrong tag fails before training
            tag_weights(whole, name, shelf.tags)
        selection = select_lists(data.fitter, data.previous(WarmStart))
        fitter, accuracy = selection.fitter, selection.accuracy
        notes = [
            selection.note,
            *report_unreturned_edges(whole, settings.friends),
            *report_few_listeners(fitter),
            *report_rotation(fitter),
            *report_idle_promotions(whole, settings),
        ]
        model = HomePageModel.fit(fitter, selection.lists, selection.warm_start)
        return Fit(model, list(_shared_rows(fitter, model)), notes, accuracy and accuracy._asdict())

    def score(self, model: HomePageModel, batch: UserBatch) -> Iterator[TableRows]:
        pages = make_pages(model, batch)
        (lists, sources), names = pages.main, model.lists.names
        columns = {
            "source": TextColumn(sources, names),
            "because_artist_id": TextColumn(pages.because),
        }
        yield TableRows(LISTS.name, lists, columns)
        if model.shelves and (shelved := pages.shelves):
            columns = {
                "shelf": TextColumn(shelved.shelves, model.shelves.names),
                "seed_artist_id": TextColumn(shelved.seeds),
                "source": TextColumn(shelved.sources, names),
            }
            yield TableRows(SHELVES.name, shelved.lists, columns)

    def entries_per_user(self, settings: Settings) -> int:
        return max(settings.lists.length, ENTRIES_PER_USER)

    def tables_for(self, settings: Settings) -> Sequence[ResultTable]:
        seen = tuple(name for name, shelf in settings.shelves.items() if shelf.kind == "rediscover")
        return [
            replace(each, offers_seen=seen) if each is SHELVES else each for each in self.tables
        ]

    def needs_for(self, settings: Settings) -> Sequence[type[Component]]:
        return [*ListModels.components(settings), RelatedArtists, ImpressionDiscount]

    def seldom_needs(self, settings: Settings) -> Sequence[type[Component]]:
        return [InfluenceSets] if settings.lists.model == "blend" else []


def _shared_rows(fitter: Fitter, model: HomePageModel) -> Iterator[TableRows]:
    data, length = fitter.data, fitter.settings.lists.length
    anyone = Exclusions(empty(1, data.artists), data.rules.blocked_artists)
    chart = fitter.fit(Popularity).listeners.top(anyone, length)
    yield TableRows(
        POPULAR.name, chart._replace(scores=fitter.fit(Listening).listeners[chart.columns])
    )
    if data.timed:
        yield TableRows(TRENDING.name, fitter.fit(Trending).chart.top(anyone, length))
    if GroupCharts.suits(data):
        charts = model.lists.model_of(GroupCharts) or fitter.fit(GroupCharts)
        top, names = charts.first(length), list(charts.group_names)
        yield TableRows(GROUPS.name, top, {"group_name": TextColumn(top.owners(), names)})
    for rows in RankedLists.blocks_of(fitter.fit(SimilarArtists).table):
        yield TableRows(SIMILAR.name, rows)

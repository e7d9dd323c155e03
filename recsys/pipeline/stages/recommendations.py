"""Makes what a home page shows: each user's list and shelves, the charts, and similar artists."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from recsys.config.settings import Settings
from recsys.config.shelves import Shelf
from recsys.data.batch import UserBatch
from recsys.data.dataset import EXCLUSION_INPUTS
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.rows import TableRows, TextColumn
from recsys.data.sparse import empty
from recsys.experiments import pages as experiment_pages
from recsys.experiments.outside_list import OutsideList
from recsys.experiments.planning import arms_in
from recsys.experiments.variants import (
    FittedArms,
    HomePageWithVariants,
    all_settings,
    fit_arms,
    list_names,
)
from recsys.models.component import Component, Dependencies, Fitter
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
from recsys.serving.pages import Pages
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


class RecommendationsStage(Stage[HomePageWithVariants]):
    name = "recommendations"
    model_type = HomePageWithVariants
    tables = LISTS, POPULAR, TRENDING, SIMILAR, SHELVES, GROUPS, *experiment_pages.TABLES
    inputs = (*EXCLUSION_INPUTS, "users", "artists", "debuts", "trust", "withheld", "promotions")
    reads = ("lists", "experiments", "gate.beat_popular", "friends.stored_once")
    measures_accuracy = fits_in_background = True

    def fit(self, data: TrainingData) -> Fit[HomePageWithVariants]:
        whole, settings = data.fitter.data, data.fitter.settings
        # A wrong tag, or a wrong name of a list, fails before any training.
        for name, shelf in _shelves(settings):
            tag_weights(whole, name, shelf.tags)
        for name in list_names(settings):
            OutsideList.named(name, whole)
        selection = select_lists(data.fitter, data.previous(WarmStart))
        fitter, accuracy = selection.fitter, selection.accuracy
        notes = [
            selection.note,
            *report_unreturned_edges(whole, settings.friends),
            *report_few_listeners(fitter),
            *report_rotation(fitter),
            *report_idle_promotions(whole, settings),
        ]
        control = HomePageModel.fit(fitter, selection.lists, selection.warm_start)
        shared_rows, fitted = list(_shared_rows(fitter, control)), None
        if arms := arms_in(whole):
            fitted, of_variants = fit_arms(arms, settings, selection, data.previous(FittedArms))
            notes += of_variants
            shared_rows.append(experiment_pages.variant_rows(arms))
        model = HomePageWithVariants.of(control, fitted)
        return Fit(model, shared_rows, notes, accuracy and accuracy._asdict())

    def score(self, model: HomePageWithVariants, batch: UserBatch) -> Iterator[TableRows]:
        if model.experiments and batch.experiment_keys is not None:
            return experiment_pages.rows_by_arm(model, batch, _page_rows)
        return _page_rows(model, make_pages(model, batch), model.lists.names)

    def entries_per_user(self, settings: Settings) -> int:
        return max(ENTRIES_PER_USER, *(each.lists.length for each in all_settings(settings)))

    def tables_for(self, settings: Settings) -> Sequence[ResultTable]:
        names = (name for name, shelf in _shelves(settings) if shelf.kind == "rediscover")
        seen = tuple(dict.fromkeys(names))
        return [
            replace(each, offers_seen=seen) if each is SHELVES else each for each in self.tables
        ]

    def needs_for(self, settings: Settings) -> Sequence[type[Component]]:
        return [*ListModels.components(settings), RelatedArtists, ImpressionDiscount]

    def seldom_needs(self, settings: Settings) -> Sequence[type[Component]]:
        leaders = {each.lists.model for each in all_settings(settings)}
        return [InfluenceSets] if leaders == {"blend"} else []

    def dependencies(self, settings: Settings, usual_only: bool = False) -> Dependencies:
        """The control's, with the components and shelves that only a variant has."""
        seldom = self.seldom_needs(settings) if usual_only else ()
        needs = [
            kind
            for each in all_settings(settings)
            for kind in Dependencies.of(
                [kind for kind in self.needs_for(each) if kind not in seldom], each
            ).components
        ]
        needs += [OutsideList] if list_names(settings) else []
        found = Dependencies.of(needs, settings)
        by_name = dict(_shelves(settings)) | settings.shelves
        shelves = [[name, shelf.model_dump()] for name, shelf in by_name.items()]
        return found._replace(settings=found.settings | {"shelves": shelves})


def _shelves(settings: Settings) -> list[tuple[str, Shelf]]:
    """The control's, and then each variant's."""
    return [shelf for each in all_settings(settings) for shelf in each.shelves.items()]


def _page_rows(model: HomePageModel, pages: Pages, source_names: list[str]) -> Iterator[TableRows]:
    columns = {
        "source": TextColumn(pages.main.sources, source_names),
        "because_artist_id": TextColumn(pages.because),
    }
    yield TableRows(LISTS.name, pages.main.lists, columns)
    if model.shelves and (shelved := pages.shelves):
        columns = {
            "shelf": TextColumn(shelved.shelves, model.shelves.names),
            "seed_artist_id": TextColumn(shelved.seeds),
            "source": TextColumn(shelved.sources, source_names),
        }
        yield TableRows(SHELVES.name, shelved.lists, columns)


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

"""Makes what a home page shows: each user's list and shelves, the charts, and similar artists."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from recsys.data.dataset import EXCLUSION_INPUTS
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import empty
from recsys.models.clock import Clock
from recsys.models.component import Fitter
from recsys.models.histories import Histories
from recsys.models.influence_sets import InfluenceSets
from recsys.models.listening import Listening
from recsys.models.popularity import Popularity
from recsys.models.similar_artists import RelatedArtists, SimilarArtists
from recsys.models.taste import Taste
from recsys.models.trending import Trending
from recsys.pipeline.artifacts import lists_artifact
from recsys.pipeline.blend_memory import MEMORY, load_memory, memory_artifact
from recsys.pipeline.outliers import report_short_lists, report_unreturned_edges
from recsys.pipeline.stage import Outcome, Stage
from recsys.ranking.filters import tag_weights
from recsys.ranking.home_page import HomePages, Pages
from recsys.ranking.selection import Selection, select_lists
from recsys.ranking.serving import ServedLists
from recsys.ranking.shelves import Shelves
from recsys.releases.draft import Block, Coded, Draft
from recsys.releases.tables import ResultTable

PLACES_PER_WRITE = 1800
"""Blocks × the length of a list. A block has about a thousand users, so this fills one insert."""


def learn(fitter: Fitter, earlier: Path | None) -> Selection:
    settings = fitter.settings
    for name, shelf in settings.shelves.items():  # so that a wrong tag fails before the training
        tag_weights(fitter.data, name, shelf.tags)
    return select_lists(fitter, load_memory(earlier, settings))


def recommendations(fitter: Fitter, draft: Draft, selection: Selection) -> Outcome:
    lists, fitter, accuracy, note, memory = selection
    data, settings = fitter.data, fitter.settings
    shelves = Shelves.fit(fitter, lists) if settings.shelves else None
    pages = HomePages(
        lists,
        shelves,
        fitter.fit(Histories),
        data.rules,
        settings.lists.length,
        settings.lists.because,
        fitter.fit(Clock).now,
    )
    write_pages(draft, pages, pages.of_everyone(fitter.engine))

    anyone = Exclusions(empty(1, data.artists), data.rules.blocked_artists)
    chart = fitter.fit(Popularity).listeners.top(anyone, settings.lists.length)
    draft.write(
        "popular_artists", [chart._replace(scores=fitter.fit(Listening).listeners[chart.columns])]
    )
    if data.timed:
        draft.write(
            "trending_artists", [fitter.fit(Trending).chart.top(anyone, settings.lists.length)]
        )
    draft.write("similar_artists", RankedLists.blocks_of(fitter.fit(SimilarArtists).table))
    artifacts = {"lists": lists_artifact(pages, draft.snapshot)}
    if memory:
        artifacts[MEMORY] = memory_artifact(memory, settings)
    short = draft.count("recommendations") < data.users * settings.lists.length
    notes = [note, *report_unreturned_edges(draft.snapshot, settings.friends)]
    notes += report_short_lists(fitter.fit(Taste), settings.privacy) if short else []
    return Outcome("; ".join(notes), artifacts, accuracy._asdict() if accuracy else None)


def write_pages(draft: Draft, pages: HomePages, blocks: Iterator[Pages]) -> None:
    names = [shelf.name for shelf in pages.shelves.shelves] if pages.shelves else []
    sources = pages.shelves.sources if pages.shelves else []
    while some := list(islice(blocks, max(PLACES_PER_WRITE // pages.length, 1))):
        draft.write(
            "recommendations",
            (
                Block(
                    served.lists,
                    {
                        "source": Coded(served.sources, pages.lists.names),
                        "because_artist_id": Coded(because),
                    },
                )
                for served, because, _ in some
            ),
        )
        draft.write(
            "shelves",
            (
                Block(
                    shelved.lists,
                    {
                        "shelf": Coded(shelved.shelves, names),
                        "seed_artist_id": Coded(shelved.seeds),
                        "source": Coded(shelved.sources, sources),
                    },
                )
                for _, _, shelved in some
                if shelved
            ),
        )


STAGE = Stage(
    recommendations,
    tables=(
        ResultTable(
            "recommendations",
            "user_id",
            "artist_id",
            "score",
            details=("source", "because_artist_id"),
        ),
        ResultTable("popular_artists", None, "artist_id", "listeners", score_type="INTEGER"),
        ResultTable("trending_artists", None, "artist_id", "score", volatile=True),
        ResultTable("similar_artists", "artist_id", "neighbor_id", "similarity"),
        ResultTable(
            "shelves",
            "user_id",
            "artist_id",
            "score",
            keys=("shelf", "seed_artist_id"),
            details=("source",),
            volatile=True,
        ),
    ),
    components=lambda settings: [*ServedLists.components(settings), RelatedArtists],
    seldom_fitted=lambda settings: [InfluenceSets] if settings.lists.model == "blend" else [],
    inputs=(*EXCLUSION_INPUTS, "users", "artists", "debuts", "trust", "withheld"),
    settings=("lists", "shelves", "gate.beat_popular", "friends.stored_once"),
    learn=learn,
)

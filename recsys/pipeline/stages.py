"""The stages of the job, in order. To add one, write its function and list it in `STAGES`.

A stage writes its tables into the draft release, and may return a note for the run's record.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array, Matrix, row_counts
from recsys.models.list_models import LIST_MODELS
from recsys.models.neighbors import Neighbors, similarity_name
from recsys.models.ranking import Ranker, rank_blocks
from recsys.models.serving import choose_lists, popular_artists
from recsys.models.suggestions import suggester
from recsys.models.workbench import Workbench
from recsys.pipeline.kept_models import Kept, keep_lists
from recsys.releases.draft import Block, Coded, Draft
from recsys.releases.tables import ResultTable


@dataclass
class Build:
    """What the stages of one run share."""

    bench: Workbench
    draft: Draft
    bundles: dict[str, Kept] = field(default_factory=dict)
    accuracy: dict[str, Any] | None = None

    def write_lists(
        self, table: str, ranker: Ranker, users: Array, mask: Matrix, length: int
    ) -> None:
        rows = np.flatnonzero(users).astype(np.int32)
        self.draft.write(table, rank_blocks(ranker, rows, mask, length, self.bench.engine))


def friends(build: Build) -> str:
    build.draft.write("inferred_trust_edges", [RankedLists.of_matrix(build.bench.inferred)])
    return (
        f"{build.bench.settings.friends.index} on {build.bench.network.friendships:,} friendships"
    )


def neighbors(build: Build) -> str:
    bench = build.bench
    build.draft.write("artist_neighbors", RankedLists.blocks_of(bench.neighbors.nearest))
    build.draft.write("artist_reverse_neighbors", RankedLists.blocks_of(bench.neighbors.reverse))
    source = "listens" if bench.ratings.from_listens else "ratings"
    return f"{similarity_name(bench.ratings, bench.settings.cfbis)} similarity on {source}"


def predictions(build: Build) -> str:
    bench = build.bench
    ranker, raters = bench.predictor.ranker(bench.taste.allowed), row_counts(bench.ratings.matrix)
    build.write_lists(
        "predicted_ratings", ranker, raters, bench.taste.hidden, bench.settings.lists.length
    )
    return f"formula {bench.settings.cfbis.formula}"


def feltpn(build: Build) -> None:
    bench = build.bench
    ranker, befriended = LIST_MODELS["feltpn"](bench), row_counts(bench.expanded)
    build.write_lists(
        "feltpn_recommendations",
        ranker,
        befriended,
        bench.taste.hidden,
        bench.settings.lists.length,
    )


def suggestions(build: Build) -> None:
    bench = build.bench
    network, length = bench.network, bench.settings.suggestions.length
    build.write_lists(
        "friend_suggestions", suggester(bench), network.allowed, network.known, length
    )


def recommendations(build: Build) -> str:
    lists, accuracy, note = choose_lists(build.bench)
    build.accuracy = accuracy._asdict() if accuracy else None
    build.bundles["lists"] = keep_lists(build.bench, lists)
    blocks = (
        Block(top, {"source": Coded(sources, lists.names), "because_artist_id": Coded(because)})
        for top, sources, because in lists.for_everyone(build.bench.engine)
    )
    build.draft.write("recommendations", blocks)
    build.draft.write("popular_artists", [popular_artists(build.bench)])
    return note


def _reuse_friends(build: Build) -> None:
    build.bench.inferred = build.draft.read("inferred_trust_edges")


def _reuse_neighbors(build: Build) -> None:
    build.bench.neighbors = Neighbors(
        *map(build.draft.read, ("artist_neighbors", "artist_reverse_neighbors"))
    )


@dataclass(frozen=True)
class Stage:
    compute: Callable[[Build], str | None]
    tables: tuple[ResultTable, ...]
    inputs: tuple[str, ...]
    """The warehouse inputs that it reads; `cfbis_input` is whichever of them CFBIS takes."""
    settings: tuple[str, ...]
    """The settings that it reads: whole sections, or single keys."""
    after: tuple[str, ...] = ()
    """The stages whose results it reads."""
    reuse: Callable[[Build], None] | None = None
    """Hands its carried-over tables to the stages after it."""

    @property
    def name(self) -> str:
        return self.compute.__name__


ACTIVITY = ("listens", "plays", "ratings")
SIMILARITY = (
    "cfbis.similarity",
    "cfbis.shrinkage",
    "cfbis.min_common",
    "cfbis.k",
    "cfbis.reverse_k",
)

STAGES = [
    Stage(
        friends,
        tables=(
            ResultTable("inferred_trust_edges", "user_id", "friend_id", "score", ranked=False),
        ),
        inputs=("trust_edges", "blocked_friends"),
        settings=("friends",),
        reuse=_reuse_friends,
    ),
    Stage(
        neighbors,
        tables=(
            ResultTable("artist_neighbors", "artist_id", "neighbor_id", "similarity"),
            ResultTable("artist_reverse_neighbors", "artist_id", "neighbor_id", "similarity"),
        ),
        inputs=("cfbis_input", "blocked_artists"),
        settings=SIMILARITY,
        reuse=_reuse_neighbors,
    ),
    Stage(
        predictions,
        tables=(ResultTable("predicted_ratings", "user_id", "artist_id", "rating"),),
        inputs=(*ACTIVITY, "blocked_artists"),
        settings=("cfbis", "lists.length"),
        after=("neighbors",),
    ),
    Stage(
        feltpn,
        tables=(ResultTable("feltpn_recommendations", "user_id", "artist_id", "score"),),
        inputs=(*ACTIVITY, "trust_edges", "blocked_artists"),
        settings=("friends.mutual_only", "cfbis.scale", "lists.length"),
        after=("friends",),
    ),
    Stage(
        suggestions,
        tables=(ResultTable("friend_suggestions", "user_id", "friend_id", "score"),),
        inputs=(*ACTIVITY, "trust_edges", "blocked_friends"),
        settings=(
            "suggestions",
            "friends.mutual_only",
            "friends.steps",
            "cfbis.scale",
            "lists.seed",
        ),
    ),
    Stage(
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
        ),
        inputs=(*ACTIVITY, "trust_edges", "users", "artists", "blocked_artists"),
        settings=("lists", "friends", "cfbis.scale", "gate.beat_popular"),
        after=("friends", "neighbors"),
    ),
]
RESULT_TABLES = {table.name: table for stage in STAGES for table in stage.tables}

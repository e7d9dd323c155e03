"""Takes fitted models apart into the arrays kept with a release, and puts them together again."""

from typing import Any, NamedTuple

from recsys.config import Config
from recsys.config.models import Cfbis
from recsys.config.settings import Settings
from recsys.data.dataset import Dataset, Rules
from recsys.errors import RecsysError
from recsys.kernels.engine import Engine
from recsys.models.cfbis import Predictor
from recsys.models.learning.blend import Blend
from recsys.models.neighbors import Neighbors
from recsys.models.ratings import Baseline, Ratings
from recsys.models.serving import Lists
from recsys.models.workbench import Workbench
from recsys.releases.artifacts import ARTIFACT_SUFFIX, Artifact
from recsys.releases.store import live_release


class Kept(NamedTuple):
    arrays: dict[str, Any]
    facts: dict[str, Any]


def live_bundle(config: Config, name: str, stage: str) -> Artifact:
    live = live_release(config)
    if not live:
        raise RecsysError(f"There is no live release in {config.releases}. Run `recsys run`.")
    path = live.folder / f"{name}{ARTIFACT_SUFFIX}"
    if not path.exists():
        raise RecsysError(f"The stage {stage} has never run. Run `recsys run --only {stage}`.")
    return Artifact.load(path)


def keep_predictor(bench: Workbench) -> Kept:
    ratings, baseline = bench.ratings, bench.baseline
    arrays = {
        "user_ratings": ratings.matrix,
        "user_biases": baseline.users,
        "artist_biases": baseline.artists,
        "artist_means": baseline.artist_means,
        "raters": baseline.raters,
        **vars(bench.neighbors),
    }
    facts = {
        "scale": [ratings.lowest, ratings.highest],
        "from_listens": ratings.from_listens,
        "mean": baseline.mean,
        "cfbis": bench.settings.cfbis.model_dump(),
    }
    return Kept(arrays, facts)


def restore_predictor(bundle: Artifact) -> Predictor:
    arrays, facts = bundle.arrays, bundle.metadata
    lowest, highest = facts["scale"]
    return Predictor(
        Ratings(arrays["user_ratings"], lowest, highest, facts["from_listens"]),
        Baseline(
            facts["mean"],
            arrays["user_biases"],
            arrays["artist_biases"],
            arrays["artist_means"],
            arrays["raters"],
        ),
        Neighbors(arrays["nearest"], arrays["reverse"]),
        Cfbis(**facts["cfbis"]),
    )


def keep_lists(bench: Workbench, lists: Lists) -> Kept:
    data, lead = bench.data, lists.sources[0]
    arrays = {
        "user_listens": data.listens,
        "user_ratings": data.ratings,
        "user_user_trust": data.trust,
        "user_user_inferred": bench.inferred,
        "user_blocked": data.rules.blocked_pairs,
        "blocked": data.rules.blocked_artists,
        **vars(bench.neighbors),
    }
    if isinstance(lead.ranker, Blend):
        arrays |= {f"blend_{name}": array for name, array in lead.ranker.to_arrays().items()}
    settings = bench.settings.model_dump(include={"friends", "cfbis", "lists"})
    return Kept(arrays, {"lead": lead.name, "settings": settings})


def restore_lists(bundle: Artifact, engine: Engine) -> tuple[Workbench, Blend | None]:
    arrays = bundle.arrays
    rules = Rules.none(*arrays["user_listens"].shape)
    rules = Rules(arrays["blocked"], arrays["user_blocked"], rules.opted_out, rules.dismissed)
    data = Dataset(arrays["user_listens"], arrays["user_ratings"], arrays["user_user_trust"], rules)
    bench = Workbench(data, Settings(**bundle.metadata["settings"]), engine)
    bench.inferred = arrays["user_user_inferred"]
    bench.neighbors = Neighbors(arrays["nearest"], arrays["reverse"])
    learned = {
        name.removeprefix("blend_"): array
        for name, array in arrays.items()
        if name.startswith("blend_")
    }
    return bench, Blend.from_arrays(bench, learned) if learned else None

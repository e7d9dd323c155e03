"""Every list model, link index and stage, by name. To add one, write its file and list it here.

Entries are `module:attribute` texts, so that checking a name loads no model code. Other packages
add list models, which also serve as signals, through the entry point `recsys.signals`.
"""

from functools import cache
from pkgutil import resolve_name
from typing import Any

from recsys.errors import ConfigError

MODELS = {
    "blend": "recsys.ranking.blend:Blend",
    "feltpn": "recsys.models.feltpn:Feltpn",
    "ltpn": "recsys.models.ltpn:Ltpn",
    "cf": "recsys.models.user_cf:UserCf",
    "nbi": "recsys.models.nbi:Nbi",
    "neighbors": "recsys.models.influence_sets:InfluenceSets",
    "friends": "recsys.models.friends_taste:FriendsTaste",
    "popular": "recsys.models.popularity:Popularity",
    "trending": "recsys.models.trending:Trending",
    "transitions": "recsys.models.transitions:Transitions",
    "svd": "recsys.models.svd:Svd",
    "rp3beta": "recsys.models.rp3beta:Rp3Beta",
    "friend_svd": "recsys.models.friend_svd:FriendSvd",
    "tags": "recsys.models.tags:Tags",
    "similar": "recsys.models.similar_artists:SimilarArtists",
    "circle": "recsys.models.circle:Circle",
    "user_regression": "recsys.models.user_regression:UserRegression",
    "feedback": "recsys.models.feedback:Feedback",
    "group_chart": "recsys.models.group_charts:GroupCharts",
}
"""For `lists.model`, `lists.signals`, `evaluate lists` and `tune`."""

LINK_INDICES = {
    "cn": "recsys.models.links.common_neighbors:cn",
    "jaccard": "recsys.models.links.overlap:jaccard",
    "salton": "recsys.models.links.overlap:salton",
    "lhn": "recsys.models.links.overlap:lhn",
    "hpi": "recsys.models.links.overlap:hpi",
    "hdi": "recsys.models.links.overlap:hdi",
    "sorensen": "recsys.models.links.overlap:sorensen",
    "pa": "recsys.models.links.attachment:pa",
    "aa": "recsys.models.links.common_neighbors:aa",
    "ra": "recsys.models.links.common_neighbors:ra",
    "lp": "recsys.models.links.walks:lp",
    "lrw": "recsys.models.links.walks:lrw",
    "srw": "recsys.models.links.walks:srw",
    "katz": "recsys.models.links.inverses:katz",
    "mfi": "recsys.models.links.inverses:mfi",
    "rwr": "recsys.models.links.inverses:rwr",
}
"""For `friends.index` and `evaluate links`."""

STAGES = {
    "friends": "recsys.pipeline.stages.friends:FriendsStage",
    "neighbors": "recsys.pipeline.stages.neighbors:NeighborsStage",
    "predictions": "recsys.pipeline.stages.predictions:PredictionsStage",
    "feltpn": "recsys.pipeline.stages.feltpn:FeltpnStage",
    "suggestions": "recsys.pipeline.stages.suggestions:SuggestionsStage",
    "recommendations": "recsys.pipeline.stages.recommendations:RecommendationsStage",
}
"""In the order in which a run takes them."""


@cache
def installed_models() -> dict[str, str]:
    """The models that other packages add. None of them can replace one of ours."""
    from importlib.metadata import entry_points

    points = sorted(entry_points(group="recsys.signals"), key=lambda point: point.name)
    return {point.name: point.value for point in points if point.name not in MODELS}


def model_names() -> list[str]:
    return [*MODELS, *installed_models()]


def model_class(name: str) -> Any:
    if name in MODELS:
        return resolve_name(MODELS[name])
    try:
        model = resolve_name(installed_models()[name])
    except (KeyError, ImportError, AttributeError) as error:
        raise ConfigError(
            f"The signal {name} cannot be loaded ({error!r}). Fix or remove its package, or "
            "leave it out of lists.signals."
        ) from error
    if getattr(model, "name", None) != name:
        raise ConfigError(f"The entry point {name} must name a model whose `name` is {name!r}.")
    return model


def link_index(name: str) -> Any:
    return resolve_name(LINK_INDICES[name])

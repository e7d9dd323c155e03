"""Says in words what each model is."""

import inspect
from collections.abc import Iterable

from recsys.registry import link_index, model_class

RATING_MODELS = {
    "baseline": "The mean rating, moved by how generous the user is and how well liked the artist.",
    "nn": "The user's ratings of the artist's nearest neighbours, weighted by similarity.",
    "rnn": "The same for the artists that have this one among their own nearest neighbours.",
    "cfbis1": "One weighted mean of the user's ratings over both sets of neighbours.",
    "cfbis2": "The artist's usual rating, moved by how the user rated both sets against theirs.",
    "cfbis3": "nn and rnn, mixed in the proportion α.",
    "cfbis4": "Like cfbis2, with each set averaged alone and the two mixed in the proportion α.",
    "cfbis": "The formula that the settings choose, which the job publishes.",
}
LINK_MODELS = {
    "cn": "The number of friends that two users have in common.",
    "jaccard": "Common friends, as a share of the friends that either user has.",
    "salton": "Common friends, over the geometric mean of the two users' friend counts.",
    "lhn": "Common friends, over the product of the two friend counts.",
    "hpi": "Common friends, over the smaller friend count.",
    "hdi": "Common friends, over the larger friend count.",
    "sorensen": "Common friends, over the mean of the two friend counts.",
    "pa": "The product of the two friend counts, so the best connected users come first.",
    "aa": "Common friends, each counting a little less the more friends they have.",
    "ra": "Common friends, each counting as one over their own number of friends.",
    "lp": "Common friends, plus a little for each path of three steps.",
    "lrw": "The chance that a short random walk from one user ends at the other.",
    "srw": "The same chance, summed over every step of the walk.",
    "katz": "All paths between the two users, with the longer ones counting less.",
    "mfi": "The share of the network's spanning forests in which one user is the other's root.",
    "rwr": "How often a random walk that keeps restarting from one user visits the other.",
    "suggestions": "What the job publishes: nearby users, ranked by a model of network and taste.",
}


def of_list_models(names: Iterable[str]) -> dict[str, str]:
    return {name: _summary(model_class(name)) for name in names}


def of_rating_models(names: Iterable[str]) -> dict[str, str]:
    return {name: RATING_MODELS[name] for name in names}


def of_link_models(names: Iterable[str]) -> dict[str, str]:
    """An index that has no line here is described by its docstring."""
    return {name: LINK_MODELS.get(name) or _summary(link_index(name)) for name in names}


def _summary(documented: object) -> str:
    return inspect.cleandoc(documented.__doc__ or "It has no description.").partition("\n")[0]

"""The list models by name. To add one, write its function, and list it here and in settings."""

from collections.abc import Callable

from recsys.models import lists
from recsys.models.ranking import Ranker
from recsys.models.workbench import Workbench

LIST_MODELS: dict[str, Callable[[Workbench], Ranker]] = {
    "feltpn": lambda bench: lists.through_friends(bench.taste, bench.expanded),
    "ltpn": lambda bench: lists.through_friends(bench.taste, bench.network.graph),
    "cf": lambda bench: lists.cf(bench.taste),
    "nbi": lambda bench: lists.nbi(bench.taste),
    "neighbors": lambda bench: lists.through_neighbors(bench.taste, bench.neighbors),
    "friends": lambda bench: lists.friends_taste(bench.taste, bench.expanded),
    "popular": lambda bench: lists.popular(bench.taste),
}

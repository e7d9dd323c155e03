"""The list models by name. To add one, write its function, and list it here and in settings."""

from collections.abc import Callable

from recsys.models import lists
from recsys.models.learning.blend import fit_blend
from recsys.models.learning.panel import Panel
from recsys.models.ranking import Narrowed, Ranker
from recsys.models.workbench import Workbench


def blend(bench: Workbench) -> Ranker:
    """With too little data to learn from, FELTPN stands in."""
    fitted = fit_blend(bench)
    return Narrowed(fitted[0], Panel.ENTRIES_PER_ROW) if fitted else LIST_MODELS["feltpn"](bench)


LIST_MODELS: dict[str, Callable[[Workbench], Ranker]] = {
    "blend": blend,
    "feltpn": lambda bench: lists.through_friends(bench.taste, bench.expanded),
    "ltpn": lambda bench: lists.through_friends(bench.taste, bench.network.graph),
    "cf": lambda bench: lists.cf(bench.taste),
    "nbi": lambda bench: lists.nbi(bench.taste),
    "neighbors": lambda bench: lists.through_neighbors(bench.taste, bench.neighbors),
    "friends": lambda bench: lists.friends_taste(bench.taste, bench.expanded + bench.network.graph),
    "popular": lambda bench: lists.popular(bench.taste),
}

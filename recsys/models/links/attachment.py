"""The link index that looks at degrees alone."""

from dataclasses import dataclass

from recsys.config.models import Friends
from recsys.data.exclusions import Exclusions
from recsys.data.ranked import RankedLists
from recsys.data.sparse import Array
from recsys.models.network import Network
from recsys.models.ranker import Ranker
from recsys.models.scores import SharedScores


def pa(network: Network, settings: Friends, allowed: Array) -> Ranker:
    """Preferential attachment: `k_x k_y`."""
    return _Attachment(SharedScores.of(network.degrees, network.degrees > 0))


@dataclass(frozen=True)
class _Attachment:
    degrees: SharedScores

    def top(self, rows: Array, excluded: Exclusions, k: int) -> RankedLists:
        top = self.degrees.top(excluded, k)._replace(rows=rows)
        scores = top.scores * self.degrees.scores[top.owners()]
        return top._replace(scores=scores).keep(scores > 0)

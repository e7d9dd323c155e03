"""Tells the operator of the rows, accounts and artists that the models leave out or cap.

The log names them. The stage's note gives only counts and values, because it is stored in the run
history, where erasing a user would not reach it.
"""

import logging
from collections.abc import Iterable

import numpy as np

from recsys.config.models import Cfbis, Friends
from recsys.config.settings import Settings
from recsys.data.dataset import Dataset
from recsys.data.promotions import Promotions
from recsys.data.sparse import Array, only_columns, row_counts
from recsys.models.component import Fitter
from recsys.models.impression_discount import ImpressionDiscount
from recsys.models.network import HUB_SAMPLE, Network
from recsys.models.outliers import rating_scale
from recsys.models.taste import Taste
from recsys.warehouse.snapshot import Ids

log = logging.getLogger(__name__)
MOST_NAMED = 20
FEWEST_RETURNED = 0.1
"""With a smaller share of the edges returned, the service may store each friendship once."""


def report_stray_ratings(data: Dataset, ids: Ids, settings: Cfbis) -> list[str]:
    ratings = data.ratings
    scale = rating_scale(ratings, settings)
    strays = np.flatnonzero(~scale.holds(ratings.data))
    if not len(strays):
        return []
    named, span = strays[:MOST_NAMED], f"{scale.lowest:g} to {scale.highest:g}"
    users = ids.users.take(np.searchsorted(ratings.indptr, named, "right") - 1)
    artists = ids.artists.take(ratings.indices[named])
    rows = zip(users.to_pylist(), artists.to_pylist(), ratings.data[named], strict=True)
    log.warning(
        "Ratings outside the scale of %s are ignored: %s. Correct them, or set cfbis.scale.",
        span,
        _some((f"user {u!r} gave artist {a!r} {value:g}" for u, a, value in rows), len(strays)),
    )
    example = ratings.data[strays[0]]
    return [f"ratings ignored as outside {span}: {len(strays):,}, such as {example:g}"]


def report_large_accounts(data: Dataset, ids: Ids, settings: Cfbis) -> list[str]:
    most = settings.max_artists
    artists = np.maximum(row_counts(data.listens), row_counts(data.ratings))
    effect = f"The models learn from only {most:,} artists of"
    return _report_capped(ids, artists, most, "cfbis.max_artists", effect)


def report_hubs(ids: Ids, network: Network) -> list[str]:
    effect = f"Paths between users lead on to only {HUB_SAMPLE} friends of"
    friends = row_counts(network.graph)
    return _report_capped(ids, friends, network.max_friends, "friends.max_friends", effect)


def report_unreturned_edges(data: Dataset, settings: Friends) -> list[str]:
    edges, returned = data.trust.nnz, data.mutual_trust.nnz
    if settings.stored_once or returned >= FEWEST_RETURNED * edges:
        return []
    log.warning(
        "Only %s of the %s rows of trust_edges are returned by the other user, and only those "
        "shape the lists that users see. If each row is a friendship that both people agreed to, "
        "set friends.stored_once = true.",
        f"{returned:,}",
        f"{edges:,}",
    )
    return [f"{returned:,} of {edges:,} edges are returned (see friends.stored_once)"]


def report_few_listeners(fitter: Fitter) -> list[str]:
    """Warns if the chart, which fills every list last, has too little for some user."""
    taste, data, settings = fitter.fit(Taste), fitter.data, fitter.settings
    charted, hidden = (
        taste.shareable & ~data.rules.blocked_artists,
        np.count_nonzero(~taste.shareable),
    )
    most_heard = row_counts(only_columns(data.seen, charted)).max(initial=0) if hidden else 0
    if not hidden or np.count_nonzero(charted) - most_heard >= settings.lists.length:
        return []
    log.warning(
        "Lists may be short. %s of the %s artists have fewer than %d established listeners "
        "(privacy.min_listeners), so they are offered only through tags and friends.",
        f"{hidden:,}",
        f"{len(taste.shareable):,}",
        settings.privacy.min_listeners,
    )
    return ["lists may be short (see privacy.min_listeners)"]


def report_rotation(fitter: Fitter) -> list[str]:
    rates = fitter.fit(ImpressionDiscount)
    if not rates.learned:
        return []
    return [f"impressions: {rates.take:.0%} taken at the top, half-life {rates.half_life:g} days"]


def report_idle_promotions(data: Dataset, settings: Settings) -> list[str]:
    """Those that name no shelf or group of this service, or a rank past the end of their list."""
    promotions, idle = Promotions.of(data.tables.get("promotions")), set()
    lengths = {"": settings.lists.length} | {
        n: shelf.length for n, shelf in settings.shelves.items()
    }
    for _, shelf, group, rank, _ in zip(*promotions or (), strict=True):
        if shelf not in lengths:
            idle.add(f"there is no shelf {shelf!r}")
        elif rank > lengths[shelf]:
            idle.add(
                f"rank {rank} is past the end of {f'the shelf {shelf!r}' if shelf else 'the list'}"
            )
        elif group and group not in data.group_names:
            idle.add(f"the group {group!r} has no member")
    if idle:
        log.warning(
            "Some promotions have no effect: %s.", _some(sorted(idle)[:MOST_NAMED], len(idle))
        )
    return ["some promotions have no effect"] if idle else []


def _report_capped(ids: Ids, sizes: Array, most: int, setting: str, effect: str) -> list[str]:
    over = np.flatnonzero(sizes > most)
    if not len(over):
        return []
    largest = over[np.argsort(-sizes[over], kind="stable")[:MOST_NAMED]]
    named = (f"user {ids.users[u].as_py()!r} (who has {sizes[u]:,})" for u in largest)
    log.warning("%s %s. %s sets the cap.", effect, _some(named, len(over)), setting)
    return [f"accounts capped by {setting}: {len(over):,}"]


def _some(named: Iterable[str], total: int) -> str:
    more = f", and {total - MOST_NAMED:,} more" if total > MOST_NAMED else ""
    return ", ".join(named) + more

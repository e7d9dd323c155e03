"""Refuses a job that cannot fit its memory, before it starts."""

from collections.abc import Mapping

from recsys.config.settings import Settings
from recsys.errors import RecsysError
from recsys.machine import memory_limit
from recsys.pipeline.plan import Request

GIGABYTE = 1 << 30


def needed_bytes(settings: Settings, counts: Mapping[str, int], request: Request) -> float:
    """An estimate of the peak, fitted to the runs in docs/performance.md."""
    pairs = counts["listens"] + counts["ratings"] + counts["trust_edges"]
    pairs += min(counts["plays"], counts["users"] * 100)  # many plays are of one pair
    nearest = min(max(settings.cfbis.k, settings.cfbis.reverse_k), counts["artists"])
    learns = not request.only or {"recommendations", "suggestions"} & set(request.only)
    per_pair = 90 if learns else 30
    return (
        0.3 * GIGABYTE
        + per_pair * pairs
        + 100 * (counts["users"] + counts["artists"])
        + 8 * nearest * counts["artists"]
    )


def check_memory(settings: Settings, counts: Mapping[str, int], request: Request) -> None:
    limit = settings.compute.memory_gb * GIGABYTE or memory_limit()
    needed = needed_bytes(settings, counts, request)
    if needed > limit:
        raise RecsysError(
            f"This run needs about {needed / GIGABYTE:.1f} GB of memory, and the limit is "
            f"{limit / GIGABYTE:.2g} GB. Give it more (compute.memory_gb sets the limit), "
            "or run fewer stages with --only."
        )

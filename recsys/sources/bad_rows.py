"""The rows that a fetch sets aside: how many are too many, and their count for `status`."""

import json
from contextlib import suppress

from recsys.config import Config
from recsys.errors import InputError
from recsys.warehouse.files import write_state

MOST_ROWS, MOST_SHARE = 100, 0.01
"""A fetch fails if its bad rows exceed both."""
_COUNTS = "bad_source_rows.json"


def refuse_too_many(bad: int, read: int, listing: str) -> None:
    if bad > MOST_ROWS and bad > MOST_SHARE * read:
        raise InputError(
            f"{listing}\nThat is over {MOST_SHARE:.0%} of the {read:,} rows read. Fix them at the "
            "source, or leave them out of the query."
        )


def note_bad_rows(config: Config, counts: dict[str, int]) -> None:
    """Copy the counts out of the warehouse, since `status` waits for no lock."""
    if counts or (config.state / _COUNTS).exists():
        with suppress(OSError):
            write_state(config, config.state / _COUNTS, json.dumps(counts))


def describe_bad_rows(config: Config) -> str | None:
    counts = {}
    with suppress(OSError, ValueError):
        counts = json.loads((config.state / _COUNTS).read_text(encoding="utf-8"))
    named = [name for name in config.settings.sources if counts.get(name)]
    return "; ".join(f"{name}: {counts[name]:,} set aside" for name in named) or None

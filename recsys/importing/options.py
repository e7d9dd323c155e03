"""What the caller can say about an import."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args
from zoneinfo import available_timezones

from recsys.errors import InputError

Mode = Literal["upsert", "add", "replace"]
DecimalMark = Literal["point", "comma"]
DateOrder = Literal["dmy", "mdy"]
Quotes = Literal["csv", "literal"]


def _zone_names() -> set[str]:
    return available_timezones() - {"localtime", "Factory"}  # files of the system, not zones


@dataclass(frozen=True)
class ImportOptions:
    """The options of `recsys import`. None leaves a choice to the input itself."""

    mode: Mode | None = None
    columns: Mapping[str, str | int] = field(default_factory=dict)
    """Our column name to the input's: a name, a position from 1, or "" for none."""
    user: str | None = None
    skip_bad_rows: bool = False
    rejects: str | Path | None = None
    dry_run: bool = False
    again: bool = False
    header: bool | None = None
    delimiter: str | None = None
    quotes: Quotes | None = None
    encoding: str | None = None
    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    sheet: str | None = None
    rating_scale: tuple[float, float] | None = None
    """The lowest and the highest rating."""
    timezone: str | None = None
    """The zone of times that have none, such as Europe/Berlin. By default they are UTC."""

    def __post_init__(self) -> None:
        choices = {"mode": Mode, "decimal": DecimalMark, "date_order": DateOrder, "quotes": Quotes}
        for name, kind in choices.items():
            value, allowed = getattr(self, name), get_args(kind)
            if value is not None and value not in allowed:
                raise InputError(f"{name} cannot be {value!r}; choose {' or '.join(allowed)}.")
        if self.timezone is not None and str(self.timezone) not in _zone_names():
            raise InputError(
                f"There is no time zone {self.timezone!r}. Give a name such as Europe/Berlin."
            )

"""What an import did."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass
class ImportSummary:
    """`read` always equals `loaded + merged + left_out.total() + rejected`."""

    table: str
    dry_run: bool = False
    read: int = 0
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    merged: int = 0
    """Rows folded into another row of the same import."""
    left_out: Counter[str] = field(default_factory=Counter)
    """Valid rows that are not wanted, by reason."""
    rejected: int = 0
    rejects_file: Path | None = None
    removed: int = 0
    """Stored rows that a replacement, or their source, no longer has."""
    new_users: int = 0
    new_artists: int = 0
    changed_rules: bool = False
    """Whether blocks, dislikes, groups, aliases, tags or debuts changed. Results obey those."""
    notes: list[str] = field(default_factory=list)
    preview: list[dict[str, Any]] = field(default_factory=list)
    """The first rows as read; filled by a dry run."""

    @property
    def loaded(self) -> int:
        return self.added + self.changed + self.unchanged

    def include(self, other: "ImportSummary") -> None:
        """Add what another import into the same table did."""
        for name, count in vars(other).items():
            if type(count) is int or name in ("left_out", "notes"):
                setattr(self, name, getattr(self, name) + count)
        self.changed_rules |= other.changed_rules

    def counts(self) -> dict[str, str | int]:
        """The summary as one flat row."""
        row = vars(self) | {"left_out": self.left_out.total()}
        return {name: cell for name, cell in row.items() if type(cell) in (str, int)}

    def __str__(self) -> str:
        lines = [
            f"{self.table}: {self.read:,} rows read; {self.added:,} added, "
            f"{self.changed:,} changed, {self.unchanged:,} unchanged."
        ]
        rejected = f"rejected: see {self.rejects_file}" if self.rejects_file else "rejected"
        details = {
            "merged with a repeat": self.merged,
            **{f"left out: {reason}": rows for reason, rows in self.left_out.items()},
            rejected: self.rejected,
            "stored rows removed": self.removed,
            "new users": self.new_users,
            "new artists": self.new_artists,
        }
        lines += [f"  {count:,} {what}" for what, count in details.items() if count]
        if self.dry_run:
            lines.append("This was a dry run: nothing was changed.")
        return "\n".join(lines)

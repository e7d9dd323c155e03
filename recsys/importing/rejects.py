"""Reports bad rows: the first few in an error, or all of them in a file."""

import csv
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from recsys.errors import InputError
from recsys.importing.staging import Staged
from recsys.importing.workspace import Workspace
from recsys.warehouse.table_files import safe_cell

_LISTED = 5


def refusal(work: Workspace, inputs: Sequence[Staged], remedy: str) -> InputError:
    return InputError(f"{listing(work, inputs)}\n{remedy}")


def listing(work: Workspace, inputs: Sequence[Staged]) -> str:
    """How many rows are bad, and why the first few are."""
    total = sum(staged.rejected for staged in inputs)
    lines: list[str] = []
    for staged in inputs:
        source = staged.source
        lines += [
            f"  {source.name}, {source.unit} {row.number}: {row.cause}"
            for row in staged.bad_rows(work.db, _LISTED - len(lines))
        ]
    if total > len(lines):
        lines.append(f"  and {total - len(lines):,} more")
    heading = "1 bad row:" if total == 1 else f"{total:,} bad rows:"
    return "\n".join([heading, *lines])


def write_rejects(work: Workspace, inputs: Sequence[Staged], data_dir: Path) -> Path:
    """To a new file outside the data folder, which must never hold the id of an erased user."""
    if work.options.rejects:
        path = Path(work.options.rejects).expanduser()
    else:
        names = (f"{work.table.name}-rejects{f'-{n}' if n > 1 else ''}.csv" for n in count(1))
        path = next(path for path in map(Path, names) if not path.exists())
    if path.exists():
        raise InputError(f"{path} exists already. Name a new file with --rejects.")
    if path.resolve().is_relative_to(data_dir.resolve()):
        raise InputError(f"Rejects cannot go under {data_dir}. Name another file with --rejects.")
    path.touch(mode=0o600, exist_ok=False)
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["file", "line", "cause", "row"])
        for staged in inputs:
            for row in staged.bad_rows(work.db):
                cells = staged.source.name, str(row.number), row.cause, row.text
                writer.writerow(safe_cell("", cell, "escape") for cell in cells)
    return path

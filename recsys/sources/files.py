"""Finds the files of a pattern that are complete and not yet loaded."""

import glob
import hashlib
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from recsys.errors import InputError

log = logging.getLogger(__name__)

QUIET_SECONDS = 1.5
"""A file is loaded once it has not changed for this long. A fetch waits for that."""
OPEN_LINE_SECONDS = 60.0
"""The same for text whose last line has no end, which may be half a row. A fetch does not wait."""
LINE_FORMATS = ".csv", ".tsv", ".txt", ".dat", ".data", ".jsonl", ".ndjson"
UNFINISHED = ".tmp", ".temp", ".part", ".partial", ".crdownload", ".filepart", "~"
_LINE_ENDS = b"\n", b"\r", b"\0"  # the last is half of a UTF-16 line end


class LoadedFile(NamedTuple):
    path_digest: str
    """Not the path, which may hold a user's id."""
    size: int
    changed_ns: int
    digest: str
    bad_rows: int = 0


@dataclass
class FilePlan:
    loaded: list[LoadedFile]
    """What will have been loaded once the rest of this plan has."""
    whole: list[Path] = field(default_factory=list)
    grown: dict[Path, int] = field(default_factory=dict)
    """Files of increments that were appended to, and how many of their bytes were added before."""
    stamps: dict[Path, tuple[int, int]] = field(default_factory=dict)
    found: dict[Path, LoadedFile] = field(default_factory=dict)
    """The files that are new or changed, and complete."""

    def check_unchanged(self) -> None:
        for path in *self.whole, *self.grown:
            if _stamp(path) != self.stamps[path]:
                raise InputError(f"{path} changed while it was read. Fetch again.")


def plan_files(
    base: Path, pattern: str, known: Sequence[LoadedFile], adds: bool, replaces: bool
) -> FilePlan:
    """`adds` is whether loading a row twice would count it twice."""

    def name(path: Path) -> str:
        """The same after the project has moved."""
        relative = path.relative_to(base) if path.is_relative_to(base) else path
        return hashlib.sha256(bytes(relative)).hexdigest()

    stamps = {path: _stamp(path) for path in _matches(base, Path(pattern).expanduser())}
    records = {file.path_digest: file for file in known}
    same = {(file.path_digest, file.size, file.changed_ns) for file in known}
    touched = [path for path in stamps if (name(path), *stamps[path]) not in same]
    ready = _complete({path: stamps[path] for path in touched})
    found = {path: LoadedFile(name(path), *stamps[path], _digest(path)) for path in ready}
    plan = FilePlan(list(known), stamps=stamps, found=found)
    if replaces:
        if stamps and len(ready) == len(touched):
            plan.loaded = [found.get(path) or records[name(path)] for path in stamps]
            if {file.digest for file in plan.loaded} != {file.digest for file in known}:
                plan.whole = [path for path, (size, _) in stamps.items() if size]
        return plan

    untouched = {name(path) for path in stamps if path not in found}
    moved = [file for file in known if file.path_digest not in untouched]
    digests, followed = {file.digest for file in known}, set()
    for path, file in found.items():
        earlier = records.get(file.path_digest)
        # Totals that change back to those of another file must still be loaded.
        if file.digest in ({earlier.digest} if earlier and not adds else digests):
            followed.add(file.digest)
        elif adds and (start := _start_of(path, file.size, moved)):
            plan.grown[path] = start.size
            followed.add(start.digest)
        elif file.size:
            plan.whole.append(path)
        digests.add(file.digest)
    for path in plan.whole if adds else ():
        if (earlier := records.get(name(path))) and earlier.digest not in followed:
            raise InputError(
                f"{path} was rewritten after its counts were added. If it holds only new counts, "
                "give it a new name; otherwise move it away."
            )
    plan.loaded = list((records | {file.path_digest: file for file in found.values()}).values())
    return plan


def _matches(base: Path, pattern: Path) -> list[Path]:
    """In order of name, without hidden files."""
    folder = base.joinpath(*takewhile(lambda part: not glob.has_magic(part), pattern.parent.parts))
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}.")
    next(folder.iterdir(), None)  # raises if it cannot be read, which `glob` would hide
    paths = (base / match for match in glob.glob(str(pattern), root_dir=base, recursive=True))  # noqa: PTH207
    return sorted(path for path in paths if path.is_file() and not path.name.endswith(UNFINISHED))


def _complete(stamps: dict[Path, tuple[int, int]]) -> list[Path]:
    """Those that nothing seems to be writing. The others are left for a later fetch."""
    if not stamps:
        return []
    youngest = min(map(_age, stamps))
    time.sleep(min(QUIET_SECONDS, max(0, QUIET_SECONDS - youngest)))
    being_written, ready = _open_for_writing(), []
    for path, stamp in stamps.items():
        if _stamp(path) != stamp or str(path.resolve()) in being_written or _seems_cut(path):
            log.warning("%s may still be being written; a later fetch will load it.", path)
        else:
            ready.append(path)
    return ready


def _open_for_writing() -> set[str]:
    """As far as this account can see, on this machine."""
    import psutil

    return {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or ()
        if getattr(file, "mode", "r") != "r"
    }


def _seems_cut(path: Path) -> bool:
    size = path.stat().st_size
    is_recent_text = path.suffix.lower() in LINE_FORMATS and abs(_age(path)) < OPEN_LINE_SECONDS
    return is_recent_text and size > 0 and _bytes_at(path, size - 1, 1) not in _LINE_ENDS


def _start_of(path: Path, size: int, candidates: Sequence[LoadedFile]) -> LoadedFile | None:
    """The longest loaded file that this one starts with."""
    start, digest, read = None, hashlib.sha256(), 0
    with path.open("rb") as stream:
        for file in sorted((f for f in candidates if 0 < f.size < size), key=lambda f: f.size):
            while chunk := stream.read(min(1 << 20, file.size - read)):
                digest.update(chunk)
                read += len(chunk)
            if digest.hexdigest() == file.digest and _between_rows(path, file.size):
                start = file
    return start


def _between_rows(path: Path, offset: int) -> bool:
    around = _bytes_at(path, offset - 1, 2)
    return path.suffix.lower() not in LINE_FORMATS or any(end in around for end in _LINE_ENDS)


def _bytes_at(path: Path, offset: int, count: int) -> bytes:
    with path.open("rb") as stream:
        stream.seek(offset)
        return stream.read(count)


def _stamp(path: Path) -> tuple[int, int]:
    """A copy can restore the time of modification, but not that of the last change."""
    status = path.stat()
    return status.st_size, max(status.st_mtime_ns, status.st_ctime_ns)


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime


def _digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()

"""Turns what was named on the command line into plain files: pipes, gzip and zip are unpacked."""

import gzip
import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from recsys.errors import InputError
from recsys.importing import limits
from recsys.importing.histories import is_history_json
from recsys.importing.source import File, Workspace

_DAMAGE = (EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, RuntimeError)


def unpack(work: Workspace, given: str | Path) -> list[File]:
    file = _on_disk(work, given)
    allowed = max(limits.UNPACKED_BYTES, limits.UNPACKED_RATIO * file.path.stat().st_size)
    try:
        if head(file).startswith(b"\x1f\x8b"):
            with gzip.GzipFile(file.path) as packed:
                file = _copy(work, file.name, packed, allowed)
        if head(file).startswith(b"PK\x03\x04"):
            with zipfile.ZipFile(file.path) as archive:
                if sum(member.file_size for member in archive.infolist()) > allowed:
                    raise _too_big(file.name, allowed)
                if "xl/workbook.xml" not in archive.namelist():
                    return list(_members(work, file.name, archive, allowed))
    except _DAMAGE as error:
        raise InputError(
            f"{file.name} is cut off, damaged or locked ({error}). Fetch or export it again."
        ) from None
    return [file]


def head(file: File) -> bytes:
    with file.path.open("rb") as content:
        return content.read(512)


def _on_disk(work: Workspace, given: str | Path) -> File:
    if str(given) == "-":
        return _copy(work, "standard input", sys.stdin.buffer)
    path = Path(given).expanduser()
    try:
        with path.open("rb") as content:
            if path.is_file():
                return File(str(given), path)
            return _copy(work, str(given), content)
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"There is no file {given}. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"{given} is a folder. Name its files, such as {path / '*'}.") from None
    except PermissionError:
        raise InputError(f"This account may not read {given}. Check its permissions.") from None


def _members(work: Workspace, name: str, archive: zipfile.ZipFile, allowed: int) -> Iterator[File]:
    def is_history(member: zipfile.ZipInfo) -> bool:
        with archive.open(member) as content:
            return is_history_json(content.read(1 << 16))

    members = [
        member
        for member in sorted(archive.infolist(), key=lambda member: member.filename)
        if member.file_size and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if not members:
        raise InputError(f"{name} holds no files. Export it again.")
    wanted = [member for member in members if is_history(member)] or members
    if others := [member.filename for member in members if member not in wanted]:
        work.notes.append(f"{name}: skipped what is not a play history: {', '.join(others)}.")
    for member in wanted:
        with archive.open(member) as content:
            yield _copy(work, f"{name}/{member.filename}", content, allowed)


def _copy(
    work: Workspace, name: str, content: IO[bytes] | gzip.GzipFile, allowed: int | None = None
) -> File:
    path = work.new_file()
    with path.open("wb") as copy:
        if allowed is None:
            shutil.copyfileobj(content, copy)
        else:
            while chunk := content.read(1 << 20):
                copy.write(chunk)
                if copy.tell() > allowed:
                    raise _too_big(name, allowed)
    return File(name, path)


def _too_big(name: str, allowed: int) -> InputError:
    return InputError(
        f"{name} unpacks to more than its limit of {allowed / 2**20:,.0f} MiB. If you trust it, "
        "unpack it yourself and import the contents."
    )

"""Turns what was named on the command line into plain files: pipes and archives are unpacked."""

import bz2
import gzip
import json
import lzma
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from recsys.errors import InputError
from recsys.importing import limits
from recsys.importing.columns import exports_for
from recsys.importing.limits import Allowance
from recsys.importing.workspace import File, Workspace

# By the bytes that a file starts with: how to open it.
_COMPRESSIONS: dict[bytes, Callable[[Path], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": partial(pa.input_stream, compression="zstd"),
    rb"\x04\x22\x4d\x18": partial(pa.input_stream, compression="lz4"),
}
_DAMAGE = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
_NOT_DATA = re.compile(
    r"(^|/)((\.(?!scrobbler)|__MACOSX|read.?me|licen[cs]e)[^/]*"
    r"|copying|schema_sequence|(start_|end_)?timestamp)$",  # these come with ListenBrainz's dumps
    re.IGNORECASE,
)
_MOST_LAYERS = 4


def unpack(work: Workspace, given: str | Path) -> list[File]:
    name, path = str(given), Path(given).expanduser()
    try:
        if name == "-":
            name, path = "standard input", _copy(work, sys.stdin.buffer)
        elif not path.is_file():
            with path.open("rb") as pipe:
                path = _copy(work, pipe)
        files = list(_contents(work, File(name, path, Allowance(path.stat().st_size))))
    except (FileNotFoundError, NotADirectoryError):
        raise InputError("there is no such file. Check the path.") from None
    except IsADirectoryError:
        raise InputError(f"it is a folder. Name its files, such as {path / '*'}.") from None
    except PermissionError:
        raise InputError("this account may not read it. Check its permissions.") from None
    except (*_DAMAGE, gzip.BadGzipFile, RuntimeError) as error:  # the last for a locked zip
        raise InputError(f"it is cut off, damaged or locked ({error}). Fetch it again.") from None
    if not files:
        raise InputError("it holds no files. Export it again.")
    return _histories(work, name, files) if len(files) > 1 else files


def head(path: Path, size: int) -> bytes:
    with path.open("rb") as content:
        return content.read(size)


def _contents(work: Workspace, file: File, layer: int = 0) -> Iterator[File]:
    start = head(file.path, 512)
    codec = next((c for magic, c in _COMPRESSIONS.items() if re.match(magic, start)), None)
    if layer > _MOST_LAYERS:
        raise InputError(f"it is packed over the limit of {_MOST_LAYERS} times. Unpack it.")
    if codec:
        with codec(file.path) as packed:
            copy = replace(file, path=_copy(work, packed, file.allowance))
        yield from _contents(work, copy, layer + 1)
    elif start[257:263] in (b"ustar\0", b"ustar ") or _is_zip_archive(file, start):
        for number, (name, content) in enumerate(_members(file, start)):
            if number >= limits.ARCHIVE_FILES:
                raise InputError(f"it holds over the limit of {limits.ARCHIVE_FILES:,} files.")
            if content and not _NOT_DATA.search(name):
                path = _copy(work, content, file.allowance)
                member = File(f"{file.name}/{name}", path, file.allowance)
                yield from _contents(work, member, layer + 1)
    else:
        yield file
        return
    if layer:
        file.allowance.spend(-file.path.stat().st_size)  # its contents count in its place
        file.path.unlink()


def _is_zip_archive(file: File, start: bytes) -> bool:
    """A workbook is a zip too, which its own reader unpacks."""
    if not start.startswith(b"PK\x03\x04"):
        return False
    with zipfile.ZipFile(file.path) as archive:
        file.allowance.check(sum(member.file_size for member in archive.infolist()))
        return "xl/workbook.xml" not in archive.namelist()


def _members(file: File, start: bytes) -> Iterator[tuple[str, Any]]:
    """Each member's name, and its content unless it is empty or no regular file."""
    if start.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(file.path) as archive:
            for info in sorted(archive.infolist(), key=lambda info: info.filename):
                with archive.open(info) as content:
                    yield info.filename, content if info.file_size else None
    else:
        with tarfile.open(file.path, "r:") as tar:
            for entry in tar:
                yield entry.name, tar.extractfile(entry) if entry.isfile() and entry.size else None


def _histories(work: Workspace, name: str, files: list[File]) -> list[File]:
    """Of a service's archive, only the history is read: not its playlists or settings."""

    def is_history(file: File) -> bool:
        start = head(file.path, 1 << 16).decode(errors="replace")
        words = set(re.findall(r'"([^"]+)"\s*:', start) or re.split('[,;\t\r\n"\ufeff]', start))
        return any(
            export.member and export.member in file.name.rpartition("/")[2]
            if isinstance(export.signature, dict)
            else words >= {word for h in export.signature for word in h.split(".")} - {"0"}
            for export in exports_for(work)
        )

    wanted = [file for file in files if is_history(file)] or files
    others = [file for file in files if file not in wanted]
    if others:
        skipped = ", ".join(file.name.removeprefix(f"{name}/") for file in others[:20])
        work.notes.append(f"{name}: skipped what is not a play history: {skipped}.")
    for file in (file for file in others if file.name.endswith("/user.json")):
        if found := re.search(rb'"username"\s*:\s*("([^"\\]|\\.)+")', head(file.path, 1 << 16)):
            return [replace(history, owner=json.loads(found[1])) for history in wanted]
    return wanted


def _copy(work: Workspace, content: Any, allowance: Allowance | None = None) -> Path:
    path = work.new_file()
    with path.open("wb") as copy:
        while chunk := content.read(1 << 20):
            if allowance:
                allowance.spend(len(chunk))
            copy.write(chunk)
    return path

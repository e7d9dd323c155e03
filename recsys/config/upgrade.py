"""Migrates a settings file from the encodings that version 0.1.0 also read."""

import logging
import shutil
from contextlib import suppress
from pathlib import Path

from recsys.errors import ConfigError

log = logging.getLogger(__name__)


def convert_to_utf8(path: Path) -> str:
    """Save a UTF-16 or Windows-1252 file as UTF-8, beside a copy of it. Returns its text."""
    from charset_normalizer import from_path

    found = from_path(path, cp_isolation=["utf_16", "cp1252"]).best()
    if found is None:
        raise ConfigError(f"{path} is not UTF-8 text. Save it as UTF-8.")
    text = "\n".join(str(found).splitlines()) + "\n"
    with suppress(OSError):  # an account that may only read leaves it to one that may write
        original = shutil.copy2(path, f"{path}.orig")
        path.write_text(text, encoding="utf-8")
        log.warning("Converted %s to UTF-8. The original is %s.", path, original)
    return text

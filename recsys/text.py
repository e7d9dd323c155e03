"""Escapes the control codes in users' text, so that it is safe to print to a terminal."""

import re

# C0 and C1 controls, line separators, and the marks that reorder the text around them.
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` with each control code spelled out, so that a terminal shows it and obeys none."""
    return _CONTROLS.sub(lambda found: found[0].encode("unicode_escape").decode(), text)

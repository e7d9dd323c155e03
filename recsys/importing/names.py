"""Compares the names of artists, as different services and players write them."""

import re
import unicodedata
from collections.abc import Callable
from difflib import SequenceMatcher

_PUNCTUATION = str.maketrans(dict.fromkeys("‐‑‒–—―−", "-") | dict.fromkeys("‘’‛ʼʻ`´′", "'"))
_INVISIBLE = re.compile("[\u034f\u115f\u1160\u3164\ufe00-\ufe0f]")  # beyond the category Cf
_GUESTS = re.compile(r"[,;] .*| [(\[]?(feat|ft|featuring|with|and|vs|x|&|\+|/)\.? .*")
_BETWEEN_ARTISTS = re.compile(r"[,;]|\s(?:feat|ft|featuring)\.?\s", re.IGNORECASE)
_MOST_CREDITED = 20
_FILLERS = {"the", "and"}
_LONGEST_COMPARED = 200


def name_key(name: str) -> str:
    """The same for every letter case, Unicode form, and kind of space, hyphen or apostrophe."""
    if name.isascii():
        return " ".join(name.lower().replace("`", "'").split())
    visible = "".join(c for c in _INVISIBLE.sub("", name) if unicodedata.category(c) != "Cf")
    return folded(visible.translate(_PUNCTUATION)).translate(_PUNCTUATION)


def folded(name: str) -> str:
    lower = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    return " ".join(lower.split())


def lead_of(name: str) -> str:
    """The same for a name with and without guests, as services differ in crediting them."""
    return _GUESTS.sub("", name_key(name))


def letters_of(name: str) -> str:
    """The name without accents, spaces and punctuation, as it would be in a channel's name."""
    return "".join(_words(name))


def vevo_artist(name: str) -> str | None:
    """`Grey Heron` for the video channel `GreyHeronVEVO`; None for any other kind of name."""
    if not name.endswith(("VEVO", "Vevo", "vevo")):
        return None
    return re.sub("(?<=[a-z])(?=[A-Z])", " ", name[:-4]).strip() or None


def first_of_several(credit: str, is_artist: Callable[[str], bool]) -> str | None:
    """The first artist of `A, B` or `A feat. B`, if the whole credit divides into artists.

    An artist in the credit may have a comma in its own name.
    """
    gaps = [gap.span() for gap in _BETWEEN_ARTISTS.finditer(credit)]
    if not 0 < len(gaps) < _MOST_CREDITED:
        return None
    # From the right: for each place where a list of artists starts, the first artist in it.
    beyond = len(credit) + 1
    firsts = {beyond: ""}
    for start in reversed([0, *(end for _, end in gaps)]):
        for end, rest in reversed([*gaps, (len(credit), beyond)]):
            part = credit[start:end].strip()
            if part and part != credit.strip() and rest in firsts and is_artist(part):
                firsts.setdefault(start, part)
    return firsts.get(0)


def are_plainly_different(one: str, other: str) -> bool:
    """Whether neither name can be a spelling, a short form or a transcription of the other."""
    words = [[w for w in _words(name) if w not in _FILLERS] for name in (one, other)]
    letters = ["".join(name)[:_LONGEST_COMPARED] for name in words]
    if not all(letters):  # a name such as !!!
        return name_key(one) != name_key(other)
    scripts = [{unicodedata.name(c, "").split(" ")[0] for c in n if c.isalpha()} for n in letters]
    if all(scripts) and scripts[0].isdisjoint(scripts[1]):
        return False
    fewer, more = sorted(words, key=len)
    if set(fewer) <= set(more) or "".join(fewer) == "".join(word[0] for word in more):
        return False
    has_same_numbers = re.findall(r"\d", letters[0]) == re.findall(r"\d", letters[1])
    return not has_same_numbers or SequenceMatcher(None, letters[0], letters[1]).ratio() < 0.8


def _words(name: str) -> list[str]:
    decomposed = unicodedata.normalize("NFKD", name_key(name))
    return re.findall(r"[^\W_]+", "".join(c for c in decomposed if not unicodedata.combining(c)))

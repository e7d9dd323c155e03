"""Gives an id to each artist that came with a name."""

import hashlib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

from recsys.importing.source import Naming

Mention = tuple[Naming, str | None, str | None]
"""How a row gives its artist, the id and the name."""

_MADE = "name:"


def name_key(name: str) -> str:
    """The same for every letter case and Unicode form of a name."""
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    return " ".join(folded.split())


def id_from_name(name: str) -> str:
    return _MADE + hashlib.sha256(name_key(name).encode()).hexdigest()[:16]


def resolve(mentions: Sequence[Mention], known: Iterable[tuple[str, str | None]]) -> list[str]:
    """The artist id of each mention, given the ids and names in the warehouse."""
    known_ids = set()
    stored: dict[str, set[str]] = defaultdict(set)
    for artist_id, name in known:
        known_ids.add(artist_id)
        # Some catalogues use names as ids; a number is never taken for one.
        if name or not artist_id.isdigit():
            stored[name_key(name or artist_id)].add(artist_id)
    arriving: dict[str, set[str]] = defaultdict(set)
    for _, given, name in mentions:
        if given and name:
            arriving[name_key(name)].add(given)

    def identify(naming: Naming, given: str | None, name: str | None) -> str:
        if given and (given in known_ids or naming in ("id", "named")):
            return given
        key = name_key(name or given or "")
        namesakes = stored.get(key, set())
        if given and naming == "loose":
            return min(namesakes) if len(namesakes) == 1 and not given.isdigit() else given
        made = id_from_name(key)
        if given:
            # An earlier export had this artist without its MusicBrainz id: keep them as one.
            return made if name and namesakes == {made} and len(arriving[key]) == 1 else given
        if made in namesakes:
            return made
        candidates = namesakes | arriving.get(key, set())
        return min(candidates) if len(candidates) == 1 else made

    return [identify(*mention) for mention in mentions]

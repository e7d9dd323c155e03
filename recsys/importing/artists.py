"""Gives each artist one id, whether a row has the service's id, a MusicBrainz id or a name.

An artist that comes without the service's id gets a stand-in: its MusicBrainz id, or an id made
from its name. When a stand-in proves to be another known artist, it becomes that artist's alias.
"""

import hashlib
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

_MADE = "name:"
_UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_PUNCTUATION = str.maketrans(dict.fromkeys("‐‑‒–—―−", "-") | dict.fromkeys("‘’‛ʼʻ`´′", "'"))
_INVISIBLE = re.compile("[\u034f\u115f\u1160\u3164\ufe00-\ufe0f]")  # beyond the category Cf
_GUESTS = re.compile(r"[,;] .*| [(\[]?(feat|ft|featuring|with|and|vs|x|&|\+|/)\.? .*")


class Mention(NamedTuple):
    artist_id: str | None
    mbid: str | None
    name: str | None
    credit: str | None
    """The name with any guests, where the export says that they are guests."""
    id_or_name: str | None


def name_key(name: str) -> str:
    """The same for every letter case, Unicode form, and kind of space, hyphen or apostrophe."""
    if name.isascii():
        return " ".join(name.lower().replace("`", "'").split())
    visible = "".join(c for c in _INVISIBLE.sub("", name) if unicodedata.category(c) != "Cf")
    return _folded(visible.translate(_PUNCTUATION)).translate(_PUNCTUATION)


def lead_of(name: str) -> str:
    """The same for a name with and without guests, as services differ in crediting them."""
    return _GUESTS.sub("", name_key(name))


@lru_cache(maxsize=1 << 16)
def id_from_name(name: str) -> str:
    return _made_id(name_key(name))


def _folded(name: str) -> str:
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", name).casefold())
    return " ".join(folded.split())


def _made_id(key: str) -> str:
    return _MADE + hashlib.sha256(key.encode()).hexdigest()[:16]


class Catalogue:
    """The known artists, in memory. `resolve` adds to `names`, `keys` and `aliases`."""

    def __init__(
        self,
        artists: Iterable[tuple[str, str | None]],
        keys: Iterable[tuple[str, str]],
        aliases: Iterable[tuple[str, str]],
    ) -> None:
        self.names: dict[str, str | None] = {}
        self.keys: set[tuple[str, str]] = set()
        """As in `artist_keys`. An id that is its own key is a stand-in whose rows may move."""
        self.aliases = dict(aliases)
        self.moved: list[str] = []
        self._namesakes: dict[str, set[str]] = defaultdict(set)
        self._owners: dict[str, str] = {}
        self._with_mbid: set[str] = set()
        for artist_id, name in artists:
            self._add(artist_id, name)
        for key, artist_id in keys:
            self._remember(key, artist_id)

    def resolve(self, mentions: Sequence[Mention]) -> list[str | None]:
        """Each mention's id. The surest identities go first, whatever the order of the rows."""
        found: dict[Mention, str] = {m: m.artist_id for m in mentions if m.artist_id}
        for mention, artist_id in found.items():
            self._add(artist_id, mention.name)
        for mention, artist_id in found.items():
            self._adopt_stand_ins(artist_id, mention)
        with_mbid = [m for m in mentions if m.mbid and m not in found]
        rivals = Counter(key for key, _ in {(name_key(m.name or ""), m.mbid) for m in with_mbid})
        for m in with_mbid:
            found[m] = self._by_mbid(str(m.mbid).lower(), m.name, rivals[name_key(m.name or "")])
        are_names = any(" " in (mention.id_or_name or "") for mention in mentions)
        for m in [m for m in mentions if m not in found]:
            if m.id_or_name and (known := self._by_id_or_name(m.id_or_name, m.name, are_names)):
                found[m] = known
            elif m.name:
                found[m] = self._by_name(m.name) or self._new_stand_in(id_from_name(m.name), m.name)
                self.names[found[m]] = self.names.get(found[m]) or m.name
        for mention, artist_id in found.items():
            if mention.credit and mention.credit != mention.name:
                self._learn_name(mention.credit, self.current(artist_id))
        return [m.artist_id or (self.current(found[m]) if m in found else None) for m in mentions]

    def current(self, artist_id: str, through_all: bool = False) -> str:
        """Follows the aliases of stand-ins whose rows have moved, or else all aliases."""
        seen = set()
        while artist_id in self.aliases and artist_id not in seen:
            if artist_id in self.names and not through_all:
                break
            seen.add(artist_id)
            artist_id = self.aliases[artist_id]
        return artist_id

    def _adopt_stand_ins(self, artist_id: str, mention: Mention) -> None:
        self.keys.discard((artist_id, artist_id))
        others = self._named(mention.name) - {artist_id} if mention.name else set()
        if mbid := (mention.mbid or "").lower():
            if mbid in self._owners:
                others = {self.current(self._owners[mbid])} - {artist_id}
            self._remember(mbid, artist_id)
        for other in others if len(others) == 1 else ():
            is_another = {artist_id, other} <= self._with_mbid and other != mbid
            is_another &= (mbid, other) not in self.keys
            if not is_another and (other.startswith(_MADE) or (other, other) in self.keys):
                self._join(other, artist_id)

    def _by_mbid(self, mbid: str, name: str | None, rivals: int) -> str:
        if mbid in self._owners:
            owner = self.current(self._owners[mbid])
            if name:
                self._learn_name(name, owner)
            return owner
        known = self._by_name(name) if name and rivals == 1 else None
        if name and known and len(self._distinct(name)) == 1 and known not in self._with_mbid:
            self._remember(mbid, known)
            self._add(known, name)
            return known
        return self._new_stand_in(mbid, name)

    def _by_name(self, name: str) -> str | None:
        """The artist that rows with this name have gone to, or the only one of that name."""
        named = self._named(name)
        # Warehouses of revision 0001 may have an id for each spelling. Their rows stay under it.
        spellings = sorted(i for i in named if i.startswith(_MADE) or not self.names.get(i))
        others = [*(named - set(spellings))]
        is_one = len(others) == 1 and named & self._with_mbid == {*others}
        for other in spellings:
            self._join(other, others[0] if is_one else spellings[0])
        for artist_id in _made_id(_folded(name)), name, id_from_name(name):
            if artist_id in spellings:
                return self.current(artist_id)
        distinct = named if len(named) == 1 else self._distinct(name)
        return min(distinct) if len(distinct) == 1 else None

    def _by_id_or_name(self, cell: str, name: str | None, are_names: bool) -> str | None:
        """A known id, else a known name, else a new id. None if the cell is known to be a name."""
        if name:
            return cell if cell in self.names and not cell.isdigit() else None
        if self.current(cell) in self.names or cell.isdigit():
            return self.current(cell)
        named = self._named(cell)
        if not are_names and any(letter.isdigit() for letter in cell):  # a1 and A1 are two ids
            named = {artist_id for artist_id in named if self.names.get(artist_id)}
        if len(named) == 1:
            return min(named)
        return self._new_stand_in(cell, None) if are_names else cell

    def _learn_name(self, name: str, artist_id: str) -> None:
        """Let the artist go by this name too, unless that is another artist's."""
        self._add(artist_id, None if self.names.get(artist_id) else name)
        named = self._named(name)
        if artist_id in named or any(
            not i.startswith(_MADE) or i in self._with_mbid for i in named
        ):
            return
        for other in named:
            self._join(other, artist_id)
        self._remember(id_from_name(name), artist_id)

    def _join(self, alias: str, artist_id: str) -> None:
        if alias in self.aliases or self.current(artist_id, through_all=True) == alias:
            return
        self.aliases[alias] = artist_id
        if alias in self._with_mbid:
            self._with_mbid.add(artist_id)
        if (alias, alias) in self.keys:
            self.moved.append(alias)
            self.names.pop(alias, None)

    def _named(self, name: str) -> set[str]:
        return {self.current(i) for i in self._namesakes.get(id_from_name(name), ())}

    def _distinct(self, name: str) -> set[str]:
        return {self.current(artist_id, through_all=True) for artist_id in self._named(name)}

    def _new_stand_in(self, artist_id: str, name: str | None) -> str:
        if artist_id not in self.names and artist_id not in self.aliases:
            self._add(artist_id, name and name.strip("\ufeff\u200b\u200e\u200f\u2060 "))
            self._remember(artist_id, artist_id)
        return self.current(artist_id)

    def _add(self, artist_id: str, name: str | None) -> None:
        self.names[artist_id] = self.names.get(artist_id) or name
        if _UUID.fullmatch(artist_id):
            self._owners.setdefault(artist_id, artist_id)
            self._with_mbid.add(artist_id)
        # Some catalogues use names as ids; a number is never taken for one.
        if name or not (self.names[artist_id] or artist_id.isdigit()):
            self._namesakes[id_from_name(name or artist_id)].add(artist_id)

    def _remember(self, key: str, artist_id: str) -> None:
        self.keys.add((key, artist_id))
        if key.startswith(_MADE):
            self._namesakes[key].add(artist_id)
        elif _UUID.fullmatch(key):
            self._owners.setdefault(key, artist_id)
            self._with_mbid.add(artist_id)

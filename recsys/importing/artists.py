"""Gives each artist one id, whether a row has the service's id, a MusicBrainz id or a name.

An artist that comes without the service's id gets a stand-in: its MusicBrainz id, or an id made
from its name. When a stand-in proves to be another known artist, it becomes that artist's alias.
"""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from recsys.data.inputs.musicbrainz import SPECIAL_PURPOSE_IDS
from recsys.importing.names import (
    are_plainly_different,
    first_of_several,
    folded,
    letters_of,
    name_key,
    vevo_artist,
)

_MADE = "name:"
_CHANNEL = "channel:"
"""Starts the key of a stand-in whose name was guessed from that of a video channel."""
_UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Mention(NamedTuple):
    artist_id: str | None
    mbid: str | None
    name: str | None
    credit: str | None
    """The name with any guests, where the export says that they are guests."""
    id_or_name: str | None


@lru_cache(maxsize=1 << 16)
def id_from_name(name: str) -> str:
    return _made_id(name_key(name))


def _mbid_of(mention: Mention) -> str:
    """Empty if the mention has none that identifies an artist."""
    mbid = (mention.mbid or "").lower()
    return "" if mbid in SPECIAL_PURPOSE_IDS else mbid


def _is_channel_or_list(credit: str) -> bool:
    return bool(vevo_artist(credit) or first_of_several(credit, lambda _: True))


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
        self._channels: dict[str, str] = {}
        for artist_id, name in artists:
            self._add(artist_id, name)
        for key, artist_id in keys:
            # A warehouse may have other artists' names stored under a special-purpose id.
            if key == artist_id or not (
                key in SPECIAL_PURPOSE_IDS or artist_id in SPECIAL_PURPOSE_IDS
            ):
                self._remember(key, artist_id)

    def resolve(
        self, mentions: Sequence[Mention], scrobbled: Container[Mention] = ()
    ) -> list[str | None]:
        """Each mention's id. The surest identities go first, whatever the order of the rows.

        Those that are `scrobbled` are as a player or a listening history wrote them: the
        MusicBrainz id may be another artist's, and the name may be a channel or several artists.
        """
        found: dict[Mention, str] = {m: m.artist_id for m in mentions if m.artist_id}
        for mention, artist_id in found.items():
            self._add(artist_id, mention.name)
        for mention, artist_id in found.items():
            self._adopt_stand_ins(artist_id, mention)
        with_mbid = [m for m in mentions if _mbid_of(m) and m not in found]
        rivals = Counter(key for key, _ in {(name_key(m.name or ""), m.mbid) for m in with_mbid})
        for m in sorted(with_mbid, key=scrobbled.__contains__):
            mbid = _mbid_of(m)
            if not (m in scrobbled and self._is_anothers(mbid, m.name)):
                found[m] = self._by_mbid(mbid, m.name, rivals[name_key(m.name or "")])
        are_names = any(" " in (mention.id_or_name or "") for mention in mentions)
        credits = {}
        for m in [m for m in mentions if m not in found]:
            if m.id_or_name and (known := self._by_id_or_name(m.id_or_name, m.name, are_names)):
                found[m] = known
            elif m.name and m in scrobbled and _is_channel_or_list(m.name):
                credits[m] = m.name
            elif m.name:
                found[m] = self._named_or_new(m.name)
        found |= self._by_credits(credits)
        for mention, artist_id in found.items() if self._channels else ():
            if mention.name and not vevo_artist(mention.name):
                self._adopt_channel(self.current(artist_id), mention.name)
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

    def joint_credits(self) -> dict[str, str]:
        """Stand-ins named like `A, B` whose parts have all become known, each with the id of A."""
        leads = {
            artist_id: first_of_several(name, self._is_artist)
            for artist_id, name in self.names.items()
            if name and artist_id.startswith(_MADE) and artist_id not in self._with_mbid
        }
        return {artist_id: self._named_or_new(lead) for artist_id, lead in leads.items() if lead}

    def move_credit(self, stand_in: str, artist_id: str) -> None:
        """Give a joint credit's rows to its first artist, who does not take it as a name."""
        self._join(stand_in, artist_id)
        self.keys.discard((stand_in, stand_in))

    def _by_credits(self, credits: dict[Mention, str]) -> dict[Mention, str]:
        """Channels go first, and then shorter credits, since longer ones may contain them."""
        found, by_letters = {}, defaultdict(set)
        channels = {m: name for m, credit in credits.items() if (name := vevo_artist(credit))}
        for artist_id, known in self.names.items() if channels else ():
            by_letters[letters_of(known or artist_id)].add(artist_id)
        for mention, name in channels.items():
            alike = by_letters[letters_of(name)]
            if not alike:
                alike.add(self._named_or_new(name))
                self._remember(_CHANNEL + letters_of(name), min(alike))
            found[mention] = min(alike) if len(alike) == 1 else self._named_or_new(name)
        for mention in sorted(
            (m for m in credits if m not in found), key=lambda m: len(credits[m])
        ):
            credit = credits[mention]
            lead = None if self._named(credit) else first_of_several(credit, self._is_artist)
            found[mention] = self._named_or_new(lead or credit)
        return found

    def _adopt_channel(self, artist_id: str, name: str) -> None:
        """The artist's own spelling replaces the one that was guessed from its channel."""
        key = _CHANNEL + letters_of(name)
        if stand_in := self._channels.pop(key, None):
            self.keys.discard((key, stand_in))
            if stand_in.startswith(_MADE) and self.current(stand_in) != artist_id:
                self._join(stand_in, artist_id)

    def _is_anothers(self, mbid: str, name: str | None) -> bool:
        """Whether the MusicBrainz id is known for an artist with a plainly different name."""
        owner = self.current(self._owners.get(mbid, ""))
        known = self.names.get(owner)
        if not name or not known or name == known or owner in self._named(name):
            return False
        return are_plainly_different(name, known)

    def _is_artist(self, name: str) -> bool:
        return bool(self._named(name))

    def _named_or_new(self, name: str) -> str:
        artist_id = self._by_name(name) or self._new_stand_in(id_from_name(name), name)
        self.names[artist_id] = self.names.get(artist_id) or name
        return artist_id

    def _adopt_stand_ins(self, artist_id: str, mention: Mention) -> None:
        self.keys.discard((artist_id, artist_id))
        others = self._named(mention.name) - {artist_id} if mention.name else set()
        if mbid := _mbid_of(mention):
            if mbid in self._owners and not self._is_anothers(mbid, mention.name):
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
        for artist_id in _made_id(folded(name)), name, id_from_name(name):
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
        if _UUID.fullmatch(artist_id) and artist_id not in SPECIAL_PURPOSE_IDS:
            self._owners.setdefault(artist_id, artist_id)
            self._with_mbid.add(artist_id)
        # Some catalogues use names as ids; a number is never taken for one.
        if name or not (self.names[artist_id] or artist_id.isdigit()):
            self._namesakes[id_from_name(name or artist_id)].add(artist_id)

    def _remember(self, key: str, artist_id: str) -> None:
        self.keys.add((key, artist_id))
        if key.startswith(_MADE):
            self._namesakes[key].add(artist_id)
        elif key.startswith(_CHANNEL):
            self._channels[key] = artist_id
        elif _UUID.fullmatch(key) and key not in SPECIAL_PURPOSE_IDS:
            self._owners.setdefault(key, artist_id)
            self._with_mbid.add(artist_id)

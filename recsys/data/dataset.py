"""The inputs of the models, as matrices. Rows and columns are positions, not ids."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.sparse import csr_array, eye_array

from recsys.data.events import UNKNOWN, Events
from recsys.data.exclusions import Exclusions
from recsys.data.hashing import mixed
from recsys.data.inputs import INPUTS
from recsys.data.rules import Rules
from recsys.data.sparse import (
    Array,
    Matrix,
    entry_numbers,
    keep_entries,
    only_rows,
    row_of_entries,
    union,
)

Input = Literal[
    "listens",
    "ratings",
    "cfbis_input",
    "trust",
    "times",
    "tags",
    "debuts",
    "blocked_artists",
    "blocked_friends",
    "groups",
    "withheld",
    "memberships",
    "feedback",
    "impressions",
    "promotions",
    "outside_lists",
]
"""The parts of a dataset that a model can declare that it reads.

`cfbis_input` is whichever of the listens and the ratings CFBIS takes. `blocked_artists` includes
the dislikes. `groups` is the groups' blocks, and `memberships` is who is in which group.
"""


EXCLUSION_INPUTS: tuple[Input, ...] = ("listens", "ratings", "blocked_artists", "groups")
"""What `Dataset.exclusions` reads."""


@dataclass(frozen=True)
class Dataset:
    """One snapshot of the inputs: float32 matrices with sorted rows and no repeated entry.

    Positions follow the ids' order as text, so a tie broken by position is broken by id. A stored
    0 is a rating of 0, or an artist seen but never played, and not a gap.
    """

    listens: Matrix
    """Users × artists: play counts."""
    ratings: Matrix
    """Users × artists."""
    trust: Matrix
    """Users × users: 1 where the row's user declared the column's. No self-edges."""
    rules: Rules
    listen_times: Events = field(default_factory=Events.none)
    rating_times: Events = field(default_factory=Events.none)

    tags: Matrix | None = None
    """Artists × tags: each tag's weight. None if no artist has a tag."""
    tag_names: tuple[str, ...] = ()
    debuts: Array | None = None
    """For each artist, seconds since 1970, or NaN. None if no artist has a debut."""
    user_keys: Array | None = None
    """A hash of each user's id, which stays the same from one snapshot to the next."""

    matrices: Mapping[str, Matrix] = field(default_factory=dict)
    """Users × artists, by `TABLE.VALUE`: the further inputs whose rows all pair those two.

    These are absent when their table has no rows. Days are counted from 1970, with fractions.

    - `feedback.state`: 2 for a follow, 1 for a like, −1 for a dislike. `feedback.day`: when that
      was given, if known. `feedback.skips`: the number of skips.
    - `impressions.count`, `impressions.position` (the geometric mean) and `impressions.day` (the
      last) have the same entries, and leave out the impressions that a promotion covers.
    - `impressions.day:SURFACE`: the last day on that surface, promoted or not.
    - `outside_lists.rank:LIST`: the artist's rank in the user's own list of that name.
    """
    tables: Mapping[str, Mapping[str, Array]] = field(default_factory=dict)
    """The columns of the other further inputs. Ids are positions, or −1 where they are empty.
    Numbers, and times in seconds since 1970, are float64 or NaN. Text is objects or None.

    These are absent when their table has no rows.

    - `impressions`: `user_id`, `artist_id`, `shown_at` and `position` of a sample of the users'
      unpromoted impressions, in that order. A refresh has none.
    - `promotions`: `artist_id`, `shelf`, `group_name`, `pin_rank`, `boost` and `starts_at` of
      those in force.
    - `outside_lists`: `list_name`, `rank` and `artist_id` of the lists for everyone.
    """
    memberships: Matrix | None = None
    """Users × groups: 1 where the user is a member. None if nobody is in a group."""
    group_names: tuple[str, ...] = ()

    def user_seeds(self, seed: int) -> Array:
        """A uint64 for each user, from which their random choices are derived."""
        return mixed(np.arange(self.users) if self.user_keys is None else self.user_keys, seed)

    def arrays_of(self, name: str) -> tuple[object, ...]:
        """The objects that hold an input, by which two datasets can be seen to share it.

        `name` is one of `Input`, or else that of an input table.
        """
        rules = self.rules
        parts: dict[str, tuple[object, ...]] = {
            "listens": (self.listens,),
            "ratings": (self.ratings,),
            "cfbis_input": (self.listens, self.ratings),
            "trust": (self.trust,),
            "times": (self.listen_times, self.rating_times),
            "tags": (self.tags,),
            "debuts": (self.debuts,),
            "blocked_artists": (rules.blocked_artists, rules.blocked_pairs),
            "blocked_friends": (rules.opted_out, rules.dismissed),
            "groups": (rules.groups, rules.group_blocks),
            "withheld": (rules.withheld,),
            "users": (self.user_keys,),
            "memberships": (self.memberships,),
            # These two decide the positions of the artists, and have no array of their own.
            "artists": (),
            "aliases": (),
        }
        if name in parts:
            return parts[name]
        table = INPUTS[name]
        if table.parts and name not in table.parts:
            return tuple(array for part in table.parts for array in parts[part])
        own = (matrix for key, matrix in self.matrices.items() if key.startswith(f"{name}."))
        return (*own, self.tables.get(name))

    def exclusions(self, users: Array | None = None) -> Exclusions:
        """What each user must not be shown: all that they have seen, and all that is blocked.

        Given some `users`, ascending, it holds for those alone.
        """
        parts = self.listens, self.ratings
        seen = [self.seen] if users is None else [only_rows(part, users) for part in parts]
        return self.rules.artist_exclusions(*seen)

    def for_serving(self, stored_once: bool) -> "Dataset":
        """The data that users' lists may be made from.

        A friend's listening shows in a list, so only friendships that both people declared are
        kept, unless the service stores each as one row. The withheld artists are blocked.
        """
        trust = self.trust
        if not stored_once and self.mutual_trust.nnz < trust.nnz:
            trust = self.mutual_trust
        data = replace(self, trust=trust, rules=self.rules.for_serving())
        # These follow from the listens and ratings alone, and are slow to derive again.
        for name in {"seen", "events", "first_seen"} & vars(self).keys():
            vars(data)[name] = vars(self)[name]
        return data

    def friend_exclusions(self) -> Exclusions:
        """Whom not to offer as a friend: oneself, the declared, the dismissed and the opted out."""
        themselves = eye_array(self.users, dtype=np.float32, format="csr")
        return self.rules.friend_exclusions(self.acquainted, themselves)

    @property
    def users(self) -> int:
        return int(self.listens.shape[0])

    @property
    def artists(self) -> int:
        return int(self.listens.shape[1])

    @cached_property
    def seen(self) -> Matrix:
        """True for each artist that a user has listened to or rated."""
        return union(self.listens, self.ratings)

    @property
    def timed(self) -> bool:
        return bool(len(self.listen_times.times) or len(self.rating_times.times))

    @cached_property
    def events(self) -> Events:
        """The timed listens and ratings together."""
        both = self.listen_times, self.rating_times
        filled = [events for events in both if len(events.times)]
        return (
            filled[0] if len(filled) == 1 else Events(*map(np.concatenate, zip(*both, strict=True)))
        )

    @cached_property
    def first_seen(self) -> Matrix:
        """When each entry of `seen` began; unknown if any of its plays has no time."""
        seen, listens = self.seen, self.listens
        times = self.events.earliest(seen)
        untimed = keep_entries(
            listens, listens.data > self.listen_times.totals(listens) * (1 + 1e-6)
        )
        if len(self.listen_times.times):
            times[entry_numbers(seen, row_of_entries(untimed), untimed.indices)] = UNKNOWN
        return csr_array((times, seen.indices, seen.indptr), shape=seen.shape)

    @cached_property
    def mutual_trust(self) -> Matrix:
        """The edges of `trust` that were returned."""
        return self.trust.multiply(self.trust.T).tocsr()

    @cached_property
    def acquainted(self) -> Matrix:
        """True for two users of whom either has declared the other."""
        return union(self.trust, self.trust.T.tocsr())

"""A batch of users: all that is known of them, and nothing of anyone else's listening."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from recsys.data import feedback
from recsys.data.dataset import Dataset
from recsys.data.exclusions import Exclusions, pack_bits
from recsys.data.promotions import Promotions
from recsys.data.rules import Rules
from recsys.data.sparse import Array, Matrix, empty, from_pairs, ones, renumbered, union

EXPERIMENT_KEYS = "experiment_keys"
"""The entry of `Dataset.tables` that the job adds while an experiment is set."""


class Renumbering(NamedTuple):
    """From one list of ids to another."""

    origins: Array
    """For each id of the new list, its position in the old one, or −1."""
    old_count: int

    def positions(self, old: Array) -> Array:
        """The new position of each old one, or −1."""
        new = np.full(self.old_count + 1, -1, np.int32)
        new[self.origins[self.origins >= 0]] = np.flatnonzero(self.origins >= 0)
        return new[old]

    def columns(self, matrix: Matrix) -> Matrix:
        return renumbered(matrix, self.positions(np.arange(self.old_count)), len(self.origins))

    def flags(self, old: Array, missing: bool) -> Array:
        """Along the last axis. An id that the old list lacks gets `missing`."""
        return np.insert(old, old.shape[-1], missing, axis=-1)[..., self.origins]


@dataclass(frozen=True)
class UserBatch:
    """Each field has a row for each user of the batch. Columns are a model's artists or users."""

    users: Array
    """Each one's position among the users that the model was fitted on; −1 for a new user."""
    keys: Array
    """A hash of each one's id, which stays the same from run to run."""
    listens: Matrix
    ratings: Matrix
    last_heard: Matrix | None
    """When each artist was last played or rated, in seconds since 1970. None without times."""
    declared: Matrix
    """1 for each user whom this one declared a friend."""
    declared_by: Matrix
    """1 for each user who declared this one a friend."""
    wants_friends: Array
    """False for those who have opted out of inferred and suggested friends."""
    rules: Rules
    matrices: Mapping[str, Matrix] = field(default_factory=dict)
    """Their rows of the further inputs: see `Dataset.matrices`."""
    memberships: Matrix | None = None
    """1 for each of `group_names` that the user is in."""
    group_names: tuple[str, ...] = ()
    promotions: Promotions | None = None
    """Those in force when the batch was pulled."""
    experiment_keys: Array | None = None
    """The hash of each one's id that assigns them. Unlike `keys`, no upgrade changes it."""

    user_axes: ClassVar = {
        **dict.fromkeys(["keys", "listens", "ratings", "last_heard", "wants_friends"], (0,)),
        **dict.fromkeys(["declared", "declared_by"], (0, 1)),
        **dict.fromkeys(["matrices", "memberships", "experiment_keys"], (0,)),
    }

    @staticmethod
    def of(data: Dataset, with_times: bool = True) -> "UserBatch":
        """Every user of the dataset."""
        users, times = np.arange(data.users, dtype=np.int32), None
        if with_times and data.timed:
            seen = data.seen
            times = csr_array((data.events.latest(seen), seen.indices, seen.indptr), seen.shape)
        keys = users.astype(np.uint64) if data.user_keys is None else data.user_keys
        return UserBatch(
            *(users, keys, data.listens, data.ratings, times),
            *(data.trust, data.trust.T.tocsr(), ~data.rules.opted_out, data.rules, data.matrices),
            *(data.memberships, data.group_names, Promotions.of(data.tables.get("promotions"))),
            data.tables.get(EXPERIMENT_KEYS, {}).get("key"),
        )

    @staticmethod
    def anonymous(picks: Matrix, now: int, blocked: Array, fitted_users: int) -> "UserBatch":
        """People who have just played each of their `picks` once, and of whom no more is known."""
        count, nobody = picks.shape[0], empty(picks.shape[0], fitted_users)
        nothing, times = empty(*picks.shape), picks.astype(np.uint32) * np.uint32(now)
        rules = Rules(blocked, nothing, np.zeros(fitted_users, np.bool_), nobody)
        users, keys, wants = np.full(count, -1), np.zeros(count, np.uint64), np.zeros(count, bool)
        return UserBatch(users, keys, picks, nothing, times, nobody, nobody, wants, rules)

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, rows: Array) -> "UserBatch":
        by_user = (name for name in ("users", "rules", *self.user_axes) if name != "matrices")
        parts = {name: getattr(self, name) for name in by_user}
        return replace(
            self,
            **{name: part[rows] for name, part in parts.items() if part is not None},
            matrices={name: matrix[rows] for name, matrix in self.matrices.items()},
        )

    def in_groups(self, names: tuple[str, ...]) -> "UserBatch":
        """With each of its users in all of these groups, and in no other."""
        memberships = csr_array(np.ones((len(self), len(names)), np.float32))
        return replace(self, memberships=memberships, group_names=names)

    def with_feedback(self, now: int) -> "UserBatch":
        """With the follows, likes, skips and dislikes counted among the plays."""
        if not feedback.has_feedback(self.matrices):
            return self
        listens, ratings = feedback.counted(self.listens, self.ratings, self.matrices)
        times = feedback.counted_times(self.last_heard, listens, self.matrices, now)
        return replace(self, listens=listens, ratings=ratings, last_heard=times)

    def friends(self, mutual_only: bool) -> Matrix:
        """1 for each friendship that both people declared, or else that either did."""
        if mutual_only:
            return ones(self.declared.multiply(self.declared_by).tocsr())
        return ones(union(self.declared, self.declared_by))

    def exclusions(self) -> Exclusions:
        """What each must not be offered: all that they have seen, and all that is blocked."""
        return self.rules.artist_exclusions(self.listens, self.ratings)

    def friend_exclusions(self) -> Exclusions:
        """Whom not to offer as a friend: oneself, the declared, the dismissed and the opted out."""
        known = np.flatnonzero(self.users >= 0)
        themselves = from_pairs(known, self.users[known], self.declared.shape)
        return self.rules.friend_exclusions(self.declared, self.declared_by, themselves)

    def rows_in(self, fitted: Matrix) -> Matrix:
        """Each one's row of a matrix over the fitted users. A new user's is empty."""
        known = np.flatnonzero(self.users >= 0)
        return from_pairs(known, self.users[known], (len(self), fitted.shape[0])) @ fitted

    def renumbered(self, users: Renumbering, artists: Renumbering) -> "UserBatch":
        """The batch for a model with other ids. What the model does not know is left out.

        A user whom only the model knows has left the service, and so is offered to nobody.
        """
        rules, group_blocks = self.rules, self.rules.group_blocks
        if group_blocks is not None:
            flags = np.unpackbits(group_blocks, axis=1, count=artists.old_count, bitorder="little")
            group_blocks = pack_bits(artists.flags(flags, False))
        promotions = self.promotions
        if promotions:
            promotions = promotions._replace(artists=artists.positions(promotions.artists))
        return replace(
            self,
            promotions=promotions,
            users=users.positions(self.users),
            listens=artists.columns(self.listens),
            ratings=artists.columns(self.ratings),
            last_heard=None if self.last_heard is None else artists.columns(self.last_heard),
            declared=users.columns(self.declared),
            declared_by=users.columns(self.declared_by),
            rules=Rules(
                artists.flags(rules.blocked_artists, False),
                artists.columns(rules.blocked_pairs),
                users.flags(rules.opted_out, True),
                users.columns(rules.dismissed),
                rules.groups,
                group_blocks,
                None if rules.withheld is None else artists.flags(rules.withheld, False),
            ),
            matrices={name: artists.columns(each) for name, each in self.matrices.items()},
        )

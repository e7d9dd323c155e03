"""How likely each user is to take up one artist.

A list's scores order the artists for one user, and do not compare across users. So this is a model
of its own: a logistic regression of "likes the artist" on how close the user's other likes are to
it, and on how much they listen. It is fitted on a sample of users and of known artists.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from recsys.data.hashing import uniform
from recsys.data.sparse import (
    Array,
    Matrix,
    column_counts,
    divide,
    row_counts,
    row_sums,
    used_columns,
)
from recsys.kernels.factors import multiply

SAMPLED_USERS, SAMPLED_ARTISTS, FEWEST_FANS = 3000, 100, 8
STAND_INS = 100
"""The fans of this many artists with like tags stand in for those of the artist."""
RIDGE, NEWTON_STEPS = 1.0, 12


@dataclass(frozen=True)
class Audience:
    vectors: Array
    """`ArtistVectors.vectors`."""
    fans: Array
    """Of each artist; 0 if they are too few to learn from."""
    tags: Matrix
    """Artists × tags, with rows of length 1."""

    def knows(self, artist: int) -> bool:
        return bool(self.fans[artist] or row_counts(self.tags)[artist])

    def chances(self, likes: Matrix, artist: int) -> Array:
        """For each row of `likes`. They are as large as for a typical artist with some fans."""
        by_tags, by_fans = bool(row_counts(self.tags)[artist]), bool(self.fans[artist])
        sample = likes[np.sort(np.argsort(uniform(np.arange(likes.shape[0])))[:SAMPLED_USERS])]
        counts = column_counts(sample) * (row_counts(self.tags) > 0 if by_tags else 1)
        peers = np.flatnonzero(counts >= min(FEWEST_FANS, max(counts.max(initial=0), 1)))
        peers = peers[np.argsort(uniform(peers))[:SAMPLED_ARTISTS]]
        features = self._features(likes, np.array([artist]), by_tags, by_fans)
        if not len(peers):  # nothing to learn from, so each feature counts alike
            return expit(features[:, 1:].mean(axis=1))
        liked = (sample[:, peers].toarray().T > 0).ravel()
        weights = _logistic_regression(self._features(sample, peers, by_tags, by_fans), liked)
        return expit(features @ weights)

    def _features(self, likes: Matrix, artists: Array, by_tags: bool, by_fans: bool) -> Array:
        """A row for each artist and user in turn. A like of the artist itself is left out."""
        tastes, blocks = multiply(likes, self.vectors), []
        lengths = np.sqrt(np.vecdot(tastes, tastes))
        # Only the columns of the artists that these users like matter, which in a sample are few.
        likes, used = (
            used_columns(likes) if len(artists) > 1 else (likes, np.arange(len(self.fans)))
        )
        tags, fans = self.tags[used], self.fans[used]
        tag_totals = likes @ row_sums(tags, tags.data, np.float32)
        usual = tags.T @ column_counts(likes)
        usual = divide(usual, usual.sum())
        for artist in artists:
            own = likes @ (used == artist).astype(np.float32)
            others = row_counts(likes) - (own > 0)
            columns, directions = [np.ones(len(own)), np.log1p(others)], []
            if by_fans:
                directions.append(self.vectors[artist].astype(np.float32))
            if by_tags:
                its = self.tags[[artist]]
                alike = np.where(used == artist, 0, tags @ its.toarray()[0])
                # How much more of the user's listening has the artist's tags than is usual.
                tagged = (likes @ tags[:, its.indices]).toarray() - own[:, None] * its.data
                shares = divide(
                    np.maximum(tagged, 0), (tag_totals - own * its.data.sum())[:, None] + 1e-6
                )
                columns.append(
                    np.log(divide(shares, usual[its.indices]) + 0.2) @ its.data / its.data.sum()
                )
                # Liking a little-known artist of its kind says more than liking a star.
                niche = (alike**2 / np.sqrt(fans + 5)).astype(np.float32)
                columns.append(np.log(divide(likes @ niche, others) + 5e-4))
                nearest = np.argsort(-alike, kind="stable")[:STAND_INS]
                directions.append(
                    (alike**4 * np.sqrt(fans + 1))[nearest] @ self.vectors[used[nearest]]
                )
            for direction in directions:
                direction = (direction / (np.linalg.norm(direction) or 1)).astype(np.float32)
                columns.append(
                    divide(tastes @ direction - own * (self.vectors[artist] @ direction), lengths)
                )
            blocks.append(np.column_stack(columns))
        return np.vstack(blocks)


def _logistic_regression(features: Array, labels: Array) -> Array:
    """By Newton's method, with a small ridge."""
    weights, ridge = np.zeros(features.shape[1]), RIDGE * np.eye(features.shape[1])
    for _ in range(NEWTON_STEPS):
        chances = expit(features @ weights)
        curvature = features.T @ (features * (chances * (1 - chances))[:, None]) + ridge
        weights += np.linalg.solve(curvature, features.T @ (labels - chances) - ridge @ weights)
    return weights

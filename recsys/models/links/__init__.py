"""The sixteen link indices of Yin and Chu (2013), which score possible friendships.

An index is a function of the network, the settings and a flag for each user who may be offered as
a friend. It returns a `Ranker`.

Notation: `A` is the friendship matrix, `k` the degree, `|E|` the number of friendships,
`P = A / k` by row, `π(t) = Pᵗ`, `q = k / 2|E|`, and `CN = A²` counts common friends.
"""

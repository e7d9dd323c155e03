"""The size and character of a generated service."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Shape:
    users: int = 1500
    artists: int = 2000
    listens_per_user: float = 50
    friends_per_user: float = 11.5
    rated_share: float = 0.44
    """The share of listens that also have a rating."""
    popularity_skew: float = 1.25
    """The exponent of the artists' power law."""
    head: float = 60
    """About how many artists share the top of the charts."""
    taste_share: float = 0.85
    """The share of listens that follow the user's tastes, not the charts alone."""
    homophily: float = 0.8
    """The share of friendships between users of like taste."""
    activity_spread: float = 0.5
    """The standard deviation of the logarithm of a user's listens."""
    hub_tail: float = 1.8
    """The exponent of the friend counts' tail; near 1 gives extreme hubs, and infinity none."""
    seed: int = 0
    days: int = 0
    """How many days the listens span. At 0 they have no times, and the next five do nothing."""
    drift_share: float = 0
    """The share of users whose main taste changed at some point."""
    trend_share: float = 0
    """The share of listens that go to the artists who were in fashion at the time."""
    late_share: float = 0
    """The share of users who joined after the first day."""
    debut_share: float = 0
    """The share of artists who debuted after the first day."""
    unheard_share: float = 0
    """The share of artists who debuted in the last days, and whom nobody has heard."""
    tagged_share: float = 0
    """The share of artists who have tags."""
    groups: bool = False
    """Whether users are in groups, two of which are blocked from some artists."""

    def lifelike(self) -> "Shape":
        """The same service with times, drift, trends, new arrivals, tags and groups."""
        return replace(
            self,
            days=365,
            drift_share=0.3,
            trend_share=0.15,
            late_share=0.25,
            debut_share=0.12,
            unheard_share=0.02,
            tagged_share=0.95,
            groups=True,
        )

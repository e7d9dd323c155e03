"""Settings of the papers' methods, and of friend suggestions."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field, field_validator

from recsys.config.section import Amount, Count, Length, Section, Share
from recsys.registry import LINK_INDICES

if TYPE_CHECKING:
    LinkIndex = str
else:
    LinkIndex = Literal[tuple(LINK_INDICES)]
Similarity = Literal["auto", "baseline", "cosine", "adjusted_cosine", "pearson"]


class Friends(Section):
    index: LinkIndex = Field("srw", description="Link index that scores possible friends.")
    steps: int = Field(3, ge=2, le=20, description="Length of the walk of srw and lrw.")
    below: Count = Field(10, description="Users with fewer declared friends than this gain some.")
    add: int = Field(1, ge=0, le=1000, description="Friends inferred for each such user.")
    mutual_only: bool = Field(False, description="Count only friendships declared by both users.")
    stored_once: bool = Field(
        False, description="One row stands for both people's consent to a friendship."
    )
    max_friends: int = Field(
        10_000, ge=1, description="Paths through a user with more friends lead on to 100 of them."
    )
    lp_epsilon: Share = Field(0.001, description="Weight of three-step paths in lp.")
    katz_beta: float = Field(
        0.001, gt=0, lt=1, description="Decay per step of katz; below 1 / the largest eigenvalue."
    )
    rwr_continue: float = Field(
        0.9, gt=0, le=0.99, description="Chance that the walker of rwr goes on instead of home."
    )
    global_max_users: Count = Field(
        20_000, description="katz, mfi and rwr refuse a network with more connected users."
    )


class Cfbis(Section):
    input: Literal["auto", "ratings", "listens"] = Field(
        "auto", description="What CFBIS reads; auto: whichever supports more of the catalogue."
    )
    max_artists: int = Field(
        5000, ge=1, description="Artists of one user that any model learns from: the most played."
    )
    scale: list[float] = Field(
        [], description="Lowest and highest rating, such as [1, 5]; empty: inferred from the data."
    )
    similarity: Similarity = Field(
        "auto", description="Artist similarity; auto: baseline for ratings, cosine for listens."
    )
    shrinkage: Amount = Field(30, description="Similarity is scaled by n / (n + this), n raters.")
    min_common: Length = Field(2, description="Raters that two neighbours must share.")
    k: Length = Field(70, description="Nearest neighbours per artist.")
    reverse_k: Length = Field(
        70, description="An artist is a reverse neighbour of this many of its nearest."
    )
    formula: int = Field(2, ge=1, le=4, description="Which of the paper's four predictions.")
    alpha: Share = Field(0.5, description="Weight of nearest against reverse in formulas 3 and 4.")
    center: Literal["baseline", "item_mean"] = Field(
        "baseline", description="What formulas 2 and 4 measure ratings from."
    )
    damping: Amount = Field(0.2, description="Added to the denominators of formulas 2 and 4.")

    @field_validator("scale")
    @classmethod
    def _lowest_then_highest(cls, scale: list[float]) -> list[float]:
        if scale and (len(scale) != 2 or scale[0] >= scale[1]):
            raise ValueError("give the lowest rating, then the highest, such as [1, 5]")
        return scale


class Suggestions(Section):
    length: Length = Field(10, description="Friend suggestions per user.")

"""Invents a music service of any size, for the demo and the benchmarks.

Tastes are points on a circle. Users gather in communities around it, each with a main taste and
two lesser ones. Artists come in tiers of popularity, each tier spread round the circle. A listen
draws a tier from a heavy tail, then the artist of that tier who is near one of the user's tastes.
Friends are mostly near each other, and a few users have very many.
"""

from recsys.data.synthetic.service import generate
from recsys.data.synthetic.shape import Shape

__all__ = ["Shape", "generate"]

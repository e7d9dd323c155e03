"""The Python API, which the command line also calls.

Its modules import heavy libraries inside their methods, so that a look-up starts quickly.
"""

from recsys.api.audiences import Audiences
from recsys.api.connections import ConnectionMethods
from recsys.api.evaluation import Evaluation
from recsys.api.inputs import InputMethods
from recsys.api.lookups import Lookups
from recsys.api.operations import Operations


class Recommender(InputMethods, ConnectionMethods, Operations, Lookups, Audiences, Evaluation):
    """One project: its config file, warehouse and releases. It holds no lock between calls.

    >>> recommender = Recommender.init("music/config.toml")
    >>> recommender.import_frame("listens", listens)
    >>> recommender.run()
    >>> recommender.recommend("42")

    Every expected failure is a `RecsysError`. Progress goes to the logger named `recsys`.
    """

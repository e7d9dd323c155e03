"""The methods of `Recommender` that exchange data with other systems."""

from recsys.api.project import Project


class Connections(Project):
    pass

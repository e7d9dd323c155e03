from dataclasses import asdict

import pytest

from recsys.data.synthetic import Shape
from tests.project import Project

SHELVES = """
[shelves.top]
kind = "for_you"
[shelves.email]
kind = "for_you"
length = 5
repeat_after_days = 28
[shelves.old]
kind = "rediscover"
"""


@pytest.fixture(scope="session")
def responsive_once(tmp_path_factory):
    shape = Shape(users=400, artists=500, listens_per_user=25).lifelike()
    project = Project(tmp_path_factory.mktemp("responsive")).fill(**asdict(shape))
    with project.config.path.open("a") as file:
        file.write(SHELVES)
    project.api().run(only="recommendations")
    return project


@pytest.fixture
def live(responsive_once, tmp_path):
    """A timed and tagged service, whose lists the blend leads."""
    return responsive_once.copy_to(tmp_path)

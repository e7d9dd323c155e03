import os
from pathlib import Path

import pytest

from tests.project import Project


@pytest.fixture
def project(tmp_path):
    """An initialised project folder with an empty warehouse."""
    return Project(tmp_path)


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("RECSYS_TEST_DATA")
    if not folder:
        pytest.skip("RECSYS_TEST_DATA does not name the folder of Last.fm and MovieLens data")
    return Path(folder).absolute()


@pytest.fixture
def service(project):
    """A small generated service with one published release."""
    project.fill().api().run()
    return project

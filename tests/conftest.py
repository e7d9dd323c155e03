import gc
import os
from pathlib import Path

import pytest

from recsys.warehouse.sample_data import demo_project
from tests.project import Project

gc.set_threshold(100_000)  # as the command does, which saves a tenth of a small run


@pytest.fixture(scope="session")
def initialised(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("initialised"))


@pytest.fixture(scope="session")
def published_once(tmp_path_factory):
    template = Project(tmp_path_factory.mktemp("service")).fill()
    template.api().run()
    return template


@pytest.fixture
def project(initialised, tmp_path):
    """An initialised project folder with an empty warehouse."""
    return initialised.copy_to(tmp_path)


@pytest.fixture(scope="session")
def real_data():
    folder = os.environ.get("RECSYS_TEST_DATA")
    if not folder:
        pytest.skip("RECSYS_TEST_DATA does not name the folder of Last.fm and MovieLens data")
    return Path(folder).absolute()


@pytest.fixture
def service(published_once, tmp_path):
    """A small generated service with one published release."""
    return published_once.copy_to(tmp_path)


@pytest.fixture(scope="session")
def small_demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    demo_project(folder, 80, {})
    template = Project(folder)
    template.configure(lists__because=True)
    template.api().run()
    return template


@pytest.fixture
def demo(small_demo, tmp_path):
    """The demo with its tags, groups and shelves, published once."""
    return small_demo.copy_to(tmp_path)

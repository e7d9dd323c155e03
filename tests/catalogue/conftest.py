import pytest

from recsys.warehouse.sample_data import demo_project
from tests.project import Project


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
    """The demo with its tags, groups and six shelves, published once."""
    return small_demo.copy_to(tmp_path)

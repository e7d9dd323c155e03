import subprocess

import pytest

from tests.project import Project


def copy_of(template, folder):
    """With `cp`, which keeps the hard link between the published file and its release."""
    subprocess.run(["cp", "-a", f"{template.folder}/.", folder], check=True)
    project = Project(folder)
    project.api().status()  # notes the inputs of the copy, as the run did for the original
    return project


@pytest.fixture(scope="session")
def published_once(tmp_path_factory):
    template = Project(tmp_path_factory.mktemp("service")).fill()
    template.api().run()
    return template


@pytest.fixture
def service(published_once, tmp_path):
    """A small generated service with one published release."""
    return copy_of(published_once, tmp_path)

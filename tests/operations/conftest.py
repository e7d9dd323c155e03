from tests.conftest import published_once, service  # noqa: F401
from tests.project import Project

copy_of = Project.copy_to

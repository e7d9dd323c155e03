import pytest
import tomlkit

from recsys.config import load_config
from tests.project import Project


class Service(Project):
    def experiments(self, **experiments):
        """Replace the experiments in config.toml."""
        document = tomlkit.parse(self.config.path.read_text())
        document.pop("experiments", None)
        self.config.path.write_text(
            tomlkit.dumps(document) + "\n" + tomlkit.dumps({"experiments": experiments})
        )
        self.config = load_config(self.config.path)
        return self

    def run(self, **options):
        return self.api().run(only=["recommendations"], **options)

    def assigned(self):
        return dict(self.published("SELECT user_id, variant FROM assignments"))

    def users_in(self, variant):
        return sorted(user for user, name in self.assigned().items() if name == variant)

    def result(self, variant="v", metric="discoveries"):
        rows = self.api().experiment().set_index(["variant", "metric"])
        return rows.loc[variant, metric]


@pytest.fixture(scope="session")
def new_service(tmp_path_factory):
    return lambda: Service(tmp_path_factory.mktemp("service"))

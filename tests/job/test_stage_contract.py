"""What holds for every stage, also for one that is added as the manual describes."""

from dataclasses import asdict, dataclass

import numpy as np
import pytest

from recsys.data.batch import UserBatch
from recsys.data.dataset import EXCLUSION_INPUTS
from recsys.data.rows import TableRows
from recsys.data.sparse import Array, column_counts
from recsys.data.synthetic import Shape
from recsys.experiments.pages import TABLES as EXPERIMENT_TABLES
from recsys.models.scores import SharedScores
from recsys.pipeline.model_store import KeptModel
from recsys.pipeline.stage import Fit, Stage
from recsys.pipeline.stages import STAGES
from recsys.releases.artifacts import Artifact
from recsys.releases.store import live_release
from recsys.releases.tables import ResultTable
from tests.project import Project

GONE = "someone-who-must-go"


@dataclass(frozen=True)
class Raters:
    counts: Array


class MostRatedStage(Stage[Raters]):
    name = "most_rated"
    model_type = Raters
    tables = (ResultTable("most_rated", "user_id", "artist_id", "score"),)
    inputs = EXCLUSION_INPUTS

    def fit(self, data):
        return Fit(Raters(column_counts(data.fitter.data.ratings)))

    def score(self, model, batch):
        yield TableRows("most_rated", SharedScores.of(model.counts).top(batch.exclusions(), 5))


ALL = {**STAGES, "most_rated": MostRatedStage()}
pytestmark = pytest.mark.parametrize("stage", ALL.values(), ids=ALL)


EXPERIMENTS = """
[experiments.split.variants]
refitted = { share = 0.2, set = { "lists.model" = "rp3beta", "cfbis.max_artists" = 10 } }
outside = { share = 0.2, list_name = "old" }
[experiments.mixed]
design = "interleave"
variants.novel = { share = 0.3, set = { "lists.novelty" = 0.5 } }
"""


@pytest.fixture(scope="module", params=["", EXPERIMENTS], ids=["plain", "experiments"])
def fitted(tmp_path_factory, request):
    shape = Shape(users=300, artists=400, listens_per_user=25, friends_per_user=6).lifelike()
    project = Project(tmp_path_factory.mktemp("contract")).fill(**asdict(shape))
    for table in "users", "listens", "ratings", "user_groups", "trust_edges":
        project.warehouse(f"UPDATE {table} SET user_id = ? WHERE user_id = '5'", [GONE])
    project.warehouse("UPDATE trust_edges SET friend_id = ? WHERE friend_id = '5'", [GONE])
    with project.config.path.open("a") as file:
        for kind in "for_you", "because", "new", "trending", "rediscover":
            file.write(f'\n[shelves.{kind}]\nkind = "{kind}"\n')
        file.write(request.param)
    project.insert("outside_lists", [("old", None, 1, "9"), ("old", GONE, 1, "8")])
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(STAGES, "most_rated", ALL["most_rated"])
        project.api().run()
        yield project


def changed(fitted, tmp_path_factory, change):
    project = fitted.copy_to(tmp_path_factory.mktemp("changed"))
    change(project)
    assert project.api().refresh().status == "published"
    return project


def tables_of(stage, project):
    """The tables of experiments are empty unless one runs."""
    idle = () if project.api().config.settings.experiments else EXPERIMENT_TABLES
    return [table for table in stage.tables if table not in idle]


def rows(project, table, where="true", parameters=None):
    return project.published(f"FROM {table.name} WHERE {where} ORDER BY ALL", parameters)


def test_a_users_rows_do_not_depend_on_the_batch(fitted, stage):
    kept = KeptModel(live_release(fitted.config), stage)
    [(_, everyone)] = kept.batches_of(kept.ids.users)

    def by_user(batch: UserBatch):
        found = {}
        for table, lists, columns in stage.score(kept.model, batch):
            values = lists.columns, lists.scores, *(column.codes for column in columns.values())
            for row, *entry in zip(lists.owners(), *values, strict=True):
                found.setdefault(int(batch.users[row]), []).append((table, *entry))
        return found

    whole, some = by_user(everyone), {}
    for chosen in [7], [299, 0, 150], range(20, 80):
        some |= by_user(everyone[np.array(chosen)])
    assert some == {user: whole[user] for user in whole if user in (0, 7, 150, 299, *range(20, 80))}
    assert bool(some) == stage.scores_users


@pytest.fixture(scope="module")
def rescored(fitted, tmp_path_factory):
    """A group with no rules changes each member's checksum, and nothing that a model reads."""
    sql = "INSERT INTO user_groups SELECT user_id, 'idle' FROM users"
    return changed(fitted, tmp_path_factory, lambda project: project.warehouse(sql))


def test_a_refresh_of_unchanged_users_equals_the_run(fitted, rescored, stage):
    notes = dict(rescored.warehouse("SELECT stage, note FROM run_stages WHERE run_id = 2"))
    assert notes.get(stage.name) == ("300 of 300 users" if stage.scores_users else None)
    for table in tables_of(stage, fitted):
        assert rows(rescored, table) == rows(fitted, table) != []


def lists_of(stage, project):
    return [table for table in tables_of(stage, project) if table.member_kind != "text"]


def commonest(project, table):
    sql = f"SELECT {table.member} FROM {table.name} GROUP BY 1 ORDER BY count(*) DESC, 1"
    return project.published(sql)[0][0]


@pytest.fixture(scope="module")
def blocked(fitted, tmp_path_factory):
    """Whatever is in most lists of each table is blocked, or has opted out."""

    def block(project):
        for table in (table for stage in ALL.values() for table in lists_of(stage, fitted)):
            rules = "blocked_friends" if table.member_kind == "user" else "blocked_artists"
            project.insert(rules, [(commonest(fitted, table),)])

    return changed(fitted, tmp_path_factory, block)


def test_blocks_hold_and_a_refresh_fills_the_lists_again(fitted, blocked, stage):
    for table in lists_of(stage, fitted):
        assert rows(blocked, table, f"{table.member} = ?", [commonest(fitted, table)]) == []
        if table.name in ("recommendations", "most_rated"):
            assert len(rows(blocked, table)) == len(rows(fitted, table))


@pytest.fixture(scope="module")
def erased(fitted, tmp_path_factory):
    def erase(project):
        project.api().forget(GONE)
        project.warehouse("INSERT INTO user_groups SELECT user_id, 'idle' FROM users")

    return changed(fitted, tmp_path_factory, erase)


def test_erasure_holds_in_the_model_and_in_the_next_refresh(fitted, erased, stage):
    before, after = (KeptModel(live_release(p.config), stage) for p in (fitted, erased))
    position = before.ids.users.to_pylist().index(GONE)
    assert after.ids.users[position].as_py() is None
    for name in after.release.manifest.models[stage.name]:
        path = after.release.artifact_path(name)
        assert GONE.encode() not in path.read_bytes()
        for key, array in Artifact.load(path).arrays.items():
            for axis in (axis for axis, size in enumerate(array.shape) if size == 300):
                theirs = array[[position]] if axis == 0 else array[:, [position]]
                assert key == ".users" or not abs(theirs.astype(float)).sum(), key
    for table in stage.tables:
        for column in table.columns_of("user"):
            assert rows(erased, table, f"{column} = ? OR {column} IS NULL", [GONE]) == []

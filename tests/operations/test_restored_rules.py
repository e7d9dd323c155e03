"""Every rule and erasure in force before a restore is in force after it."""

import shutil

import pytest

from recsys import Recommender, RecsysError
from recsys.errors import HeldError, SinkError
from recsys.warehouse.aliases import artists_by_alias, check_aliases
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.erasure_record import record_paths
from tests.operations.traces import SECRET, files_with_the_secret
from tests.project import Project


def test_blocks_keep_the_members_tags_and_aliases_that_they_rest_on(service):
    folder, api = service.folder / "backup", service.api()
    tagged, reweighted, merged, other = service.lists()["1"][:4]
    service.insert("artist_tags", [(reweighted, "explicit", 0.0)])
    api.backup(folder)
    service.warehouse("UPDATE artist_tags SET weight = 1 WHERE tag = 'explicit'")
    service.insert("artist_tags", [(tagged, " Explicit"), (other, "mistake")])
    service.insert("user_groups", [("1", "children"), ("2", "mistake")])
    service.insert("artists", [("duplicate", "Duplicate")])
    api.block(group="children", tag="explicit")
    api.block(artist="duplicate", user="1")
    api.merge("duplicate", merged)
    api.block(user="2", all_friends=True)

    def check():
        assert not {tagged, reweighted, merged} & set(service.lists()["1"])
        assert not service.published("FROM friend_suggestions WHERE '2' IN (user_id, friend_id)")

    api.restore(folder)
    check()
    assert other in service.lists()["1"]
    assert service.warehouse("FROM user_groups") == [("1", "children")]
    assert not service.warehouse("FROM artist_tags WHERE tag = 'mistake'")
    api.run()
    check()


def test_the_living_aliases_win_over_those_of_the_backup(project):
    def set_aliases(pairs):
        project.warehouse("DELETE FROM artist_aliases")
        project.insert("artist_aliases", [tuple(pair) for pair in pairs.split()])

    set_aliases("ab cd ef ge hi st")
    project.api().backup(project.folder / "backup")
    # Turned round, moved, closing a longer cycle, unchanged; and a cycle and a fork of their own.
    set_aliases("ba cx fg st mn nm pq pr")
    project.api().restore(project.folder / "backup")
    with open_warehouse(project.config) as db:
        check_aliases(db)
        assert artists_by_alias(db) == dict(map(tuple, ["ba", "cx", "fg", "hi", "st", "pq"]))


def test_a_debut_that_is_still_to_come_is_kept(project):
    project.insert("artist_aliases", [("old-id", "delayed")])
    project.insert("artist_debuts", [(a, "2001-01-01") for a in ("delayed", "old-id", "out")])
    project.api().backup(project.folder / "backup")
    project.warehouse("DELETE FROM artist_debuts")
    later = [("delayed", "2999-01-01"), ("new", "2999-01-01"), ("out", "2002-01-01")]
    project.insert("artist_debuts", later)
    project.api().restore(project.folder / "backup")
    debuts = project.warehouse("SELECT artist_id, year(debuted_at) FROM artist_debuts ORDER BY 1")
    assert debuts == [("delayed", 2999), ("new", 2999), ("out", 2001)]


def test_only_the_placeholders_that_are_unblocked_now_stay_so(project):
    project.insert("unblocked_placeholders", [("blocked again",)])
    project.api().backup(project.folder / "backup")
    project.warehouse("UPDATE unblocked_placeholders SET artist_id = 'unblocked since'")
    project.api().restore(project.folder / "backup")
    assert project.warehouse("FROM unblocked_placeholders") == [("unblocked since",)]


@pytest.fixture(scope="module")
def template(published_once, tmp_path_factory):
    project = published_once.copy_to(tmp_path_factory.mktemp("secret"))
    project.insert("listens", [(SECRET, "1", 3)])
    project.api().run()
    return project


@pytest.fixture
def erased(template, tmp_path):
    """The user is in the backup, and has been erased since."""
    project = template.copy_to(tmp_path)
    project.api().backup(tmp_path / "backup")
    project.api().forget(SECRET)
    return project


LOSSES = {
    "the warehouse": lambda config: config.warehouse.unlink(),
    "its contents": lambda config: config.warehouse.write_text("ruined"),
    "the data folder": lambda config: shutil.rmtree(config.data_dir),
    "the warehouse and one record": lambda config: (
        config.warehouse.unlink(),
        record_paths(config)[1].write_text("{"),
    ),
}


@pytest.mark.parametrize(
    ("lost", "init"), [*((lost, False) for lost in LOSSES), ("the data folder", True)]
)
def test_erasures_survive_the_loss_of(erased, lost, init):
    LOSSES[lost](erased.config)
    if init:
        Project(erased.folder).api().forget("2")
    assert erased.api().restore(erased.folder / "backup") == 2
    assert not files_with_the_secret(erased)
    assert len(erased.lists()) == 60 - init


def test_erasures_reach_a_restore_into_a_new_folder(erased, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    shutil.rmtree(erased.config.data_dir)
    erased.cli("--config", elsewhere / "config.toml", "restore", erased.folder / "backup")
    assert not files_with_the_secret(Project(elsewhere))


def test_erasures_reach_a_warehouse_that_is_loaded_anew(erased):
    shutil.rmtree(erased.config.data_dir)
    project = Project(erased.folder).fill()
    project.insert("listens", [(SECRET, "1", 3)])
    project.api().run()
    assert not files_with_the_secret(project)


@pytest.mark.parametrize("init", [False, True])
def test_without_a_record_nothing_is_published_until_the_admin_confirms(erased, init):
    shutil.rmtree(erased.config.data_dir)
    record_paths(erased.config)[1].unlink()
    if init:
        Project(erased.folder).api().backup(erased.folder / "empty")  # leaves a record of its own
    assert "restore --accept" in erased.cli("restore", "backup", expect=3).stderr
    api = erased.api()
    with pytest.raises(HeldError, match="accept=True"):
        api.restore(erased.folder / "backup")
    with pytest.raises(RecsysError, match=r"no data|no warehouse"):
        api.run()
    assert not erased.config.published.exists()

    Recommender.init(erased.config.path).forget(SECRET)
    assert "Release 2 is live" in erased.cli("restore", "backup", "--accept").stdout
    assert not files_with_the_secret(erased)


def test_another_data_folder_does_not_share_the_erasures(erased):
    other = Recommender.init(erased.config.path, {"storage.data_dir": "other"})
    other.publish()
    with open_warehouse(other.config) as db:
        assert not db.execute("FROM forgotten_users").fetchall()


def test_forget_fails_if_it_leaves_an_outdated_record(erased):
    outside = record_paths(erased.config)[1]
    outside.unlink()
    outside.mkdir()
    with pytest.raises(SinkError, match="record of erasures is not saved"):
        erased.api().forget("2")
    assert "2" not in erased.lists()

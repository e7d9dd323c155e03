"""Bad inputs are held, and ordinary change is not."""

import shutil

import pytest

from recsys.errors import HeldError
from recsys.warehouse import samples
from tests.project import Project

PERMUTED_USERS = "UPDATE listens SET user_id = user_id::INT % 60 + 1"
PERMUTED_ARTISTS = "UPDATE listens SET artist_id = artist_id::INT * 7 % 150 + 1"


def run(project, **options):
    """The gate judges the inputs whatever is computed, so this computes the cheapest stage."""
    return project.api().run(only="friends", **options).status


@pytest.fixture(scope="module")
def friends_only(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("friends")).fill()
    run(project)
    return project


@pytest.fixture
def service(friends_only, tmp_path):
    """With no other tables to carry over, each run is quicker."""
    return friends_only.copy_to(tmp_path)


@pytest.mark.parametrize(
    ("change", "seen"),
    [
        (PERMUTED_USERS, "of the pairs in listens .* are gone .* renumbered"),
        (PERMUTED_ARTISTS, "of the pairs in listens .* are gone"),
        ("INSERT INTO listens FROM listens", "100% of the rows of listens .* second time .*remove"),
    ],
)
@pytest.mark.parametrize("sample_rows", [10_000, 200])
def test_bad_listens_are_held(service, monkeypatch, change, seen, sample_rows):
    monkeypatch.setattr(samples, "SAMPLE_ROWS", sample_rows)
    run(service, force=True)
    service.warehouse(change)
    with pytest.raises(HeldError, match=seen):
        run(service)


def test_a_rollback_holds_until_its_cause_is_mended(service):
    service.warehouse(f"CREATE TABLE good AS FROM listens; {PERMUTED_USERS} WHERE rowid % 5 = 0")
    assert run(service) == "published"
    service.api().rollback()
    service.insert("listens", [("1", "new", 1)])
    with pytest.raises(HeldError, match="release 2, which was rolled back"):
        run(service)
    service.warehouse("DELETE FROM listens WHERE artist_id <> 'new'; INSERT INTO listens FROM good")
    assert run(service) == "published"


def test_a_slow_loss_is_held_until_it_is_accepted(service):
    lose = "DELETE FROM listens WHERE hash(user_id, artist_id, {}) % 4 = 0"
    service.warehouse(lose.format(1))
    assert run(service) == "published"
    service.warehouse(lose.format(2))
    with pytest.raises(HeldError, match="listens shrank"):
        run(service)
    run(service, accept=True)
    assert run(service, force=True) == "published"


@pytest.mark.parametrize("lost", [["releases"], ["published.duckdb"], ["releases", "state"]])
def test_the_gate_does_not_depend_on_the_release_files(service, lost):
    for path in (service.config.data_dir / name for name in lost):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    service.warehouse("DELETE FROM listens WHERE rowid % 10 > 0")
    with pytest.raises(HeldError, match="listens shrank"):
        run(service)


def test_lost_tags_are_held(service):
    service.warehouse("INSERT INTO artist_tags SELECT artist_id, 'rock', 1 FROM artists")
    run(service)
    service.warehouse("TRUNCATE artist_tags")
    with pytest.raises(HeldError, match="artist_tags shrank"):
        run(service)


def test_thirty_ordinary_days_are_never_held(service):
    for day in range(30):
        service.warehouse(f"""
            DELETE FROM listens WHERE hash(user_id, artist_id, {day}) % 20 = 0;
            UPDATE listens SET play_count = play_count + 1 WHERE hash(rowid, {day}) % 3 = 0;
            INSERT INTO listens SELECT hash(i, {day}) % {60 + day}, hash({day}, i) % 150, 1, NULL
            FROM range(70) r(i);
        """)
        assert run(service) == "published"


@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO plays SELECT user_id, artist_id, NULL FROM listens; TRUNCATE listens",
        "INSERT INTO artist_aliases SELECT artist_id, 'x' || artist_id FROM artists; "
        "UPDATE listens SET artist_id = 'x' || artist_id",
    ],
)
def test_the_same_history_in_another_form_is_not_held(service, change):
    service.warehouse(change)
    assert [run(service, force=True) for _ in range(2)] == ["published"] * 2


def test_changed_times_are_changed_input(service):
    service.warehouse("UPDATE listens SET last_played_at = '2001-01-01' WHERE rowid = 0")
    assert service.api().status().inputs_changed


def test_a_run_says_when_accuracy_cannot_be_judged(project):
    record = project.fill(users=20).api().run(only="recommendations")
    [gate] = [stage for stage in record.stages if stage.stage == "gate"]
    assert "too few users to judge accuracy" in gate.note

"""Fetching a pattern of files."""

import os
import time

import pytest

from recsys.errors import RecsysError
from recsys.sources import files, pulling
from tests.connections.test_query_sources import configure

HEADER = "user_id,artist_id,play_count\n"


class Inbox:
    def __init__(self, project):
        self.project, self.folder = project, project.folder / "inbox"
        self.folder.mkdir()
        self.use("add")

    def use(self, mode, **more):
        configure(self.project, inbox={"table": "listens", "files": "inbox/*", "mode": mode} | more)

    def write(self, name, text, mode="w"):
        with (self.folder / name).open(mode) as file:
            file.write(text)
        return self.folder / name

    def fetch(self):
        """Each user's plays afterwards."""
        self.summary = self.project.api().fetch()["inbox"]
        return dict(
            self.project.warehouse("SELECT user_id, sum(play_count) FROM listens GROUP BY 1")
        )


@pytest.fixture
def inbox(empty, monkeypatch):
    monkeypatch.setattr(files, "QUIET_SECONDS", 0.01)
    return Inbox(empty)


@pytest.mark.parametrize("mode", ["add", "upsert", "replace"])
def test_a_loaded_file_is_passed_over_under_any_name(inbox, mode):
    inbox.use(mode)
    assert inbox.fetch() == {}
    first = inbox.write("1.csv", HEADER + "a,x,1\n")
    inbox.write("_SUCCESS", "")
    assert inbox.fetch() == {"a": 1}
    for change in first.exists, first.touch, lambda: first.rename(first.with_name("one.csv")):
        change()
        assert (inbox.fetch(), inbox.summary.read) == ({"a": 1}, 0)
    inbox.write("2.csv", HEADER + "b,x,2\n")
    assert inbox.fetch() == {"a": 1, "b": 2}


def test_only_the_appended_counts_are_added(inbox):
    log = inbox.write("log.csv", HEADER)
    assert inbox.fetch() == {}
    for count in 1, 2:
        inbox.write("log.csv", "a,x,1\n", "a")
        assert inbox.fetch() == {"a": count}
    inbox.write("log.csv", "a,x,1\n", "a")
    log.rename(log.with_name("rotated.csv"))
    inbox.write("log.csv", HEADER + "b,x,5\n")
    assert inbox.fetch() == {"a": 3, "b": 5}


def test_rewritten_counts_are_not_added_on_a_guess(inbox):
    inbox.write("1.csv", HEADER + "a,x,1\nb,x,1\n")
    inbox.fetch()
    path = inbox.write("1.csv", HEADER + "a,x,1\nb,x,2\n")
    with pytest.raises(RecsysError, match=r"1\.csv was rewritten"):
        inbox.fetch()
    path.rename(path.with_name("2.csv"))
    assert inbox.fetch() == {"a": 2, "b": 3}


@pytest.mark.parametrize("mode", ["upsert", "replace"])
def test_rewritten_totals_are_loaded_again(inbox, mode):
    inbox.use(mode)
    for count in 1, 2, 1:
        os.utime(inbox.write("totals.csv", f"{HEADER}a,x,{count}\n"), (1000, 1000))
        assert inbox.fetch() == {"a": count}


@pytest.mark.parametrize("mode", ["add", "replace"])
def test_a_file_that_is_being_written_waits(inbox, mode):
    inbox.use(mode)
    inbox.write("0.csv.part", HEADER + "z,x,1\n")
    inbox.write(".0.csv", HEADER + "z,x,1\n")
    with (inbox.folder / "1.csv").open("w") as still_open:
        print(HEADER + "a,x,1", file=still_open, flush=True)
        assert inbox.fetch() == {}
        still_open.write("b,x,1")
    assert inbox.fetch() == {}
    path = inbox.write("1.csv", "2", "a")
    os.utime(path, (time.time() - 100,) * 2)
    assert inbox.fetch() == {"a": 1, "b": 12}


def test_a_file_that_grows_while_we_wait_or_read_is_not_loaded(inbox, monkeypatch):
    inbox.write("1.csv", HEADER + "a,x,1\n")
    stage_files = pulling.stage_files

    def grow(*arguments, **options):
        inbox.write("1.csv", "a,x,1\n", "a")
        return len(arguments) > 1 and stage_files(*arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(files.time, "sleep", grow)
        assert inbox.fetch() == {}
    with monkeypatch.context() as patch:
        patch.setattr(pulling, "stage_files", grow)
        with pytest.raises(RecsysError, match="changed while it was read"):
            inbox.fetch()
    assert inbox.fetch() == {"a": 3}


def test_options_reach_the_importer(inbox):
    inbox.write("1.csv", "who,artist_id,play_count\na,x,1\n")
    inbox.use("add", options={"colums": {}})
    with pytest.raises(RecsysError, match="no option colums"):
        inbox.fetch()
    inbox.use("add", options={"columns": {"user_id": "who"}})
    assert inbox.fetch() == {"a": 1}


def test_a_missing_folder_is_an_unreachable_source(inbox):
    inbox.folder.rmdir()
    with pytest.raises(RecsysError, match="source inbox: there is no folder"):
        inbox.fetch()


def test_replace_removes_only_the_rows_of_the_files(inbox):
    inbox.use("replace")
    inbox.project.insert("listens", [("by-hand", "x", 9)])
    inbox.write("1.csv", HEADER + "a,x,1\n")
    second = inbox.write("2.csv", HEADER + "b,x,2\n")
    assert inbox.fetch() == {"a": 1, "b": 2, "by-hand": 9}
    second.unlink()
    assert (inbox.fetch(), inbox.summary.removed) == ({"a": 1, "by-hand": 9}, 1)
    inbox.write("1.csv", HEADER)
    assert inbox.fetch() == {"by-hand": 9}


def test_a_bad_row_is_set_aside_until_its_file_is_fixed(inbox):
    inbox.use("upsert")
    inbox.write("1.csv", HEADER + "a,x,1\nb,x,many\n")
    assert inbox.fetch() == {"a": 1}
    inbox.write("2.csv", HEADER + "c,x,1\n")
    inbox.fetch()
    assert inbox.project.api().status().bad_source_rows == "inbox: 1 set aside"
    inbox.write("1.csv", HEADER + "a,x,1\nb,x,2\n")
    assert inbox.fetch() == {"a": 1, "b": 2, "c": 1}
    assert inbox.project.api().status().bad_source_rows is None


def test_a_renamed_source_with_another_pattern_adds_no_count_twice(inbox):
    inbox.write("1.csv", HEADER + "a,x,1\n")
    inbox.fetch()
    inbox.write("1.csv", "a,x,1\n", "a")
    configure(inbox.project, drop={"table": "listens", "files": "inbox/*.csv", "mode": "add"})
    inbox.project.api().fetch()
    assert inbox.project.warehouse("SELECT play_count FROM listens") == [(2,)]


def test_all_files_have_one_unit_of_duration_unless_they_name_another(inbox):
    inbox.use("", table="plays")
    lengths = [("duration", 200_000), ("duration", 1000), ("duration", 9), ("seconds_played", 200)]
    for number, (heading, length) in enumerate(lengths):
        text = f"user_id,artist_id,played_at,{heading}\nu{number},x,2025-01-01,{length}\n"
        inbox.write(f"{number}.csv", text)
        inbox.project.api().fetch()
    assert inbox.project.warehouse("SELECT user_id FROM plays ORDER BY 1") == [("u0",), ("u3",)]

"""`recsys import` as a process."""

import os
import signal
import subprocess
import sys
import time

import pytest

from tests.project import COMMAND

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def test_standard_input_and_a_dry_run(importer):
    arguments = "import", "ratings", "-", "--column", "rating=Note"
    text = "user,item,Note\n007,a,3.5\n"
    [row] = importer.json(*arguments, "--dry-run", input=text)
    assert (row["user_id"], row["rating"]) == ("007", 3.5)
    assert "1 added" in importer.cli(*arguments, input=text).stdout


def test_a_bad_cell_cannot_drive_the_terminal(importer):
    done = importer.cli("import", "listens", importer.write("u,a,1\nu,b,\x1b[2J\x9b\n"), expect=1)
    assert "line 2" in done.stderr
    assert not {"\x1b", "\x9b"} & set(done.stderr)


@posix_only
def test_being_stopped_leaves_no_copy_of_the_input(importer):
    scratch = importer.config.scratch
    with subprocess.Popen([*COMMAND, "import", "users", "-"], stdin=subprocess.PIPE) as process:
        while not list(scratch.glob("*/part_*")) and process.poll() is None:
            time.sleep(0.02)
        process.send_signal(signal.SIGTERM)
        assert process.wait(timeout=20) == 1
    assert list(scratch.iterdir()) == []


@posix_only
def test_a_full_disk_is_an_error_and_loses_nothing(importer):
    importer.load("users", "id\nfirst\n")
    rows = "".join(f"{n},{n},1\n" for n in range(30_000))
    path = importer.write("user_id,artist_id,plays\n" + rows)
    # Room for the private copies, but not for the warehouse's log.
    limited = (
        "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000));"
        "from recsys.cli.main import main; main()"
    )
    command = [sys.executable, "-c", limited, "import", "listens", path]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1
    assert "Cannot write the import" in done.stderr
    assert importer.rows("users") == [("first", None)]
    assert importer.rows("listens") == []

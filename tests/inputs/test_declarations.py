"""What follows from the declarations of the inputs that recsys has."""

import subprocess
import sys
from typing import get_args

import pytest

from recsys.data.dataset import Input
from recsys.data.inputs import INPUTS, fingerprints_of
from recsys.releases.artifacts import Artifact
from recsys.releases.store import live_release
from recsys.warehouse.changed_users import user_checksums
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.fingerprints import measure_inputs
from recsys.warehouse.samples import take_sample
from recsys.warehouse.snapshot import pull
from tests.operations.test_upgrades import unpack
from tests.project import Project


def test_what_a_released_version_stored_still_describes_the_same_rows(tmp_path):
    project = Project(unpack("0.2.0", tmp_path))
    live = live_release(project.config)
    with open_warehouse(project.config) as db:
        inputs, checksums = measure_inputs(db), user_checksums(db).to_pydict()
        db.register("new", take_sample(db, inputs.row_counts))
        stored = f"SELECT * EXCLUDE run_id FROM input_samples WHERE run_id = {live.run_id}"
        assert db.sql("FROM new ORDER BY ALL").fetchall() == (
            db.sql(f"{stored} ORDER BY ALL").fetchall()
        )
    assert live.manifest.fingerprints.items() <= inputs.fingerprints.items()
    kept = Artifact.of(live, "checksums")
    assert dict(zip(checksums["user_id"], checksums["checksum"], strict=True)) == dict(
        zip(kept.user_ids.to_pylist(), kept.arrays["checksums"], strict=True)
    )


@pytest.mark.parametrize(
    ("table", "row", "changed", "active"),
    [
        ("listens", ("ann", "a", 1), {"ann"}, {"ann"}),
        ("plays", ("ann", "a"), {"ann"}, {"ann"}),
        ("ratings", ("ann", "a", 4), {"ann"}, {"ann"}),
        ("trust_edges", ("ann", "bob"), {"ann", "bob"}, {"ann", "bob"}),
        ("blocked_artists", ("a", "ann"), {"ann"}, set()),
        ("blocked_friends", ("ann", "bob"), {"ann", "bob"}, set()),
        ("user_groups", ("ann", "children"), {"ann"}, set()),
    ],
)
def test_activity_is_what_the_models_learn_from(project, table, row, changed, active):
    project.insert("users", [("ann", "Ann"), ("bob", None)])
    project.insert(table, [row])
    with open_warehouse(project.config) as db:
        sums = user_checksums(db).to_pylist()
    assert {each["user_id"] for each in sums if each["checksum"]} == changed
    assert {each["user_id"] for each in sums if each["activity"]} == active


def test_every_part_and_table_has_fingerprints_and_arrays(project):
    with open_warehouse(project.config) as db:
        measured, data = measure_inputs(db).fingerprints, pull(db).data
    for name in (*get_args(Input), *INPUTS):
        assert set() < set(fingerprints_of(name)) <= set(measured)
        assert isinstance(data.arrays_of(name), tuple)
    assert fingerprints_of("times") == ["listen_times", "play_times", "ratings", "artist_aliases"]
    assert fingerprints_of("trust") == ["trust_edges"]
    assert data.arrays_of("plays")[0] is data.listens
    with pytest.raises(ValueError, match="'listen' is neither"):
        fingerprints_of("listen")


def test_the_declarations_need_no_large_library():
    code = (
        "import sys, recsys.data.inputs, recsys.warehouse.connection; "
        "assert not {'numpy', 'pandas', 'sqlalchemy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

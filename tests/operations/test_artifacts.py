import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import random_array

from recsys.releases.artifacts import Artifact, positions_of


def test_large_arrays_come_back_exactly_from_a_smaller_file(tmp_path):
    random, ids = np.random.default_rng(0), pa.array(["a"])
    matrix = random_array((900, 1000), density=0.4, dtype=np.float32, rng=random).tocsr()
    arrays = {
        "flags": random.random(2_000_001) < 0.1,
        "columns": np.asfortranarray(random.integers(0, 99, (700, 400))),
        "scores": np.append(random.normal(size=300_000), [np.nan, -np.inf]),
    }
    Artifact(ids, ids, {**arrays, "matrix": matrix}, {}).save(tmp_path / "a.arrow")
    loaded = Artifact.load(tmp_path / "a.arrow").arrays
    for name, array in arrays.items():
        np.testing.assert_array_equal(loaded[name], array, strict=True)
    assert (loaded["matrix"] != matrix).nnz == 0
    plain = sum(array.nbytes for array in (*arrays.values(), matrix.data, matrix.indices))
    assert (tmp_path / "a.arrow").stat().st_size < 0.6 * plain


def test_an_artifact_for_look_ups_compresses_only_what_shrinks_most(tmp_path):
    ids, scores = pa.array(["a"]), np.random.default_rng(0).random(400_000, np.float32)
    arrays = {"scores": scores, "ones": np.ones_like(scores)}
    Artifact(ids, ids, arrays, {}, mapped=True).save(tmp_path / "a.arrow")
    stored = (tmp_path / "a.arrow").read_bytes()
    assert scores.tobytes() in stored
    assert len(stored) < 1.1 * scores.nbytes
    assert Artifact.load(tmp_path / "a.arrow").mapped


def test_arrays_that_share_memory_are_stored_once_and_erased_apart(tmp_path):
    ids, scores = pa.array(["a", "b"]), np.random.default_rng(0).random((2, 200_000), np.float32)
    arrays = {"by user": scores, "other": scores[:]}
    Artifact(ids, ids, arrays, {}, {"by user": (0,)}, 1, mapped=True).save(tmp_path / "a.arrow")
    assert (tmp_path / "a.arrow").stat().st_size < 1.1 * scores.nbytes
    Artifact.load(tmp_path / "a.arrow").without_users(["b"]).save(tmp_path / "b.arrow")
    loaded = Artifact.load(tmp_path / "b.arrow").arrays
    np.testing.assert_array_equal(loaded["other"], scores)
    np.testing.assert_array_equal(loaded["by user"], scores * [[1], [0]])


@pytest.mark.parametrize("others", [3, 100])
def test_positions_among_few_ids_and_among_many(others):
    ids = pa.array(["b", None, "a", *map(str, range(others))])
    assert positions_of(["a", "gone", None, "b", "a"], ids).tolist() == [2, -1, -1, 0, 2]
    assert positions_of([], ids).tolist() == []


def test_erasure_copies_the_other_arrays_without_unpacking_them(tmp_path, monkeypatch):
    ids, large = pa.array(["a", "b"]), np.arange(400_000)
    arrays = {"by user": np.ones(2, bool), "large": large, "again": large[:]}
    Artifact(ids, ids, arrays, {}, {"by user": (0,)}, 1).save(tmp_path / "a.arrow")
    with monkeypatch.context() as patch:
        patch.delattr("recsys.releases.artifacts.unpack")
        Artifact.load(tmp_path / "a.arrow").without_users(["a"]).save(tmp_path / "b.arrow")
    loaded = Artifact.load(tmp_path / "b.arrow").arrays
    assert loaded["by user"].tolist() == [False, True]
    np.testing.assert_array_equal(loaded["again"], large)
    assert np.shares_memory(loaded["again"], loaded["large"])

import numpy as np
import pyarrow as pa
from scipy.sparse import random_array

from recsys.releases.artifacts import Artifact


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

"""A damaged file in Numba's cache costs one compilation."""

import os
import subprocess
import sys

KERNEL = """
from recsys.kernels.compiler import kernel

@kernel
def double(number):
    return 2 * number
"""
CHECK = """
import os, pathlib, runpy

def is_compiled_afresh():
    double = runpy.run_path("doubling.py", run_name="__main__")["double"]
    assert double(21) == 42
    return not double.stats.cache_hits

assert is_compiled_afresh()
for suffix in "nbi", "nbc":
    [path] = pathlib.Path("cache").rglob(f"*.{suffix}")
    for size in 0, 5, path.stat().st_size // 2, path.stat().st_size - 20:
        os.truncate(path, size)
        assert is_compiled_afresh(), (suffix, size)
        assert not is_compiled_afresh(), (suffix, size)
"""


def test_an_empty_or_truncated_file_is_compiled_again_and_replaced(tmp_path):
    (tmp_path / "doubling.py").write_text(KERNEL)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    subprocess.run([sys.executable, "-c", CHECK], cwd=tmp_path, env=environment, check=True)

"""Only a change to what the code does counts as a new version of it."""

import pytest

from recsys.pipeline.code_version import of_meaning

PYTHON = '"""About."""\nK = 3\n"""How many."""\n\ndef top(x):\n    """Best."""\n    return x[:K]\n'
SQL = "-- Everyone.\nSELECT '--' AS dashes, user_id -- who\nFROM users\n"


@pytest.mark.parametrize(
    ("name", "old", "new", "same"),
    [
        ("a.py", "K = 3", "# A new comment.\nK = 3  # and another", True),
        ("a.py", "How many.", "How many,\nand why.", True),
        ("a.py", '    """Best."""\n', "", True),
        ("a.py", "x[:K]", "(\n        x[:K]\n    )", True),
        ("a.py", "K = 3", "K = 4", False),
        ("a.sql", "-- who", "-- which user\n-- it is", True),
        ("a.sql", "FROM users", "FROM listens", False),
    ],
)
def test_comments_and_layout_do_not_count(tmp_path, monkeypatch, name, old, new, same):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    path, text = tmp_path / name, PYTHON if name.endswith(".py") else SQL
    path.write_text(text)
    before = of_meaning([path])
    assert of_meaning([path]) == before  # now from the cache
    path.write_text(text.replace(old, new))
    assert (of_meaning([path]) == before) == same

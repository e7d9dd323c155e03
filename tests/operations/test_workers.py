import pytest

from recsys import RecsysError


def test_a_worker_with_another_library_version_is_refused(service, monkeypatch):
    monkeypatch.setattr("scipy.__version__", "0.0.1")
    with pytest.raises(RecsysError, match="another version of scipy"):
        service.api(compute__engine="dask").run(force=True)
    assert service.live() == 1

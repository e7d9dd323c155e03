"""The steps of publishing, taken one at a time."""

import pytest

from recsys import RecsysError
from recsys.releases import store
from recsys.releases.publisher import Publisher, holding


def test_a_staged_release_is_not_served_until_it_is_committed(service, monkeypatch):
    before = service.results()
    with monkeypatch.context() as patch:
        patch.setattr(Publisher, "publish", Publisher.stage)
        service.api(lists__length=5).run()
    api = service.api()
    api.publish()
    assert store.intact_release(service.config, 2)
    assert (service.live(), service.results()) == (1, before)
    with pytest.raises(RecsysError, match="no whole release 2"):
        api.rollback(2)

    with holding(service.config) as publisher:
        assert publisher.ledger.states() == {1: "live", 2: "staged"}
        publisher.commit(2)
        publisher.update_sinks()
        assert publisher.ledger.states() == {1: "kept", 2: "live"}
    assert len(service.lists()["1"]) == 5
    assert service.edges_agree()

import threading
import time

import pytest

from recsys.config.settings import Settings
from recsys.kernels.engine import Engine
from recsys.models.component import Fitter
from recsys.pipeline.background import BackgroundFit
from tests.ranking.planted import service


def fitter(threads):
    return Fitter(service([0, 1], [1, 0]), Settings(), Engine(threads))


@pytest.mark.parametrize(("threads", "early"), [(1, False), (2, True)])
def test_it_learns_once_and_early_only_with_a_thread_to_spare(threads, early):
    calls, ours = [], fitter(threads)
    with BackgroundFit(lambda *_: calls.append(threading.current_thread()) or "learned") as start:
        start.start_if_worthwhile(ours)
        start.start_if_worthwhile(ours)
        assert start.result(ours) == "learned"
    assert [thread is not threading.current_thread() for thread in calls] == [early]


def test_its_failure_is_raised_in_its_own_stage():
    with BackgroundFit(lambda *_: 1 / 0) as start:
        start.start_if_worthwhile(fitter(2))
        with pytest.raises(ZeroDivisionError):
            start.result(fitter(2))


def test_it_stops_when_an_earlier_stage_fails():
    done, begun = [], threading.Event()

    def learn(fitter):
        for _ in fitter.engine.map(time.sleep, [0.01] * 1000):
            done.append(begun.set())

    with pytest.raises(KeyError), BackgroundFit(learn) as start:  # noqa: PT012
        start.start_if_worthwhile(fitter(2))
        begun.wait()
        raise KeyError
    assert len(done) < 500

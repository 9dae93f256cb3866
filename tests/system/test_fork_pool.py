import gc
import os

import psutil
import pytest

from orch_ci.system.fork_pool import map_in_forks

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2}, raising=False)
    before = psutil.Process().children()
    yield
    assert set(psutil.Process().children()) <= set(before)


def test_results_come_in_order_from_other_processes():
    results = map_in_forks(lambda batch: b"%d %d %d" % (batch[0], batch[-1] + 1, os.getpid()), range(20_001))
    firsts, ends, pids = zip(*(map(int, each.split()) for each in results), strict=True)
    assert (*firsts, 20_001) == (0, *ends)
    assert len(set(pids) - {os.getpid()}) == 3


def test_a_little_work_or_none_stays_here():
    assert list(map_in_forks(lambda batch: b"%d" % os.getpid(), range(10))) == [b"%d" % os.getpid()]
    assert list(map_in_forks(bytes, [])) == []


def test_a_failure_is_raised_in_its_turn_and_no_fork_is_left_waiting():
    results = map_in_forks(lambda batch: bytes(100_000 // (10_000 not in batch)), range(30_000))
    assert [len(next(results)) for _ in range(4)] == [100_000] * 4
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_a_fork_collects_none_of_our_garbage():
    collected_in, threshold = set(), gc.get_threshold()
    gc.callbacks.append(lambda *_: collected_in.add(os.getpid()))
    gc.set_threshold(1)
    try:
        results = list(map_in_forks(lambda _: b"%d" % (os.getpid() in collected_in), range(3000)))
    finally:
        gc.set_threshold(*threshold)
        gc.callbacks.pop()
    assert (results, collected_in, gc.isenabled()) == ([b"0"] * 3, {os.getpid()}, True)

import os

import psutil
import pytest

from orch_ci.system.forks import map_in_forks

pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")


@pytest.fixture(autouse=True)
def three_cores(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {0, 1, 2}, raising=False)
    before = psutil.Process().children()
    yield
    assert psutil.Process().children() == before


def test_results_come_in_order_from_other_processes():
    results = [each.split() for each in map_in_forks(lambda job: b"%d %d" % (job, os.getpid()), range(20))]
    assert [int(job) for job, _ in results] == list(range(20))
    assert len({int(pid) for _, pid in results} - {os.getpid()}) == 3


def test_a_failure_is_raised_in_its_turn_and_no_fork_is_left_waiting():
    results = map_in_forks(lambda job: bytes(100_000 + 1 // (job - 4) * 0), range(20))
    assert [len(next(results)) for _ in range(4)] == [100_000] * 4
    with pytest.raises(ZeroDivisionError):
        next(results)

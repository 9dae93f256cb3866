"""Share pure work out among the machine's cores."""

import gc
import math
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import IO, TypeVar

Item = TypeVar("Item")
Work = Callable[[Sequence[Item]], bytes]
_MAX_FORKS = 8
_MAX_BATCH = 2500
_LENGTH_BYTES = 8


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_forks(work: Work[Item], items: Sequence[Item], least_per_fork: int = 1000) -> Iterator[bytes]:
    """Split the items into batches, and yield the result of ``work`` for each batch in order."""
    width = max(1, min(usable_cores(), _MAX_FORKS, len(items) // least_per_fork)) if hasattr(os, "fork") else 1
    count = width * math.ceil(len(items) / width / _MAX_BATCH)
    jobs = [items[len(items) * at // count : len(items) * (at + 1) // count] for at in range(count)]
    return _in_forks(work, jobs, width) if width > 1 else map(work, jobs)


def _in_forks(work: Work[Item], jobs: Sequence[Sequence[Item]], width: int) -> Iterator[bytes]:
    """Run the jobs in ``width`` forks. A job that fails in a fork is run again here, to raise its error.

    A fork waits until its last result is read, and exits when its pipe closes: memory stays flat, and none outlives us.
    """
    pipes: list[IO[bytes]] = []
    with ExitStack() as reaped, ExitStack() as closed:
        for first in range(width):
            reading, writing = os.pipe()
            pipes.append(closed.enter_context(os.fdopen(reading, "rb")))
            if not (pid := _fork()):
                _serve(work, jobs[first::width], writing, closed)
            os.close(writing)
            reaped.callback(os.waitpid, pid, 0)
        for number, job in enumerate(jobs):
            pipe = pipes[number % width]
            length = int.from_bytes(pipe.read(_LENGTH_BYTES), "big")
            result = pipe.read(length)
            yield result if length and len(result) == length else work(job)


def _fork() -> int:
    """Fork a process that never collects garbage, not even as it starts.

    That would copy every page that it shares with us, and a finaliser might wait for a thread that only we have.
    """
    collects = gc.isenabled()
    gc.disable()
    pid = os.fork()
    if pid and collects:
        gc.enable()
    return pid


def _serve(work: Work[Item], jobs: Sequence[Sequence[Item]], writing: int, inherited: ExitStack) -> None:
    try:
        inherited.close()
        with os.fdopen(writing, "wb") as pipe:
            for result in map(work, jobs):
                pipe.write(len(result).to_bytes(_LENGTH_BYTES, "big") + result)
                pipe.flush()
    finally:
        os._exit(0)  # Even after an error: the cleanup further up the stack belongs to the parent.

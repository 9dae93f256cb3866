"""Share pure work out among the machine's cores."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import IO, TypeVar

Job = TypeVar("Job")
_MOST_FORKS = 8
_LENGTH_BYTES = 8


def map_in_forks(work: Callable[[Job], bytes], jobs: Sequence[Job]) -> Iterator[bytes]:
    """In order. A job that fails in a fork is done again here, so that it fails as it would have without.

    A fork waits until its last result is read, and ends when its pipe does: memory stays flat, and none outlives us.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    width = min(cores, _MOST_FORKS, len(jobs) // 2)
    if width < 2 or not hasattr(os, "fork"):
        yield from map(work, jobs)
        return
    pipes: list[IO[bytes]] = []
    with ExitStack() as reaped, ExitStack() as closed:
        for first in range(width):
            reading, writing = os.pipe()
            pipes.append(closed.enter_context(os.fdopen(reading, "rb")))
            if not (pid := os.fork()):
                _serve(work, jobs[first::width], writing, closed)
            os.close(writing)
            reaped.callback(os.waitpid, pid, 0)
        for number, job in enumerate(jobs):
            pipe = pipes[number % width]
            length = int.from_bytes(pipe.read(_LENGTH_BYTES), "big")
            result = pipe.read(length)
            yield result if length and len(result) == length else work(job)


def _serve(work: Callable[[Job], bytes], jobs: Sequence[Job], writing: int, inherited: ExitStack) -> None:
    try:
        inherited.close()
        with os.fdopen(writing, "wb") as pipe:
            for result in map(work, jobs):
                pipe.write(len(result).to_bytes(_LENGTH_BYTES, "big") + result)
                pipe.flush()
    finally:
        os._exit(0)  # Whatever happened: all that would unwind from here is the parent's.

"""Read objects one at a time, as they turn out to be needed, through one git process."""

import os
import re
import subprocess
import threading
import weakref
from collections.abc import Callable
from typing import NamedTuple

_Process = subprocess.Popen[bytes]
_ENDS_A_NAME = re.compile(r"[\0\r\n]")
# Git gives no id for a link that leads nowhere in the tree, and no size for a name that it does not know.
_HEADER = re.compile(rb"(?:(?P<id>[0-9a-f]+) )?(?P<kind>\w+) (?P<size>\d+)\n")


class GitObject(NamedTuple):
    id: str
    kind: str  # blob, commit, tag or tree
    content: bytes


class ObjectReader:
    """Threads may share one. Git is started for the first object, and ends when the reader is no longer used."""

    def __init__(self, start_cat_file: Callable[[], _Process]) -> None:
        self._start_cat_file = start_cat_file
        self._idle: dict[int, _Process] = {}  # By our process's id, since a fork must not use its parent's.
        self._lock = threading.Lock()
        weakref.finalize(self, _close, self._idle)

    def read(self, name: str) -> GitObject | None:
        if _ENDS_A_NAME.search(name):
            return None
        with self._lock:
            process = self._idle.pop(os.getpid(), None) or self._start_cat_file()
            try:
                found = _ask(process, name)
            except (BrokenPipeError, EOFError):  # Git gives up on a damaged object, or one that it cannot fetch.
                process.communicate()
                return None
            self._idle[os.getpid()] = process  # Only now: after an interruption, half an answer would be left in it.
            return found


def _ask(process: _Process, name: str) -> GitObject | None:
    questions, answers = process.stdin, process.stdout
    assert questions
    assert answers
    questions.write(os.fsencode(f"{name}\n"))
    questions.flush()
    if not (line := answers.readline()):
        raise EOFError
    if not (header := _HEADER.fullmatch(line)):
        return None
    content = answers.read(int(header["size"]))
    if not answers.read(1):  # A newline follows the content.
        raise EOFError
    return GitObject(header["id"].decode(), header["kind"].decode(), content) if header["id"] else None


def _close(idle: dict[int, _Process]) -> None:
    if process := idle.pop(os.getpid(), None):
        process.communicate()

"""orch-ci at a real pseudo-terminal."""

import fcntl
import os
import pty
import re
import select
import struct
import termios
from contextlib import contextmanager


class Screen:
    def __init__(self, terminal, process):
        self.process, self.raw = process, ""
        self._terminal, self._read_to = terminal, 0

    @property
    def text(self):
        return re.sub(r"\x1b\[[0-?]*[a-zA-Z]", "", self.raw)

    def answer(self, question, reply):
        while (at := self.text.find(question, self._read_to)) < 0:
            assert self._read(), f"it never asked {question!r}:\n{self.text}"
        self._read_to = at + len(question)
        os.write(self._terminal, f"{reply}\n".encode())

    def finish(self):
        while self._read():
            pass
        return self.process.wait()

    def _read(self):
        assert select.select([self._terminal], [], [], 60)[0], self.text
        try:
            chunk = os.read(self._terminal, 1 << 16)
        except OSError:  # Linux's way to say that the other end is closed.
            return False
        self.raw += chunk.decode(errors="replace")
        return bool(chunk)


@contextmanager
def at_a_terminal(repo, *args, env=None):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    process = repo.start(*args, env={"TERM": "xterm", **(env or {})}, terminal=theirs)
    os.close(theirs)
    try:
        yield Screen(ours, process)
    finally:
        process.kill()
        process.wait()
        os.close(ours)

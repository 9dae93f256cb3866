"""Start a command in a sandbox, through ``sandbox_launcher``.

Starting Python costs more than many commands do, so each thread keeps its launcher for as long as it lives.
"""

import marshal
import os
import select
import socket
import subprocess
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from orch_ci.system.sandbox import Sandbox
from orch_ci.system.sandbox_launcher import LENGTH_BYTES

_PROGRAM = Path(__file__).with_name("sandbox_launcher.py")
_NEEDED_BY_PYTHON = ("LD_LIBRARY_PATH", "LANG", "LC_ALL", "LC_CTYPE")
_of_thread = threading.local()


class Launcher:
    """One running ``sandbox_launcher``. ``returncode`` is None while a command runs, and 0 before the first."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._channel, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-I", "-S", str(_PROGRAM)],
                cwd="/",
                env=env,
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
        self.pid = self._process.pid
        self.returncode: int | None = 0
        weakref.finalize(self, _close, self._channel, self._process)

    @property
    def is_free(self) -> bool:
        return self.returncode is not None and self._process.poll() is None

    def start(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str], sandbox: Sandbox, streams: Sequence[int]
    ) -> None:
        """Start a command. ``streams`` are the descriptors of its stdin, stdout and stderr."""
        command = {"argv": list(argv), "cwd": str(cwd), "env": dict(env)}
        order = marshal.dumps((command, sandbox.rules()))
        message = len(order).to_bytes(LENGTH_BYTES, "big") + order
        self.returncode = None
        sent = socket.send_fds(self._channel, [message], streams)
        if rest := message[sent:]:
            self._channel.sendall(rest)

    def poll(self) -> int | None:
        return self.wait(0)

    def wait(self, timeout: float) -> int | None:
        """Return the command's exit status, or None if it or anything that it started still runs after this time."""
        replies = select.poll()
        replies.register(self._channel, select.POLLIN)
        if self.returncode is None and replies.poll(timeout * 1000):
            status = b""
            with suppress(ConnectionResetError):
                status = self._channel.recv(1)
            self.returncode = status[0] if status else self._process.wait() or os.EX_SOFTWARE
        return self.returncode


def thread_launcher(env: Mapping[str, str]) -> Launcher:
    """Return this thread's launcher. If it has none that is free, start one with these variables.

    Of our own variables it gets only those that Python needs: part of it runs in the sandbox, and must hold no key.
    """
    launcher: Launcher | None = getattr(_of_thread, "launcher", None)
    if not launcher or not launcher.is_free:
        needed = {name: os.environ[name] for name in _NEEDED_BY_PYTHON if name in os.environ}
        launcher = _of_thread.launcher = Launcher({**needed, **env})
    return launcher


def _close(channel: socket.socket, process: "subprocess.Popen[bytes]") -> None:
    channel.close()
    process.terminate()
    process.wait()

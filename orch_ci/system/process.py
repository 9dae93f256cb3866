"""Run a program under a deadline, with bounded output, and leave none of its processes behind."""

import logging
import os
import selectors
import shlex
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

from msgspec import Struct

from orch_ci.outcomes import StageError
from orch_ci.system.process_table import none_has_variable
from orch_ci.system.sandbox import Sandbox

if TYPE_CHECKING:
    from orch_ci.system.confined_process import Launcher

    _Process = subprocess.Popen[bytes] | Launcher

_log = logging.getLogger(__name__)
KEPT_BYTES = 512 * 1024
# Every child gets this variable, with a path that is its own. Descendants inherit it even when they
# leave the process group, or outlive us, which is how we find them again.
MARKER = "ORCH_OUTPUT"
_POLL_SECONDS = 0.1
_EXIT_SECONDS = 0.0001  # About how long after closing its output a process has ended. Popen would sleep ten times that.
_GRACE_SECONDS = 2.0


class StoppedError(Exception):
    """The run was told to stop. The stage has no result, and runs again when the task is resumed."""


class Deadline(Struct, frozen=True):
    """The limit on a stage: it must end after ``seconds``, or as soon as ``stop`` is set."""

    seconds: float
    started: float
    stop: threading.Event

    @property
    def has_passed(self) -> bool:
        return self.stop.is_set() or time.monotonic() - self.started > self.seconds

    def check(self) -> None:
        if self.stop.is_set():
            raise StoppedError
        if self.has_passed:
            raise StageError("timeout", f"ran past its limit of {self.seconds:g} s; see timeout_minutes")


class Capture:
    """The first and last ``KEPT_BYTES`` of a stream of any length."""

    def __init__(self) -> None:
        self._head = bytearray()
        self._tail = bytearray()
        self.dropped = 0

    def write(self, chunk: bytes) -> None:
        room = KEPT_BYTES - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        excess = max(0, len(self._tail) - KEPT_BYTES)
        del self._tail[:excess]
        self.dropped += excess

    def text(self) -> str:
        gap = f"\n[{self.dropped:,} bytes left out]\n".encode() if self.dropped else b""
        return (self._head + gap + self._tail).decode(errors="replace")


def run_process(
    argv: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    deadline: Deadline,
    log: Capture,
    stdin: IO[bytes] | None = None,
    stdout: Capture | IO[bytes] | None = None,
    sandbox: Sandbox | None = None,
) -> int:
    """Run a program and return its exit status as a shell would. Output goes to ``log`` unless ``stdout`` is set."""
    deadline.check()
    _log.debug("%s", shlex.join(argv))
    with ExitStack() as read_ends:
        sinks: dict[int, Capture] = {}
        with ExitStack() as given:

            def descriptor_for(target: Capture | IO[bytes]) -> int:
                if not isinstance(target, Capture):
                    return target.fileno()
                read_end, write_end = os.pipe()
                read_ends.callback(os.close, read_end)
                given.callback(os.close, write_end)
                sinks[read_end] = target
                return write_end

            source = stdin or given.enter_context(open(os.devnull, "rb", buffering=0))  # noqa: PTH123
            errors = descriptor_for(log)
            streams = source.fileno(), descriptor_for(stdout) if stdout else errors, errors
            process = _start(argv, cwd, env, sandbox, streams)
        try:
            _read_until_exit(process, sinks, deadline)
        except BaseException:
            end_processes(env[MARKER], process.pid)
            raise
        finally:
            _kill_leftovers(process)
    status = process.returncode or 0
    if status < 0:
        status = 128 - status
    _log.debug("%s exited with %d", argv[0], status)
    return status


def launcher_for(marker: str) -> "Launcher":
    """Return this thread's launcher. A command's folder or variables could load code into it, so it gets neither."""
    from orch_ci.system.confined_process import thread_launcher

    return thread_launcher({MARKER: marker})


def _start(
    argv: Sequence[str], cwd: Path, env: Mapping[str, str], sandbox: Sandbox | None, streams: tuple[int, int, int]
) -> "_Process":
    try:
        if sandbox:
            launcher = launcher_for(env[MARKER])
            launcher.start(argv, cwd, env, sandbox, streams)
            return launcher
        stdin, stdout, stderr = streams
        return subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
        )
    except OSError as error:
        raise StageError("validation_error", f"cannot start {argv[0]}: {error.strerror}") from None
    except ValueError as error:  # A null character, which YAML can spell.
        raise StageError("validation_error", f"cannot start {argv[0]}: {error}") from None


def _read_until_exit(process: "_Process", sinks: Mapping[int, Capture], deadline: Deadline) -> None:
    with selectors.PollSelector() as selector:
        for pipe, sink in sinks.items():
            selector.register(pipe, selectors.EVENT_READ, sink)
        while selector.get_map():
            deadline.check()
            ended = process.poll() is not None
            if ended:  # What it left in the background would hold the pipes open.
                _kill_leftovers(process)
            ready = selector.select(_POLL_SECONDS)
            if ended and not ready:
                return
            for key, _ in ready:
                if chunk := os.read(key.fd, 1 << 16):
                    key.data.write(chunk)
                else:
                    selector.unregister(key.fileobj)
    timeout = _EXIT_SECONDS
    while process.poll() is None:
        deadline.check()
        with suppress(subprocess.TimeoutExpired):
            process.wait(timeout)
        timeout = min(2 * timeout, _POLL_SECONDS)


def _kill_leftovers(process: "_Process") -> None:
    """Kill the command's process group. A launcher sees to that itself, and lives on."""
    if isinstance(process, subprocess.Popen):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def end_processes(marker: str, root: int | None = None) -> None:
    """End ``root``, the processes whose marker starts with this path, and all their descendants."""
    if root is None and none_has_variable(MARKER, marker):
        return
    import psutil

    targets = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid == root or process.environ().get(MARKER, "").startswith(marker):
                targets |= {process, *process.children(recursive=True)}
    for process in targets:
        with suppress(psutil.Error):
            process.terminate()
    kill_at = time.monotonic() + _GRACE_SECONDS
    for process in targets:
        with suppress(psutil.Error):
            while process.status() != psutil.STATUS_ZOMBIE and time.monotonic() < kill_at:
                time.sleep(0.01)
            process.kill()


def exit_error(what: str, status: int) -> StageError:
    """Return the error for a failed exit status. 75 is EX_TEMPFAIL, which means that a retry may work."""
    return StageError("transient_error" if status == 75 else "validation_error", f"{what} exited with {status}")

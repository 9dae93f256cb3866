"""Facts about other processes. They are read from /proc where there is one, since psutil is slow to import."""

import os
from collections.abc import Iterator
from contextlib import suppress
from io import FileIO

_HAS_PROC = os.path.isfile("/proc/self/stat")
_STATE, _PARENT, _STARTED = 0, 1, 19  # The fields of /proc/PID/stat after the name.


def ancestors() -> Iterator[list[str]]:
    """Yield the command line of each ancestor process that we may see, nearest first."""
    if not _HAS_PROC:
        import psutil

        with suppress(psutil.Error):
            yield from (parent.cmdline() or [""] for parent in psutil.Process().parents())
        return
    pid = os.getppid()
    while fields := _stat(pid):
        yield os.fsdecode(_read(pid, "cmdline")).split("\0")
        pid = int(fields[_PARENT])


def start_time(pid: int) -> str | None:
    """Return when the process started, or None if it is dead. This tells it from an earlier one with its pid."""
    if _HAS_PROC:
        fields = _stat(pid)
        is_alive = fields and fields[_STATE] != b"Z"
        return f"{int(fields[_STARTED]) / os.sysconf('SC_CLK_TCK'):.1f}" if is_alive else None
    import psutil

    with suppress(psutil.Error, OverflowError):
        process = psutil.Process(pid)
        if process.status() != psutil.STATUS_ZOMBIE:
            return f"{process.create_time():.1f}"
    return None


def none_has_variable(name: str, start: str) -> bool:
    """Return True only if it is certain that no process has this variable with a value that starts so."""
    entry = os.fsencode(f"{name}={start}")
    if not _HAS_PROC:
        return False
    pids = [each.name for each in os.scandir("/proc") if each.name.isdigit()]
    return not any(entry in _read(pid, "environ") for pid in pids)


def _stat(pid: int) -> list[bytes]:
    return _read(pid, "stat").rpartition(b")")[2].split()


def _read(pid: int | str, name: str) -> bytes:
    with suppress(OSError), FileIO(f"/proc/{pid}/{name}") as file:
        return file.read()
    return b""

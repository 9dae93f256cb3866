"""The processes that started this one."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def ancestors() -> Iterator[list[str]]:
    """Their command lines, nearest first, as far as we may see them."""
    return _from_proc() if os.path.isfile("/proc/self/stat") else _from_psutil()


def _from_proc() -> Iterator[list[str]]:
    """Importing psutil would be a tenth of the commit hook's time."""
    pid = os.getppid()
    with suppress(OSError):
        while pid:
            yield os.fsdecode(Path(f"/proc/{pid}/cmdline").read_bytes()).split("\0")
            pid = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])


def _from_psutil() -> Iterator[list[str]]:
    import psutil

    with suppress(psutil.Error):
        yield from (parent.cmdline() or [""] for parent in psutil.Process().parents())

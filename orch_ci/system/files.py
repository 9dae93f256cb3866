"""Atomic file writes, folder locks, and where scratch folders go."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from orch_ci.system.posix import require_posix

SCRATCH_PREFIX = "orch-ci-"


def scratch_root() -> Path:
    """Return the folder for private copies and trusted rules.

    By default it is not /tmp: a sandbox hides these, and cannot do so in a folder where new files are to be made.
    """
    import tempfile

    if not os.environ.get("TMPDIR") and os.access("/var/tmp", os.W_OK):
        return Path("/var/tmp").resolve()
    return Path(tempfile.gettempdir()).resolve()


def write_whole(file: Path, content: bytes) -> None:
    draft = file.with_name(f".{file.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(file)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path, on_wait: Callable[[], None] = lambda: None, *, shared: bool = False) -> Iterator[None]:
    """Hold a lock on the folder itself, so that no lock file can be committed or outlive a killed holder."""
    require_posix()
    import fcntl

    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)  # Opening a FIFO would wait for ever.
    try:
        try:
            fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(descriptor, kind)
        yield
    finally:
        os.close(descriptor)

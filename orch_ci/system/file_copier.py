"""Copy plain files with the fewest system calls. ``cp -p`` and ``shutil.copy2`` take half as long again, or more.

It also runs as ``python -I -S file_copier.py``, so it has only the standard library. Its stdin then holds the batches,
and its exit status is the ``errno`` of what went wrong.
"""

import marshal
import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import ExitStack, suppress

Batch = tuple[str, str, list[str]]  # Two folders, and the names of the files to copy from the first to the second.
SMALL = 1 << 20  # In bytes. Such a file is read whole.


def copy_batches(batches: Iterable[Batch]) -> None:
    """Make new files with the originals' content, mode and times."""
    for source, target, names in batches:
        # The user may be at work in the source.
        with suppress(FileNotFoundError, PermissionError), ExitStack() as opened:
            from_folder = os.open(source, os.O_RDONLY)
            opened.callback(os.close, from_folder)
            to_folder = os.open(target, os.O_RDONLY)
            opened.callback(os.close, to_folder)
            for name in names:
                if not _copy_if_small(name, from_folder, to_folder):
                    shutil.copy2(f"{source}/{name}", f"{target}/{name}")


def _copy_if_small(name: str, from_folder: int, to_folder: int) -> bool:
    """Return False if the file is left to be copied in pieces."""
    try:
        reading = os.open(name, os.O_RDONLY, dir_fd=from_folder)
    except (FileNotFoundError, PermissionError):
        return True
    try:
        found = os.fstat(reading)
        if found.st_size > SMALL:
            return False
        content = os.read(reading, found.st_size)
    finally:
        os.close(reading)
    writing = os.open(name, os.O_WRONLY | os.O_CREAT | os.O_EXCL, found.st_mode, dir_fd=to_folder)
    try:
        while content:
            content = content[os.write(writing, content) :]
        os.utime(writing, ns=(found.st_atime_ns, found.st_mtime_ns))
    finally:
        os.close(writing)
    return True


if __name__ == "__main__":
    try:
        copy_batches(marshal.loads(sys.stdin.buffer.read()))
    except OSError as error:
        sys.exit(error.errno or 1)

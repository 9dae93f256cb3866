"""Find what has changed in a tree of files, and remove one."""

import os
import re
import secrets
import shutil
import stat
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

# What tools leave behind and can do without. A stale one could change a result.
CACHES = ("__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache")
_UNWATCHED = frozenset({".git", *CACHES})
# What is installed, without the hidden folders that other tools keep there.
_PACKAGE_FOLDER = re.compile(r"/(node_modules|site-packages)/(\.pnpm/|[^.])")
_MOST_REMOVED_AT_ONCE = 250
_LINKS_WITHOUT_SUBFOLDERS = 2  # A folder has its name and its own ".", and a ".." in each subfolder.


def is_in_package(path: str) -> bool:
    """Say whether this relative path is an installed package, or lies in one."""
    return bool(_PACKAGE_FOLDER.search(f"/{path}"))


def file_clock(probe: Path) -> int:
    """Return a time, by the file system's coarse clock, that is after every earlier write and before any later one."""
    probe.touch()
    before = probe.stat().st_ctime_ns
    while probe.stat().st_ctime_ns == before:
        probe.touch()
    return probe.stat().st_ctime_ns


def changed_since(root: Path, moment: int) -> Iterator[str]:
    """Yield the files and folders that were written at or after a ``file_clock`` time. The root is the empty path."""
    if root.lstat().st_ctime_ns >= moment:
        yield ""
    waiting = [""]
    while waiting:
        folder = waiting.pop()
        with suppress(OSError), os.scandir(f"{root}/{folder}") as listing:
            entries, is_package = list(listing), is_in_package(folder)
            if is_package:  # Its files are too many to look at. A new or replaced one changes its folder.
                entries = [entry for entry in entries if entry.is_dir(follow_symlinks=False)]
            for entry in entries:
                if entry.name in _UNWATCHED:
                    continue
                found = entry.stat(follow_symlinks=False)
                if stat.S_ISDIR(found.st_mode) and not (is_package and found.st_nlink == _LINKS_WITHOUT_SUBFOLDERS):
                    waiting.append(f"{folder}{entry.name}/")
                if found.st_ctime_ns >= moment:
                    yield folder + entry.name


def remove_tree(folder: Path) -> None:
    """Remove a folder. A large one is handed to a process in the background, so that no result waits for it."""
    sizes = accumulate(len(folders) + len(files) for _, folders, files in os.walk(folder))
    is_large = any(size > _MOST_REMOVED_AT_ONCE for size in sizes)
    if is_large:
        folder = folder.rename(folder.with_name(f"{folder.name}.{secrets.token_hex(4)}.removed"))
    else:
        shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():  # Or it has read-only folders, as Go's module cache has.
        script = '{ rm -rf "$1" || { find "$1" -type d -exec chmod u+rwx {} \\; ; rm -rf "$1"; }; }'
        command = ["sh", "-c", f"{script} &" if is_large else script, "sh", str(folder)]
        subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            check=False,
        )


def with_parents(paths: Iterable[str]) -> set[str]:
    """Return the paths, and every folder above one of them."""
    found: set[str] = set()
    for path in paths:
        while path and path not in found:
            found.add(path)
            path = path.rpartition("/")[0]
    return found

"""Copy a tree of files to another root, so that its links and launchers refer to their new place."""

import marshal
import os
import re
import shutil
import stat
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from orch_ci.system import file_copier
from orch_ci.system.file_copier import SMALL, Batch, copy_batches
from orch_ci.system.file_trees import is_in_package
from orch_ci.system.fork_pool import usable_cores

# Installers write the project's absolute path into files with such names, and into launchers.
_NAMES = frozenset({"pyvenv.cfg", "direct_url.json", ".modules.yaml"})
_PREFIXES = ("__editable__", "_editable_impl_", ".pnpm-workspace-state")
_SUFFIXES = (".pth", ".egg-link")
_FILES_A_PROCESS = 2000  # Fewer are not worth starting one for.


class Transplant(Struct, frozen=True):
    """Copies files from ``source`` to the same place under ``target``.

    Nothing is hard-linked, since a write to the link would change the original.
    """

    source: Path
    target: Path
    leaves_out: Callable[[str], bool] = lambda _: False  # It has no say on installed packages.

    def copy(self, path: str) -> bool:
        """Copy a file or a folder, and return whether it is there now. Of two files with one path, the newer stays."""
        parent = (self.target / path).parent
        if parent.resolve() != parent or self.leaves_out(path):  # Never write through a link, which may lead anywhere.
            return False
        try:
            parent.mkdir(parents=True, exist_ok=True)
        except (FileExistsError, NotADirectoryError):
            return False
        waiting, batches = [path], list[Batch]()
        while waiting:
            with suppress(FileNotFoundError, PermissionError):  # The user may be at work in the source.
                waiting += self._copy_one(waiting.pop(), batches)
        _copy_on_every_core(batches)
        return True

    def _copy_one(self, path: str, batches: list[Batch]) -> list[str]:
        """Copy a file, or make a folder. Add its plain files to ``batches``, and return what else is in it."""
        source, target = f"{self.source}/{path}", f"{self.target}/{path}"
        found, exists = os.lstat(source), os.path.lexists(target)
        if not stat.S_ISDIR(found.st_mode):
            if not exists or _make_way(target, found):
                self._copy_file(source, target, found)
            return []
        if not exists:
            os.mkdir(target, found.st_mode | 0o700)
        elif not stat.S_ISDIR(os.lstat(target).st_mode):
            return []
        plain, others = [], []
        for entry in self._entries_to_take(path):
            if not exists and entry.is_file(follow_symlinks=False) and not _may_name_root(source, entry.name):
                plain.append(entry.name)
            else:
                others.append(f"{path}/{entry.name}")
        if plain:
            batches.append((source, target, plain))
        return others

    def _entries_to_take(self, folder: str) -> list[os.DirEntry[str]]:
        """Return the folder's entries, less those to leave out. A package is taken whole, whatever it is called."""
        entries = list(os.scandir(f"{self.source}/{folder}"))
        if is_in_package(folder):
            return entries
        paths = {entry: f"{folder}/{entry.name}" for entry in entries}
        return [
            entry
            for entry, path in paths.items()
            if (entry.is_dir() and is_in_package(path)) or not self.leaves_out(path)
        ]

    def _copy_file(self, source: str, target: str, found: os.stat_result) -> None:
        folder, name = os.path.split(source)
        if stat.S_ISLNK(found.st_mode):
            os.symlink(self._link_text(source), target)
        elif not stat.S_ISREG(found.st_mode):
            return
        elif found.st_size < SMALL and _may_name_root(folder, name) and self._rewrite(source, target):
            shutil.copymode(source, target)
        else:
            copy_batches([(folder, os.path.dirname(target), [name])])

    def _link_text(self, link: str) -> str:
        """Return what the link's copy must say to lead to the same file, or to its twin under the new root."""
        text = os.readlink(link)
        leads_to = Path(os.path.normpath(os.path.join(os.path.dirname(link), text)))
        if not leads_to.is_relative_to(self.source):
            return str(leads_to)
        return str(self.target / leads_to.relative_to(self.source)) if os.path.isabs(text) else text

    def _rewrite(self, source: str, target: str) -> bool:
        """Write a text file with the new root in place of the old. Return False if it does not name the old."""
        content = Path(source).read_bytes()
        rewritten = re.sub(re.escape(bytes(self.source)) + rb"(?![\w.-])", lambda _: bytes(self.target), content)
        if rewritten == content or b"\0" in content:
            return False
        Path(target).write_bytes(rewritten)
        return True


def _make_way(target: str, newcomer: os.stat_result) -> bool:
    present = os.lstat(target)
    if stat.S_ISDIR(present.st_mode) or present.st_mtime_ns >= newcomer.st_mtime_ns:
        return False
    os.unlink(target)
    return True


def _may_name_root(folder: str, name: str) -> bool:
    return (
        folder.endswith(("/bin", "/.bin")) or name in _NAMES or name.startswith(_PREFIXES) or name.endswith(_SUFFIXES)
    )


def _copy_on_every_core(batches: list[Batch]) -> None:
    """Share many files out among processes. Threads would spend their time waiting for each other."""
    width = min(usable_cores(), sum(len(names) for _, _, names in batches) // _FILES_A_PROCESS)
    if width < 2:
        copy_batches(batches)
        return
    with ThreadPoolExecutor(width) as threads:
        list(threads.map(_copy_in_a_process, [batches[first::width] for first in range(width)]))


def _copy_in_a_process(batches: list[Batch]) -> None:
    program = [sys.executable, "-I", "-S", file_copier.__file__]
    status = subprocess.run(program, input=marshal.dumps(batches), check=False).returncode
    if status:
        raise OSError(status, os.strerror(status), batches[0][1])

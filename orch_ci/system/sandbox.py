"""What a confined process may read and write."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from orch_ci.values import replace

EVERYTHING = frozenset({Path("/")})
_DENIAL = re.compile(r"permission ?denied|access ?denied|EACCES|os error 13", re.I)
_PATH = re.compile(r"(?<![\w.:/~-])/[^\0\s'\"`\u2018\u2019:,;()\[\]]+")
_ABOUT_WRITING = re.compile(r"writ|creat|mkdir|touch|remov|unlink|rename", re.I)
_MOST_DENIALS, _LONGEST_DENIAL = 10, 2000  # A log may be a megabyte of them.
_SUDO = re.compile(r"^sudo: .*(no new privileges|effective uid is not 0)", re.M)


class Sandbox(Struct, frozen=True):
    """Each path stands for all that is below it, and the deepest one decides. None has a link in it."""

    read: frozenset[Path] = EVERYTHING
    write: frozenset[Path] | None = None  # None if it may write wherever the user may.
    hidden: frozenset[Path] = frozenset()
    sockets: frozenset[Path] | None = None  # Those of other processes that it may connect to. None for all.

    def allowing(self, read: Iterable[Path] = (), write: Iterable[Path] = ()) -> "Sandbox":
        """Return the sandbox with more paths open. What may be written may be read."""
        if self == Sandbox():  # Every path is open already.
            return self
        writable = resolved(write)
        wider = replace(self, read=self.read | resolved(read) | writable)
        if self.write is None:
            return wider
        return replace(wider, write=self.write | writable)

    def can_read(self, path: Path) -> bool:
        return self._reaches(self.read, path)

    def can_write(self, path: Path) -> bool:
        return self.write is None or self._reaches(self.write, path)

    def rules(self) -> dict[str, list[str] | None]:
        """Return the trees to allow, as the launcher takes them."""
        return {
            "readable": self._trees(self.read),
            "writable": ["/"] if self.write is None else self._trees(self.write),
            "sockets": None if self.sockets is None else self._trees(self.sockets),
        }

    def explain(self, log: str) -> str | None:
        """If the log shows a denial that this sandbox probably caused, name the path and the setting that opens it."""
        denials = list(filter(_DENIAL.search, log.splitlines()))
        for line in reversed(denials[-_MOST_DENIALS:]):
            for text in _PATH.findall(line[-_LONGEST_DENIAL:])[:_MOST_DENIALS]:
                if advice := self._advice(Path(os.path.realpath(text.rstrip("."))), line):
                    return advice
        if _SUDO.search(log):
            return "sudo cannot work in the sandbox; run it before orch-ci, or set sandbox: off"
        return None

    def _advice(self, path: Path, line: str) -> str | None:
        if path.is_relative_to("/proc"):
            return None
        if os.path.exists(path) and not _ABOUT_WRITING.search(line):
            if not self.can_read(path):
                return f"the sandbox denied reading {path}; to allow it, add it to sandbox.read"
            if os.access(path, os.X_OK):  # The program that complains, or its folder.
                return None
        if self.can_read(path) and self.can_write(path):
            return None
        return f"the sandbox denied writing {path}; to allow it, add it or its folder to sandbox.write"

    def _reaches(self, allowed: Collection[Path], path: Path) -> bool:
        return any(path.is_relative_to(tree) for tree in self._trees(allowed))

    def _trees(self, allowed: Collection[Path]) -> list[str]:
        hidden = set(map(str, self.hidden))
        above_hidden = {str(parent) for path in self.hidden for parent in path.parents}
        return [tree for path in allowed for tree in _around(str(path), hidden, above_hidden)]


def _around(path: str, hidden: Collection[str], above_hidden: Collection[str]) -> Iterator[str]:
    """Yield the trees that cover the path but for what is hidden in it. The kernel can only allow, and whole trees."""
    if path in hidden:
        return
    if path not in above_hidden:
        yield path
        return
    with suppress(OSError):
        for child in list(os.scandir(path)):
            yield from _around(child.path, hidden, above_hidden)


def resolved(paths: Iterable[Path]) -> frozenset[Path]:
    return frozenset(Path(os.path.realpath(path)) for path in paths)

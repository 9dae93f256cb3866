"""Git LFS: the pointers that commits hold, and the objects that they stand for."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from orch_ci.git.change import revision_input
from orch_ci.git.origin import Origin, OriginError
from orch_ci.git.repository import Repository
from orch_ci.system.files import write_whole

_POINTER = re.compile(rb"version https://\S+\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\s*")
_POINTER_BYTES = 1024  # Every pointer is smaller.
_OBJECTS_IN_A_PUSH = 500  # They are arguments, and a command line is only so long.


class Pointer(Struct, frozen=True):
    oid: str
    size: int

    @classmethod
    def parse(cls, blob: bytes) -> "Pointer | None":
        found = _POINTER.fullmatch(blob) if len(blob) < _POINTER_BYTES else None
        return cls(found[1].decode(), int(found[2])) if found else None

    def __str__(self) -> str:
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{self.oid}\nsize {self.size}\n"


class LfsStore(Struct, frozen=True, dict=True):
    repository: Repository

    def find(self, pointer: Pointer) -> Path | None:
        path = self._path(pointer.oid)
        return path if path.is_file() and path.stat().st_size == pointer.size else None

    def fetch(self, pointer: Pointer) -> Path | None:
        """Return the object's file, after downloading it if need be, or None if it cannot be had."""
        if not self.find(pointer):
            with suppress(OriginError):
                Origin(self.repository).lfs("smudge", stdin=str(pointer))
        return self.find(pointer)

    def add(self, content: bytes) -> None:
        """Store an object under its own hash, so that no sender can replace another."""
        path = self._path(hashlib.sha256(content).hexdigest())
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content)

    def _path(self, oid: str) -> Path:
        return self._folder / oid[:2] / oid[2:4] / oid

    @cached_property
    def _folder(self) -> Path:
        return self.repository.common_dir / (self.repository.ask("config", "lfs.storage") or "lfs") / "objects"


def new_pointers(repository: Repository, tips: Sequence[str], known: Iterable[str]) -> list[Pointer]:
    """Return the pointers in the commits that lead to ``tips`` from those that are ``known``."""
    small = ("--objects", "--no-object-names", f"--filter=blob:limit={_POINTER_BYTES}")
    listed = repository.git("rev-list", *small, "--stdin", stdin=revision_input(tips, known))
    typed = repository.text("cat-file", "--batch-check=%(objecttype) %(objectname)", stdin=listed)
    blobs = [name for kind, name in map(str.split, typed.splitlines()) if kind == "blob"]
    return list(filter(None, map(Pointer.parse, map(repository.blob, blobs))))


def push_objects(repository: Repository, tips: Sequence[str], known: Iterable[str]) -> None:
    """Upload the objects of these commits. Git LFS does that in a hook, and our pushes run none."""
    store, here = LfsStore(repository), []
    for pointer in new_pointers(repository, tips, known):
        if store.find(pointer):
            here.append(pointer.oid)
        elif _uses_lfs(repository, tips) and not store.fetch(pointer):
            raise OriginError(f"the LFS object {pointer.oid[:12]} is not here, and git lfs cannot fetch it")
    for first in range(0, len(here), _OBJECTS_IN_A_PUSH):
        Origin(repository).lfs("push", "--object-id", "origin", *here[first : first + _OBJECTS_IN_A_PUSH])


def _uses_lfs(repository: Repository, commits: Sequence[str]) -> bool:
    """Tell real pointers from files that only look like one, such as a test's fixtures."""
    return repository.ask("grep", "--quiet", "filter=lfs", *commits, "--", ":(top,glob)**/.gitattributes") is not None

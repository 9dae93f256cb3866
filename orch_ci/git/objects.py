"""Read and write trees of small files straight in the object database.

A transition is a commit, so this is the hot path of a run: it starts no process per object.
"""

import hashlib
import os
import time
import zlib
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from git import Git
from git.objects.fun import tree_entries_from_data

from orch_ci.errors import UnavailableError
from orch_ci.git.repository import OWN_IDENTITY, Repository

_Entries = dict[str, tuple[bytes, int]]
_FOLDER, _FILE = 0o040000, 0o100644
_MOST_TREES_KEPT = 100
_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


class Objects:
    def __init__(self, repository: Repository) -> None:
        if len(repository.empty_tree) != 40:
            raise UnavailableError(
                "The git store needs a SHA-1 repository, and this one uses SHA-256. Set state.store to folder."
            )
        self._folder = str(repository.common_dir / "objects")
        # What the last commit wrote is what the next one edits.
        self._written: dict[str, _Entries] = {}
        self._roots: dict[str, str] = {}
        self._last_files: dict[str, bytes | None] = {}
        self._git = Git(repository.root)
        self._git.update_environment(
            GIT_DIR=str(repository.git_dir), GIT_OBJECT_DIRECTORY=str(repository.common_dir / "objects")
        )

    def close(self) -> None:
        self._git.clear_cache()

    def resolve(self, name: str) -> str | None:
        try:
            found: str | bytes = self._git.get_object_header(name)[0]
        except ValueError:
            return None
        return found.decode() if isinstance(found, bytes) else found

    def read(self, name: str, kind: str = "blob") -> bytes | None:
        """The content of ``COMMIT:PATH``, or of an object id, if it is of this kind."""
        if kind == "blob" and name in self._last_files:
            return self._last_files[name]
        if self._is_known_absent(name):
            return None
        try:
            _, found, _, content = self._git.get_object_data(name)
        except ValueError:
            return None
        return content if os.fsdecode(found) == kind else None

    def children(self, tree: str) -> dict[str, str]:
        """The id of each file and folder in the tree. A folder's name ends in a slash."""
        known = self._written.get(self._roots.get(tree.removesuffix(":"), ""))
        entries = (known or self._entries(self.read(tree, "tree") or b"")).items()
        return {name + ("/" if mode == _FOLDER else ""): binary.hex() for name, (binary, mode) in entries}

    def tree_of(self, commit: str) -> str:
        """The id, even when the tree itself has not been fetched."""
        return self._roots.get(commit) or self._require(commit, "commit").split(maxsplit=2)[1].decode()

    def commit(self, base: str | None, files: Mapping[str, bytes | None], message: str, *, orphan: bool = False) -> str:
        """A commit of ours that is ``base`` with these files written or (None) removed."""
        if base not in self._roots or len(self._written) > _MOST_TREES_KEPT:
            self._written.clear()
        tree = self._edit(base and self.tree_of(base), files) or self._store("tree", b"")
        parent = None if orphan else base
        who = f"{OWN_IDENTITY['NAME']} <{OWN_IDENTITY['EMAIL']}> {int(time.time())} +0000"
        header = [f"tree {tree.hex()}", *([f"parent {parent}"] if parent else []), f"author {who}"]
        commit = self._store("commit", "\n".join([*header, f"committer {who}", "", message, ""]).encode()).hex()
        self._roots = {commit: tree.hex()}
        self._last_files = {f"{commit}:{path}": content for path, content in files.items()}
        return commit

    def _edit(self, tree: str | None, files: Mapping[str, bytes | None]) -> bytes | None:
        entries = self._to_edit(tree) if tree else {}
        below: dict[str, dict[str, bytes | None]] = defaultdict(dict)
        for path, content in files.items():
            name, _, rest = path.partition("/")
            if rest:
                below[name][rest] = content
            elif content is None:
                entries.pop(name, None)
            else:
                entries[name] = self._store("blob", content), _FILE
        for name, inner in below.items():
            old = entries.pop(name, None)
            if edited := self._edit(old[0].hex() if old and old[1] == _FOLDER else None, inner):
                entries[name] = edited, _FOLDER
        if not entries:
            return None
        stored = self._store("tree", _tree_content(entries))
        self._written[stored.hex()] = entries
        return stored

    def _is_known_absent(self, name: str) -> bool:
        commit, _, path = name.partition(":")
        folder = self._written.get(self._roots.get(commit, ""))
        for part in filter(None, path.split("/")):
            if folder is None or part not in folder:
                return folder is not None
            folder = self._written.get(folder[part][0].hex())
        return False

    def _to_edit(self, tree: str) -> _Entries:
        return self._written.pop(tree) if tree in self._written else self._entries(self._require(tree, "tree"))

    def _require(self, name: str, kind: str) -> bytes:
        """To take a missing tree for an empty one would drop all that it holds."""
        content = self.read(name, kind)
        if content is None:
            raise UnavailableError(f"Git has lost the {kind} {name[:12]} of the record. Run git fsck to see why.")
        return content

    @staticmethod
    def _entries(tree: bytes) -> _Entries:
        return {name: (binary, mode) for binary, mode, name in tree_entries_from_data(tree)}

    def _store(self, kind: str, content: bytes) -> bytes:
        """As a loose object. A transition writes eight, and gitdb takes twice as long over each."""
        whole = b"%b %d\0%b" % (kind.encode(), len(content), content)
        name = hashlib.sha1(whole, usedforsecurity=False).hexdigest()
        folder = f"{self._folder}/{name[:2]}"
        # One that is there may be the user's, and is never written over. Touching it keeps it from git gc.
        with suppress(OSError):
            os.utime(f"{folder}/{name[2:]}")
            return bytes.fromhex(name)
        draft = f"{folder}/tmp_obj_{os.urandom(8).hex()}"  # By this name, git gc clears away what a crash leaves.
        try:
            file = os.open(draft, _NEW, 0o444)
        except FileNotFoundError:
            Path(folder).mkdir(exist_ok=True)
            file = os.open(draft, _NEW, 0o444)
        try:
            with os.fdopen(file, "wb") as stream:
                stream.write(zlib.compress(whole, zlib.Z_BEST_SPEED))
            os.replace(draft, f"{folder}/{name[2:]}")  # noqa: PTH105 - making Paths would cost as much as the rest.
        except OSError:
            Path(draft).unlink(missing_ok=True)
            raise
        return bytes.fromhex(name)


def _tree_content(entries: _Entries) -> bytes:
    """In git's own order, where a folder's name ends in a slash."""
    rows = sorted(
        (name.encode() + b"/" * (mode == _FOLDER), b"%o %b\0%b" % (mode, name.encode(), binary))
        for name, (binary, mode) in entries.items()
    )
    return b"".join([row for _, row in rows])

"""Read and write trees of small files straight in the object database.

A transition is a commit, so this is the hot path of a run: it starts no process per object.
"""

import hashlib
import os
import re
import shutil
import time
import zlib
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from git import Git

from orch_ci.errors import UnavailableError
from orch_ci.git.repository import OWN_IDENTITY, QUICK_NAMES, Repository

_Tree = dict[bytes, tuple[bytes, bytes]]  # Each mode and id, by name. A folder's name ends in a slash, as git sorts it.
_FOLDER, _FILE = b"40000", b"100644"
_ANY_NAME = "surrogateescape"
_MOST_KEPT = 2000
_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


class _AnyHashGit(Git):
    def _parse_object_header(self, header_line: str) -> tuple[str, str, int]:
        """GitPython's own takes any id but SHA-1's for an error."""
        name, kind, size = os.fsdecode(header_line).split()
        return name, kind, int(size)


class Objects:
    def __init__(self, repository: Repository) -> None:
        self._folder = str(repository.common_dir / "objects")
        self._hash = repository.object_format
        self._row = re.compile(rb"(\d+) ([^\0]+)\0(.{%d})" % hashlib.new(self._hash).digest_size, re.S)
        # By id, so never out of date. What one commit wrote is what the next one reads and edits.
        self._roots: dict[str, str] = {}
        self._trees: dict[str, _Tree] = {}
        self._last_blobs: dict[str, bytes] = {}
        self._git = _AnyHashGit(repository.root)
        self._git.set_persistent_git_options(c=QUICK_NAMES)
        self._git.update_environment(GIT_DIR=str(repository.git_dir), GIT_OBJECT_DIRECTORY=self._folder)

    def close(self) -> None:
        self._git.clear_cache()

    def resolve(self, name: str) -> str | None:
        with suppress(ValueError):
            return self._git.get_object_header(name)[0]
        return None

    def root(self, commit: str) -> str:
        """The id of its tree, even when that has not been fetched."""
        if commit not in self._roots:
            self._roots = {commit: self._require(commit, "commit").split(maxsplit=2)[1].decode()}
        return self._roots[commit]

    def read(self, tree: str, path: str) -> bytes | None:
        folder, _, name = path.encode(errors=_ANY_NAME).rpartition(b"/")
        if not (entry := self._below(tree, folder).get(name)):
            return None
        return self._last_blobs.get(entry[1].hex()) or self._content(entry[1].hex(), "blob")

    def children(self, tree: str, folder: str = "") -> dict[str, str]:
        """The id of each file and folder in it. A folder's name ends in a slash."""
        entries = self._below(tree, folder.encode(errors=_ANY_NAME))
        return {name.decode(errors=_ANY_NAME): binary.hex() for name, (_, binary) in entries.items()}

    def blob_id(self, content: bytes) -> str:
        return hashlib.new(self._hash, _with_header("blob", content), usedforsecurity=False).hexdigest()

    def commit(self, base: str | None, files: Mapping[str, bytes | None], message: str, *, orphan: bool = False) -> str:
        """A commit of ours that is ``base`` with these files written or (None) removed."""
        self._last_blobs.clear()
        edits = {path.encode(errors=_ANY_NAME): content for path, content in files.items()}
        tree = self._edit(base and self.root(base), edits) or self._store("tree", b"")
        who = f"{OWN_IDENTITY['NAME']} <{OWN_IDENTITY['EMAIL']}> {int(time.time())} +0000"
        header = [f"tree {tree.hex()}", *([f"parent {base}"] if base and not orphan else []), f"author {who}"]
        commit = self._store("commit", "\n".join([*header, f"committer {who}", "", message, ""]).encode()).hex()
        self._roots = {commit: tree.hex()}
        return commit

    def _edit(self, tree: str | None, files: Mapping[bytes, bytes | None]) -> bytes | None:
        """The new tree's id, or None if nothing is left in it."""
        entries = dict(self._tree(tree, required=True)) if tree else {}
        below: dict[bytes, dict[bytes, bytes | None]] = defaultdict(dict)
        for path, content in files.items():
            name, _, rest = path.partition(b"/")
            entries.pop(name, None)
            if rest:
                below[name + b"/"][rest] = content
            elif content is not None:
                entries.pop(name + b"/", None)
                entries[name] = _FILE, (blob := self._store("blob", content))
                self._last_blobs[blob.hex()] = content
        for name, inner in below.items():
            old = entries.pop(name, None)
            if edited := self._edit(old[1].hex() if old else None, inner):
                entries[name] = _FOLDER, edited
        if not entries:
            return None
        rows = [b"%b %b\0%b" % (mode, name.rstrip(b"/"), binary) for name, (mode, binary) in sorted(entries.items())]
        stored = self._store("tree", b"".join(rows))
        self._keep(stored.hex(), entries)
        return stored

    def _below(self, tree: str, folder: bytes) -> _Tree:
        entries = self._tree(tree)
        for name in filter(None, folder.split(b"/")):
            entries = self._tree(inner[1].hex()) if (inner := entries.get(name + b"/")) else {}
        return entries

    def _tree(self, tree: str, *, required: bool = False) -> _Tree:
        if tree not in self._trees:
            content = self._require(tree, "tree") if required else self._content(tree, "tree")
            if content is None:
                return {}
            rows = self._row.findall(content)
            self._keep(tree, {name + b"/" * (mode == _FOLDER): (mode, binary) for mode, name, binary in rows})
        return self._trees[tree]

    def _keep(self, tree: str, entries: _Tree) -> None:
        if len(self._trees) > _MOST_KEPT:
            self._trees.clear()
        self._trees[tree] = entries

    def _require(self, name: str, kind: str) -> bytes:
        """To take a missing tree for an empty one would drop all that it holds."""
        content = self._content(name, kind)
        if content is None:
            raise UnavailableError(f"Git has lost the {kind} {name[:12]} of the record. Run git fsck to see why.")
        return content

    def _content(self, name: str, kind: str) -> bytes | None:
        with suppress(ValueError):
            _, found, _, content = self._git.get_object_data(name)
            return content if found == kind else None
        return None

    def _store(self, kind: str, content: bytes) -> bytes:
        """As a loose object. A transition writes eight, and gitdb takes twice as long over each."""
        whole = _with_header(kind, content)
        name = hashlib.new(self._hash, whole, usedforsecurity=False).hexdigest()
        folder = f"{self._folder}/{name[:2]}"
        # One that is there may be the user's, and is never written over. Touching it keeps it from git gc.
        with suppress(OSError):
            os.utime(f"{folder}/{name[2:]}")
            return bytes.fromhex(name)
        draft = f"{folder}/tmp_obj_{os.urandom(8).hex()}"  # By this name, git gc clears away what a crash leaves.
        try:
            file = os.open(draft, _NEW, 0o444)
        except FileNotFoundError:
            with suppress(FileExistsError):
                Path(folder).mkdir()
                shutil.copymode(self._folder, folder)  # A group may share the repository.
            file = os.open(draft, _NEW, 0o444)
        try:
            with os.fdopen(file, "wb") as stream:
                stream.write(zlib.compress(whole, zlib.Z_BEST_SPEED))
            os.replace(draft, f"{folder}/{name[2:]}")  # noqa: PTH105 - making Paths would cost as much as the rest.
        except OSError:
            Path(draft).unlink(missing_ok=True)
            raise
        return bytes.fromhex(name)


def _with_header(kind: str, content: bytes) -> bytes:
    return b"%b %d\0%b" % (kind.encode(), len(content), content)

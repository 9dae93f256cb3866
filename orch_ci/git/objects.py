"""Read and write trees of small files straight in the object database.

A transition is a commit, so this is the hot path of a run: it starts no process per object.
"""

import os
import time
from collections import defaultdict
from collections.abc import Mapping
from io import BytesIO

from git import Git
from git.objects.fun import tree_entries_from_data, tree_to_stream
from gitdb import IStream, LooseObjectDB

from orch_ci.errors import UnavailableError
from orch_ci.git.repository import OWN_IDENTITY, Repository

_FOLDER, _FILE = 0o040000, 0o100644


class Objects:
    def __init__(self, repository: Repository) -> None:
        if len(repository.empty_tree) != 40:
            raise UnavailableError(
                "The git store needs a SHA-1 repository, and this one uses SHA-256. Set state.store to folder."
            )
        self._loose = LooseObjectDB(str(repository.common_dir / "objects"))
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
        try:
            _, found, _, content = self._git.get_object_data(name)
        except ValueError:
            return None
        return content if os.fsdecode(found) == kind else None

    def children(self, tree: str) -> dict[str, str]:
        """The id of each file and folder in the tree. A folder's name ends in a slash."""
        entries = self._entries(self.read(tree, "tree") or b"").items()
        return {name + ("/" if mode == _FOLDER else ""): binary.hex() for name, (binary, mode) in entries}

    def tree_of(self, commit: str) -> str:
        """The id, even when the tree itself has not been fetched."""
        return self._require(commit, "commit").split(maxsplit=2)[1].decode()

    def commit(self, base: str | None, files: Mapping[str, bytes | None], message: str, *, orphan: bool = False) -> str:
        """A commit of ours that is ``base`` with these files written or (None) removed."""
        tree = self._edit(base and self.tree_of(base), files) or self._store("tree", b"")
        parent = None if orphan else base
        who = f"{OWN_IDENTITY['NAME']} <{OWN_IDENTITY['EMAIL']}> {int(time.time())} +0000"
        header = [f"tree {tree.hex()}", *([f"parent {parent}"] if parent else []), f"author {who}"]
        return self._store("commit", "\n".join([*header, f"committer {who}", "", message, ""]).encode()).hex()

    def _edit(self, tree: str | None, files: Mapping[str, bytes | None]) -> bytes | None:
        entries = self._entries(self._require(tree, "tree")) if tree else {}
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
        rows = [(binary, mode, name) for name, (binary, mode) in entries.items()]
        rows.sort(key=lambda row: row[2].encode() + (b"/" if row[1] == _FOLDER else b""))  # Git's own order.
        stream = BytesIO()
        tree_to_stream(rows, stream.write)
        return self._store("tree", stream.getvalue())

    def _require(self, name: str, kind: str) -> bytes:
        """To take a missing tree for an empty one would drop all that it holds."""
        content = self.read(name, kind)
        if content is None:
            raise UnavailableError(f"Git has lost the {kind} {name[:12]} of the record. Run git fsck to see why.")
        return content

    @staticmethod
    def _entries(tree: bytes) -> dict[str, tuple[bytes, int]]:
        return {name: (binary, mode) for binary, mode, name in tree_entries_from_data(tree)}

    def _store(self, kind: str, data: bytes) -> bytes:
        binary: bytes = self._loose.store(IStream(kind, len(data), BytesIO(data))).binsha
        return binary

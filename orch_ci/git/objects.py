"""Git's objects and references, one at a time.

A transition is a commit, so this is the hot path of a run. What it writes is loose, and what is loose is read as a
plain file: neither starts a process. GitPython, which is slow to import, looks up the rest.
"""

import hashlib
import logging
import os
import re
import shutil
import subprocess
import zlib
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Any

from orch_ci.git.repository import Repository

_log = logging.getLogger(__name__)
_MOST_UNCOMPRESSED_BYTES = 64 * 1024
_NEW = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)


class ObjectDatabase:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._folder = str(repository.common_dir / "objects")
        self._cat_files: dict[str, Any] = {}  # The running "git cat-file" processes, by their flag.
        self._new_digest = hashlib.new(repository.object_format, usedforsecurity=False)
        self.id_bytes = self._new_digest.digest_size

    def resolve(self, reference: str) -> str | None:
        """Return the id that a full reference name, such as ``refs/heads/main``, points to."""
        with suppress(OSError, ValueError), FileIO(f"{self._repository.common_dir}/{reference}") as file:
            written = file.read().decode()
            if re.fullmatch(r"[0-9a-f]{40,64}\n", written):
                return written.strip()
        if not self._cat_files and not self._repository.may_have_reference(reference):
            return None
        header = self._ask_git("--batch-check", reference)
        return header[0] if header else None

    def has(self, name: str) -> bool:
        return self._ask_git("--batch-check", name) is not None

    def read(self, name: str, kind: str) -> bytes | None:
        """Return the object's content, or None if there is no object of this id and kind."""
        with suppress(OSError, zlib.error):
            stored = zlib.decompress(Path(self._file(name)).read_bytes())
            content = stored.partition(b"\0")[2]
            if stored == _stored(kind, content):
                return content
        if not (found := self._ask_git("--batch", name)):
            return None
        _, found_kind, size = found
        content = self._cat_files["--batch"].stdout.read(size + 1)[:-1]  # A newline follows the content.
        return content if found_kind == kind else None

    def id_of(self, kind: str, content: bytes) -> str:
        return self._id_of(_stored(kind, content))

    def write(self, kind: str, content: bytes) -> str:
        """Write a loose object and return its id. A transition writes eight, and gitdb takes twice as long."""
        stored = _stored(kind, content)
        name = self._id_of(stored)
        file = self._file(name)
        # One that is there may be the user's, and is never written over. Touching it keeps it from git gc.
        with suppress(OSError):
            os.utime(file)
            return name
        draft, descriptor = self._draft(name)
        try:
            _write_and_close(descriptor, _in_zlib_format(stored))
            os.replace(draft, file)  # noqa: PTH105 - making Paths would cost as much as the rest.
        except OSError:
            Path(draft).unlink(missing_ok=True)
            raise
        return name

    def close(self) -> None:
        for process in self._cat_files.values():
            process.communicate()
        self._cat_files.clear()

    def _id_of(self, stored: bytes) -> str:
        digest = self._new_digest.copy()
        digest.update(stored)
        return digest.hexdigest()

    def _file(self, name: str) -> str:
        return f"{self._folder}/{name[:2]}/{name[2:]}"

    def _draft(self, name: str) -> tuple[str, int]:
        folder = f"{self._folder}/{name[:2]}"
        draft = f"{folder}/tmp_obj_{os.urandom(8).hex()}"  # By this name, git gc clears away what a crash leaves.
        with suppress(FileNotFoundError):
            return draft, os.open(draft, _NEW, 0o444)
        with suppress(FileExistsError):
            Path(folder).mkdir()
            shutil.copymode(self._folder, folder)  # A group may share the repository.
        return draft, os.open(draft, _NEW, 0o444)

    def _ask_git(self, flag: str, name: str) -> tuple[str, str, int] | None:
        """Return an object's id, kind and size, wherever git keeps it: in a pack, an alternate or a reftable.

        GitPython's own ``get_object_header`` and ``get_object_data`` reject SHA-256 ids.
        """
        if "\n" in name:  # Git would take it for two questions.
            return None
        if flag not in self._cat_files:
            from git import Git

            _log.debug("git cat-file %s", flag)
            env = {"GIT_DIR": str(self._repository.git_dir), "GIT_OBJECT_DIRECTORY": self._folder}
            git = Git(self._repository.root)
            self._cat_files[flag] = git.cat_file(flag, env=env, istream=subprocess.PIPE, as_process=True)
        process = self._cat_files[flag]
        process.stdin.write(os.fsencode(f"{name}\n"))
        process.stdin.flush()
        header = re.fullmatch(r"([0-9a-f]+) (\w+) (\d+)\n", os.fsdecode(process.stdout.readline()))
        return (header[1], header[2], int(header[3])) if header else None


def _stored(kind: str, content: bytes) -> bytes:
    """Return the content after its header, which is what git hashes and compresses."""
    return b"%b %d\0%b" % (kind.encode(), len(content), content)


def _write_and_close(descriptor: int, data: bytes) -> None:
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    finally:
        os.close(descriptor)


def _in_zlib_format(data: bytes) -> bytes:
    """Compress only what is large. That takes longer than writing a small object, and git compresses when it packs."""
    if len(data) > _MOST_UNCOMPRESSED_BYTES:
        return zlib.compress(data, zlib.Z_BEST_SPEED)
    wrapper = zlib.compressobj(zlib.Z_NO_COMPRESSION, wbits=9, memLevel=1)  # The smallest tables.
    return wrapper.compress(data) + wrapper.flush()

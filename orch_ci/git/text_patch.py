"""Rewrite a patch of ``git diff --text``, so that each file shows the text that a person would see in it."""

import re
import subprocess
from collections.abc import Iterable, Iterator
from io import BytesIO
from itertools import chain, dropwhile, groupby, islice, takewhile

from orch_ci.git.diff import unquoted
from orch_ci.git.lfs import LfsStore
from orch_ci.git.readable_text import Unreadable, readable
from orch_ci.git.repository import GitError, Repository, start_git
from orch_ci.system.temporary_folders import temporary_folder

COMMIT_LINE = re.compile(rb"[0-9a-f]{40,64}\n")
HUNK_HEADER = re.compile(rb"@@ -(?P<old>\d+)(?:,(?P<old_count>\d+))? \+(?P<new>\d+)(?:,(?P<new_count>\d+))? @@")
PLAIN_DIFF = ("--text", "--no-color", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
_BLOBS = re.compile(rb"\nindex (\w+)\.\.(\w+)")
_NEW_PATH = re.compile(rb"\n(\+\+\+ .*)")
_SIGNS_OF_ENCODING = (b"\0", b"\xff\xfe", b"\xfe\xff", b"oid sha256:")
_SAMPLE_LINES = 500


class TextPatch:
    """Decodes UTF-16, and follows LFS pointers. ``unread`` gathers the new files that have no text to show."""

    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._store = LfsStore(repository)
        self.unread: dict[str, Unreadable] = {}

    def rewrite(self, patch: Iterable[bytes], context: int, *, keep_binary: bool) -> Iterator[bytes]:
        for section in sections(patch):
            start = list(islice(section, _SAMPLE_LINES))
            sample = b"".join(start)
            blobs = _BLOBS.search(sample) if any(sign in sample for sign in _SIGNS_OF_ENCODING) else None
            if not blobs:
                yield from chain(start, section)
                continue
            header = list(takewhile(_is_header, start))
            old, new = (self._text(blob.decode()) for blob in blobs.groups())
            if isinstance(new, str):
                yield from chain(header, _hunks(old if isinstance(old, str) else "", new, context))
                continue
            if named := _NEW_PATH.search(sample):
                self.unread[new_path(named[1])] = new
            yield from chain(start, section) if keep_binary else [*header, f"Not shown: {new.value}\n".encode()]

    def _text(self, blob: str) -> str | Unreadable:
        return readable(self._repository.blob(blob), self._store) if blob.strip("0") else ""


def new_path(line: bytes) -> str:
    """Return the path in a ``+++`` line."""
    return unquoted(line[4:].rstrip(b"\n").decode(errors="replace")).removeprefix("b/")


def new_lines(header: re.Match[bytes]) -> range:
    """Return the lines of the new file that a hunk shows, given a match of ``HUNK_HEADER``."""
    first = int(header["new"])
    return range(first, first + int(header["new_count"] or 1))


def sections(patch: Iterable[bytes]) -> Iterator[Iterator[bytes]]:
    """Split a patch before each file and each commit, without holding any part in memory."""
    number = 0

    def section_of(line: bytes) -> int:
        nonlocal number
        if line[0] not in b"+- " and (line.startswith(b"diff ") or COMMIT_LINE.fullmatch(line)):
            number += 1
        return number

    return (section for _, section in groupby(patch, section_of))


def _is_header(line: bytes) -> bool:
    return not line.startswith(b"@@ ")


def _hunks(old: str, new: str, context: int) -> Iterator[bytes]:
    with temporary_folder() as folder:
        (folder / "old").write_bytes(old.encode())
        (folder / "new").write_bytes(new.encode())
        command = ("diff", "--no-index", *PLAIN_DIFF, f"--unified={context}", "old", "new")
        with start_git(command, folder, {}, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            patch, stderr = process.communicate()
    if process.returncode not in (0, 1):  # 1 says that they differ.
        raise GitError("diff", stderr)
    return dropwhile(_is_header, BytesIO(patch))

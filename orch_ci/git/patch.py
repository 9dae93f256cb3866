"""The text of a change: its patch, and the lines that it adds."""

import codecs
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from orch_ci.git.repository import Repository

# Renames are followed, so that moving a file does not make its lines new.
_PATCH = ("diff-tree", "-r", "-p", "-M", "--no-color", "--no-ext-diff", "--no-textconv")
# With --text, no line in .gitattributes can hide a file from a check.
_ADDED = (*_PATCH, "--text", "--unified=0")
_COMMIT = re.compile(rb"[0-9a-f]{40,64}\n")
_HUNK = re.compile(rb"@@ -\S+ \+(\d+)")
_BLOCK_LINES = 5000


@dataclass(frozen=True)
class Addition:
    """Consecutive added lines."""

    path: str
    line: int
    text: str
    commit: str = ""

    def line_at(self, offset: int) -> tuple[int, str]:
        """The number and the text of the line that holds this offset."""
        start = self.text.rfind("\n", 0, offset) + 1
        return self.line + self.text.count("\n", 0, start), self.text[start : self.text.find("\n", offset)]


def write_patch(repository: Repository, base: str, head: str, file: Path) -> None:
    with file.open("wb") as patch:
        patch.writelines(repository.lines(*_PATCH, base, head, "--"))


def additions(repository: Repository, base: str, head: str) -> Iterator[Addition]:
    return _added(repository.lines(*_ADDED, base, head, "--"))


def commit_additions(repository: Repository, commits: Sequence[str]) -> Iterator[Addition]:
    if commits:
        yield from _added(repository.lines(*_ADDED, "--root", "--stdin", stdin="\n".join([*commits, ""]).encode()))


def _added(patch: Iterable[bytes]) -> Iterator[Addition]:
    commit, path, number, in_hunk = "", "", 0, False
    block: list[bytes] = []
    for line in chain(patch, [b""]):
        added = in_hunk and line.startswith(b"+")
        if block and (not added or len(block) == _BLOCK_LINES):
            yield Addition(path, number, b"".join(block).decode(errors="replace"), commit)
            number, block = number + len(block), []
        if added:
            block.append(line[1:])
        elif hunk := _HUNK.match(line):
            number, in_hunk = int(hunk[1]), True
        elif line.startswith(b"diff "):
            in_hunk = False
        elif line.startswith(b"+++ "):
            path = _unquote(line[4:].rstrip(b"\t\n")).removeprefix("b/")
        elif _COMMIT.fullmatch(line):
            commit = line.decode().strip()


def _unquote(name: bytes) -> str:
    """Git writes a name that holds quotes or control characters as a C string."""
    if name.startswith(b'"'):
        name = codecs.decode(name[1:-1], "unicode_escape").encode("latin-1")
    return name.decode(errors="replace")

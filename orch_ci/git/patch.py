"""The text of a change: its patch, and the lines that it adds."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from msgspec import Struct

from orch_ci.git.readable_text import Unreadable
from orch_ci.git.repository import Repository
from orch_ci.git.text_patch import COMMIT_LINE, HUNK_HEADER, PLAIN_DIFF, TextPatch, new_lines, new_path
from orch_ci.values import replace

# Renames are followed, so that moving a file does not make its lines new.
# With --text, no line in .gitattributes can hide a file from a reviewer or a check.
_PATCH = ("diff-tree", "-r", "-p", "-M", *PLAIN_DIFF)
_STAGED_PATCH = ("diff-index", "--cached", "--ita-invisible-in-index", "-p", "-M", *PLAIN_DIFF)
_ADDED = (*_PATCH, "--unified=0")
_CONTEXT_LINES = 3
_EDITED_MERGE = re.compile(r"^([0-9a-f]+) ([0-9a-f ]+)\n+::", re.M)
_BLOCK_LINES = 5000


class Addition(Struct, frozen=True):
    """Consecutive added lines."""

    path: str
    line: int
    text: str
    commit: str = ""

    def without_nulls(self) -> "Addition":
        """Return a copy without NUL characters, so that the UTF-16 strings in a binary file can be searched."""
        return replace(self, text=self.text.replace("\0", "")) if "\0" in self.text else self

    def line_at(self, offset: int) -> tuple[int, str]:
        """Return the number and the text of the line that holds this offset."""
        start = self.text.rfind("\n", 0, offset) + 1
        return self.line + self.text.count("\n", 0, start), self.text[start : self.text.find("\n", offset)]


def write_patch(
    repository: Repository, base: str, head: str, file: Path, context: int = _CONTEXT_LINES
) -> dict[str, Unreadable]:
    """Write the patch for a person to read, and return the files that it cannot show."""
    text = TextPatch(repository)
    with file.open("wb") as patch:
        lines = repository.lines(*_PATCH, f"--unified={context}", base, head, "--")
        patch.writelines(text.rewrite(lines, context, keep_binary=False))
    return text.unread


def diff_id(repository: Repository, base: str, head: str | None) -> str:
    """Return a digest of the patch, or with no head of the staged one, that a new message or a rebase leaves the same.

    Line numbers and blobs' ids are left out. Unlike in ``git patch-id``, white space counts: it can be the fix.
    """
    digest = hashlib.sha256()
    command, ends = (_PATCH, [base, head]) if head else (_STAGED_PATCH, [base])
    for line in repository.lines(*command, "--text", "--unified=3", *ends, "--"):
        if not line.startswith((b"index ", b"similarity index ")):
            digest.update(b"@@\n" if line.startswith(b"@@ ") else line)
    return digest.hexdigest()[:32]


def additions(repository: Repository, base: str, head: str, text: TextPatch | None = None) -> Iterator[Addition]:
    """Yield what the change adds to each file's text, or to its bytes if it has none."""
    return _added_text(text or TextPatch(repository), repository.lines(*_ADDED, base, head, "--"))


def stored_hunks(repository: Repository, base: str, head: str) -> dict[str, list[range]]:
    """Return the lines that a forge's diff shows of each new file, which it numbers as git stores them."""
    hunks: dict[str, list[range]] = {}
    path, in_hunk = "", False
    for line in repository.lines(*_PATCH, f"--unified={_CONTEXT_LINES}", base, head, "--"):
        if hunk := HUNK_HEADER.match(line):
            in_hunk = True
            hunks.setdefault(path, []).append(new_lines(hunk))
        elif line.startswith(b"diff "):
            in_hunk = False
        elif line.startswith(b"+++ ") and not in_hunk:
            path = new_path(line)
    return hunks


def commit_additions(repository: Repository, commits: Sequence[str]) -> Iterator[Addition]:
    """Yield what each commit adds. For a merge, that is the lines that none of its parents has."""
    if not commits:
        return
    listed = "\n".join([*commits, ""]).encode()
    yield from _added_text(TextPatch(repository), repository.lines(*_ADDED, "--root", "--stdin", stdin=listed))
    if merges := repository.git("rev-list", "--no-walk", "--merges", "--stdin", stdin=listed):
        # Few merges have a file that differs from every parent's, and only those are looked into.
        report = repository.text("diff-tree", "--stdin", "-r", "-c", "--raw", "--format=%H %P", stdin=merges)
        for merge, parents in _EDITED_MERGE.findall(report):
            yield from _merge_additions(repository, merge, parents.split())


def _merge_additions(repository: Repository, merge: str, parents: list[str]) -> Iterator[Addition]:
    """Compare a merge with each parent in turn, since git's combined patch ignores --text."""
    added_to_parents = [
        {(each.path, line) for each in additions(repository, parent, merge) for line in each.text.splitlines()}
        for parent in parents[1:]
    ]
    new = set.intersection(*added_to_parents)
    for each in additions(repository, parents[0], merge):
        if own := [line for line in each.text.splitlines() if (each.path, line) in new]:
            yield Addition(each.path, each.line, "\n".join([*own, ""]), merge)


def _added_text(text: TextPatch, patch: Iterable[bytes]) -> Iterator[Addition]:
    return _added(text.rewrite(patch, 0, keep_binary=True))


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
        elif hunk := HUNK_HEADER.match(line):
            number, in_hunk = int(hunk["new"]), True
        elif line.startswith(b"diff "):
            in_hunk = False
        elif line.startswith(b"+++ "):
            path = new_path(line)
        elif COMMIT_LINE.fullmatch(line):
            commit = line.decode().strip()

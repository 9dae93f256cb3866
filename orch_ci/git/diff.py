"""A unified diff as files and hunks, read from git or from text, in bounded time and memory."""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from msgspec import Struct

from orch_ci.git.repository import Repository

MAX_DIFF_BYTES = 2 * 1024 * 1024  # Also of one file. Git shows a larger one as binary, without loading it.
_PATCH = (
    "-p",
    "-M",
    "-l200",
    "--full-index",
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--ignore-submodules=none",
)
_SETTINGS = ("-c", f"core.bigFileThreshold={MAX_DIFF_BYTES}", "-c", f"core.attributesFile={os.devnull}")
_COMMIT_LINE = re.compile(rb"\n[0-9a-f]{40,64}(?=\n)")
_PLAIN_FILE_START = re.compile(r"\n(?=--- .*\n\+\+\+ .*\n@@ )")
_HUNK_START = re.compile(r"\n@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@ ?(.*)")
_NO_NEWLINE_NOTE = re.compile(r"\n\\.*")
_HEADER = re.compile(r"\n(---|\+\+\+|index|(?:old|new|new file|deleted file) mode|(?:rename|copy) (?:from|to)) (.*)")
_NO_FILE, _NO_MODE = "/dev/null", "000000"


class Hunk(Struct, frozen=True):
    old_start: int
    start: int
    heading: str  # What git prints after the line numbers: usually the function that the hunk is in.
    lines: list[str]  # Each starts with "+", "-" or a space. An empty one is an empty line of context.

    def added(self) -> list[tuple[int, str]]:
        """Return each added line, with its number in the new file."""
        kept = [line for line in self.lines if not line.startswith("-")]
        return [(number, line[1:]) for number, line in enumerate(kept, self.start) if line.startswith("+")]

    def removed(self) -> list[tuple[int, str]]:
        """Return each removed line, with the number of the line that stands in its place in the new file."""
        found, number = [], max(self.start, 1)
        for line in self.lines:
            if line.startswith("-"):
                found.append((number, line[1:]))
            else:
                number += 1
        return found

    @property
    def first_changed_line(self) -> int:
        offset = next((offset for offset, line in enumerate(self.lines) if line.startswith(("+", "-"))), 0)
        return max(self.start + offset, 1)

    @property
    def before(self) -> str:
        return "".join([f"{line[1:]}\n" for line in self.lines if line[:1] != "+"])

    @property
    def after(self) -> str:
        return "".join([f"{line[1:]}\n" for line in self.lines if line[:1] != "-"])


class FileDiff(Struct, frozen=True, dict=True):
    path: str  # For a deleted file, the path that it had.
    old_path: str  # The same, unless the file was moved.
    status: str  # A, M, D or R
    text: str = ""  # The hunks, each line after a newline.
    is_unread: bool = False  # It is binary or too large, so that its hunks are unknown.
    old_mode: str = ""  # The modes and the blobs' ids are empty where the diff does not give them.
    mode: str = ""
    old_blob: str = ""
    blob: str = ""

    @cached_property
    def hunks(self) -> list[Hunk]:
        parts = _HUNK_START.split(_NO_NEWLINE_NOTE.sub("", self.text))[1:]
        return [
            Hunk(int(old), int(new), heading, body.split("\n")[1:])
            for old, new, heading, body in zip(*(parts[start::4] for start in range(4)), strict=True)
        ]

    @property
    def lines_added(self) -> int:
        return self.text.count("\n+")

    @property
    def lines_removed(self) -> int:
        return self.text.count("\n-")


class Diff(Struct, frozen=True):
    files: tuple[FileDiff, ...] = ()
    is_cut: bool = False  # It is longer than MAX_DIFF_BYTES, and these are only its first files.


def read_diff(repository: Repository, base: str, head: str | None) -> Diff:
    """Read the diff from ``base`` to ``head``, or with None, to the index."""
    command = ["diff-tree", base, head] if head else ["diff-index", "--cached", "--ita-invisible-in-index", base]
    return _parse_bytes(repository.first_bare_bytes(*_SETTINGS, *command, *_PATCH, "--", size=MAX_DIFF_BYTES + 1))


def is_past_limit(repository: Repository, diff: Diff) -> bool:
    """Say whether the diff, or a version of a file in it, has more than ``MAX_DIFF_BYTES``."""
    unread = "".join(f"{file.old_blob}\n{file.blob}\n" for file in diff.files if file.is_unread)
    if diff.is_cut or not unread:
        return diff.is_cut
    sizes = repository.text("cat-file", "--batch-check=%(objectsize)", stdin=unread.encode()).splitlines()
    return any(size.isdigit() and int(size) > MAX_DIFF_BYTES for size in sizes)


def commit_diffs(repository: Repository, shas: bytes) -> Iterator[Diff]:
    """Yield the diff of each commit whose id is in ``shas``, which lists no merge, using one git process for all."""
    command = ("diff-tree", "--stdin", "--root", "--always", *_PATCH)
    return map(_parse_bytes, _patches(repository.bare_chunks(*_SETTINGS, *command, stdin=shas)))


def parse_diff(text: str) -> Diff:
    """Read the output of ``git diff`` or ``diff -u``. Whatever stands before its first file is passed over."""
    is_cut = len(text) > MAX_DIFF_BYTES
    text = "\n" + text[:MAX_DIFF_BYTES].removesuffix("\n")
    sections = text.split("\ndiff --git ")[1:] or ["\n" + each for each in _PLAIN_FILE_START.split(text)[1:]]
    return Diff(tuple(map(_file, sections)), is_cut)


def _patches(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Split git's output at each commit's id, and keep no more of a patch than will be read."""
    patch: bytes | None = None
    unfinished = b"\n"
    for chunk in chunks:
        finished, _, last_line = (unfinished + chunk).rpartition(b"\n")
        unfinished = b"\n" + last_line
        rest, *following = _COMMIT_LINE.split(finished + b"\n")
        if patch is not None and len(patch) <= MAX_DIFF_BYTES:
            patch = patch.removesuffix(b"\n") + rest
        for start in following:
            if patch is not None:
                yield patch
            patch = start
    if patch is not None:
        yield patch


def _parse_bytes(patch: bytes) -> Diff:
    # Bytes that are not UTF-8 stay distinct, so that a change from one to another is still a change.
    diff = parse_diff(patch[:MAX_DIFF_BYTES].decode(errors="backslashreplace"))
    return Diff(diff.files, diff.is_cut or len(patch) > MAX_DIFF_BYTES)


def _file(section: str) -> FileDiff:
    header, marker, hunks = section.partition("\n@@ ")
    header = header.replace("\r", "")
    headers = dict(_HEADER.findall(header))
    old_path, path = _paths(header.partition("\n")[0], headers)
    blobs, _, same_mode = headers.get("index", "").partition(" ")
    old_blob, _, blob = blobs.partition("..")
    old_mode = headers.get("old mode") or headers.get("deleted file mode") or same_mode
    mode = headers.get("new mode") or headers.get("new file mode") or same_mode
    status = "M" if path == old_path else "R"
    if old_path == _NO_FILE or "new file mode" in headers or "copy from" in headers:
        status, old_path, old_mode = "A", path, _NO_MODE
    elif path == _NO_FILE or "deleted file mode" in headers:
        status, path, mode = "D", old_path, _NO_MODE
    is_unread = "\nBinary files " in header or "\nGIT binary patch" in header
    return FileDiff(path, old_path, status, marker + hunks, is_unread, old_mode, mode, old_blob, blob)


def _paths(first_line: str, headers: dict[str, str]) -> tuple[str, str]:
    for verb in ("rename", "copy"):
        if f"{verb} from" in headers and f"{verb} to" in headers:
            return unquoted(headers[f"{verb} from"]), unquoted(headers[f"{verb} to"])
    # Without those lines, the first one has the same path twice, which may hold spaces.
    middle = len(first_line) // 2
    old, new = headers.get("---", first_line[:middle]), headers.get("+++", first_line[middle + 1 :])
    return unquoted(old).removeprefix("a/"), unquoted(new).removeprefix("b/")


def unquoted(name: str) -> str:
    """Return a header's path. Git writes an unusual one as a C string, and ``diff -u`` adds a tab and a date."""
    name = name.partition("\t")[0]
    if not name.startswith('"'):
        return name
    escaped = name[1:-1].encode(errors="replace").decode("unicode_escape", errors="replace")
    return escaped.encode("latin-1", errors="replace").decode(errors="replace")

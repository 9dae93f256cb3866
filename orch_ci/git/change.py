"""A change, its commits and the files that they touch, and how they are read from git."""

from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from orch_ci.git.diff import Diff, commit_diffs
from orch_ci.git.repository import Repository

# Without rename detection, a moved file shows under both of its names.
_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--ignore-submodules=none")
_LINES_AT_ONCE = 500
EXECUTABLE, LINK, SUBMODULE, ABSENT = "100755", "120000", "160000", "000000"


class TouchedFile(NamedTuple):
    path: str
    status: str  # A, M, D or T
    mode: str = ABSENT
    blob: str = ""
    old_mode: str = ABSENT
    old_blob: str = ""

    @property
    def is_file(self) -> bool:
        """Tell whether the path is a regular file after the change."""
        return self.mode.startswith("100")


class Commit(Struct, frozen=True):
    sha: str
    message: str
    files: tuple[TouchedFile, ...]
    diff: Diff | None = None  # None unless the commit is to be routed as a change of its own.

    @property
    def subject(self) -> str:
        return self.message.strip().partition("\n")[0]

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple([file.path for file in self.files])


class Change(Struct, frozen=True, dict=True):
    base: str  # A commit, or the empty tree.
    head: str | None  # None for the index.
    commits: tuple[Commit, ...]  # Oldest first, without merges.
    files: tuple[TouchedFile, ...]

    @cached_property
    def paths(self) -> tuple[str, ...]:
        return tuple([file.path for file in self.files])


def folders_in(repository: Repository, commit: str) -> set[str]:
    """Return the path of every folder and submodule in the commit."""
    return set(repository.text("ls-tree", "--full-tree", "-r", "-d", "-z", "--name-only", commit).split("\0"))


@lru_cache(maxsize=1)  # A run reads its change to route it, and again to work on it.
def read_change(repository: Repository, base: str, head: str) -> Change:
    """Return the change between two commits, which are given by their ids."""
    commits = tuple(stream_commits(repository, _range(repository, base, head), "--reverse", "--topo-order"))
    return Change(base, head, commits, files_between(repository, base, head))


def commits_before_head(repository: Repository, change: Change) -> list[str]:
    """Return the change's commits other than its head, oldest first, including merges."""
    if not (change.head and change.commits):
        return []
    revisions = _range(repository, change.base, change.head)
    return repository.text("rev-list", "--reverse", "--topo-order", revisions, "--").split()[:-1]


def merge_messages(repository: Repository, base: str, head: str) -> dict[str, str]:
    """Return the messages of the merges into the change's own line of commits, by commit."""
    asked = ("rev-list", "--merges", "--first-parent", "--format=%x00%H %B%x00", _range(repository, base, head), "--")
    commits = (each.partition(" ") for each in repository.text(*asked).split("\0")[1::2])
    return {sha: message for sha, _, message in commits}


def _range(repository: Repository, base: str, head: str) -> str:
    return head if base == repository.empty_tree else f"{base}..{head}"


def read_index(repository: Repository, base: str) -> Change:
    raw = repository.text("diff-index", "--cached", "--ita-invisible-in-index", *_RAW, base, "--")
    return Change(base, None, (), _files(raw))


def uncommitted_paths(repository: Repository) -> list[str]:
    """Return the tracked files that differ from HEAD. It is empty if git fails, as for a missing filter."""
    status = ("status", "--porcelain", "-z", "--untracked-files=no", "--no-renames", "--ignore-submodules=dirty")
    return [row[3:] for row in (repository.ask(*status) or "").split("\0")[:-1]]


def indexed_files(repository: Repository, prefix: str) -> tuple[TouchedFile, ...]:
    """Return every file that the index holds below this folder, changed or not."""
    command = ("diff-index", "--cached", "--ita-invisible-in-index", *_RAW, repository.empty_tree)
    return _files(repository.text(*command, "--", f":(top,literal){prefix}"))


@lru_cache(maxsize=4)  # Several parts of a run ask about its change.
def files_between(repository: Repository, base: str, head: str) -> tuple[TouchedFile, ...]:
    """Return the files that differ between two commits or trees, which are given by their ids."""
    return _files(repository.text("diff-tree", "-r", *_RAW, base, head, "--"))


def files_changed_by_both(repository: Repository, start: str, edited: str, tip: str) -> list[str]:
    """Return the files that both an edit and the branch have changed since ``start``."""
    if start == tip:
        return []
    ours, theirs = ({file.path for file in files_between(repository, start, end)} for end in (edited, tip))
    return sorted(ours & theirs)


def revision_input(tips: Iterable[str], excluded: Iterable[str]) -> bytes:
    """Return the range as git reads it from stdin."""
    return "".join([*(f"{tip}\n" for tip in tips), *(f"^{commit}\n" for commit in excluded)]).encode()


def stream_commits(repository: Repository, revisions: str, *options: str) -> Iterator[Commit]:
    """Yield commits newest first, without merges. It uses plumbing, so no ``log.*`` setting affects it."""
    shas = repository.git("rev-list", "--no-merges", *options, "--end-of-options", revisions, "--")
    return commits_of(repository, shas)


def commits_of(repository: Repository, shas: bytes) -> Iterator[Commit]:
    """Yield the commits whose ids are in ``shas``, the output of ``git rev-list``."""
    lines = repository.lines("diff-tree", "--stdin", "-r", "--root", "--always", "--format=%H%n%B", *_RAW, stdin=shas)
    fields = filter(None, _fields(lines))
    header = next(fields, None)
    while header:
        sha, _, message = header.partition("\n")
        files = []
        while (header := next(fields, None)) and header.startswith((":", "\n:")):
            files.append(_file(header, fields))
        yield Commit(sha, message.strip(), tuple(files))


def commits_with_diffs(repository: Repository, shas: bytes) -> Iterator[Commit]:
    for commit, diff in zip(commits_of(repository, shas), commit_diffs(repository, shas), strict=True):
        yield Commit(commit.sha, commit.message, commit.files, diff)


def _fields(lines: Iterator[bytes]) -> Iterator[str]:
    """Yield the NUL-terminated fields of git's output."""
    unfinished = b""
    while chunk := b"".join(islice(lines, _LINES_AT_ONCE)):
        finished, _, unfinished = (unfinished + chunk).rpartition(b"\0")
        yield from finished.decode(errors="replace").split("\0")


def _files(raw: str) -> tuple[TouchedFile, ...]:
    fields = iter(raw.split("\0"))
    return tuple(_file(field, fields) for field in fields if field)


def _file(summary: str, rest: Iterator[str]) -> TouchedFile:
    old_mode, mode, old_blob, blob, status = summary.lstrip("\n:").split()
    return TouchedFile(next(rest), status, mode, blob, old_mode, old_blob)

"""A history of any length, named as ``git log`` takes it."""

import re
from collections.abc import Iterator

from orch_ci.errors import UnavailableError
from orch_ci.git.change import Commit, commits_of
from orch_ci.git.history import find_commit
from orch_ci.git.repository import Repository


def read_log(repository: Repository, revisions: str) -> Iterator[Commit]:
    return commits_of(repository, b"".join(list_log(repository, revisions)))


def list_log(repository: Repository, revisions: str) -> list[bytes]:
    """``REV``, ``A..B`` or ``A...B``: a line for each id, newest first, without merges."""
    if revisions == "HEAD" and not repository.resolve("HEAD"):
        raise UnavailableError("This repository has no commit yet. Make some, or give rows with --jsonl FILE.")
    parts = re.split(r"(\.{2,3})", revisions, maxsplit=1)
    parts[::2] = [find_commit(repository, end or "HEAD") for end in parts[::2]]
    return repository.git("rev-list", "--no-merges", "".join(parts), "--").splitlines(keepends=True)

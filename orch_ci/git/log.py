"""A history of any length, named as ``git log`` takes it."""

import re
from collections.abc import Iterator

from orch_ci.errors import UnavailableError
from orch_ci.git.change import Commit, stream_commits
from orch_ci.git.history import find_commit
from orch_ci.git.repository import Repository


def read_log(repository: Repository, revisions: str) -> Iterator[Commit]:
    """``REV``, ``A..B`` or ``A...B``: newest first, without merges."""
    if revisions == "HEAD" and not repository.resolve("HEAD"):
        raise UnavailableError("This repository has no commit yet. Make some, or give rows with --jsonl FILE.")
    parts = re.split(r"(\.{2,3})", revisions, maxsplit=1)
    parts[::2] = [find_commit(repository, end or "HEAD") for end in parts[::2]]
    return stream_commits(repository, "".join(parts))


def is_shallow(repository: Repository) -> bool:
    return repository.text("rev-parse", "--is-shallow-repository") == "true"

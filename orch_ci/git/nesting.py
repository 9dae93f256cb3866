"""Repositories inside repositories."""

import os
from collections.abc import Iterator
from pathlib import Path

from orch_ci.git.change import SUBMODULE, Change, read_change
from orch_ci.git.history import fork_point, require_commit
from orch_ci.git.repository import Repository


def enclosing_root(path: Path) -> Path | None:
    """The nearest folder with a ``.git``, which in a worktree or a submodule is a file. The path need not exist."""
    return next((folder for folder in (path, *path.parents) if os.path.lexists(folder / ".git")), None)


def tracks(root: Path, path: Path) -> bool:
    """Whether this repository has files of its own at the path. A submodule's entry is not one."""
    entries = Repository.find(root).text("ls-files", "--stage", "-z", "--", f":(literal){path.relative_to(root)}")
    return any(not entry.startswith(SUBMODULE) for entry in entries.split("\0")[:-1])


def moved_submodules(repository: Repository, change: Change) -> Iterator[tuple[Repository, Change]]:
    """Each checked-out submodule that the change moves forward, with the commits that it takes in."""
    for file in change.files:
        if file.mode == file.old_mode == SUBMODULE and os.path.lexists(repository.root / file.path / ".git"):
            submodule = Repository.find(repository.root / file.path)
            old, new = (require_commit(submodule, commit) for commit in (file.old_blob, file.blob))
            if (base := fork_point(submodule, new, old)) != new:
                inner = read_change(submodule, base, new)
                yield submodule, inner
                yield from moved_submodules(submodule, inner)

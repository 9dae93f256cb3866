"""Lend a private copy what is installed elsewhere."""

import os
import tempfile
from concurrent.futures import Future
from pathlib import Path, PurePosixPath

from orch_ci.config.globs import Globs
from orch_ci.engine.project import Project
from orch_ci.engine.stages.private_copy import PrivateCopy
from orch_ci.git.change import files_between
from orch_ci.git.submodules import is_checkout
from orch_ci.git.worktree import Worktree, ignored_in, linked_worktrees
from orch_ci.system.file_trees import CACHES, with_parents
from orch_ci.system.transplant import Transplant

_INSTALLED = ("node_modules", ".venv")  # ``Transplant`` knows where these name their folder.
_LARGEST_SEARCHED = 64 << 20
_CREDENTIALS = (
    ".env",
    ".env.*",
    "*.env",
    ".envrc",
    ".netrc",
    ".npmrc",
    ".pypirc",
    "*.{pem,key,p12,tfvars,tfstate}",
    "*{secret,credential}*",
)


def borrow(project: Project, worktree: Worktree, *, for_agent: bool, filling: Future[None] | None = None) -> list[str]:
    """Copy what git ignores in the checkout to the worktree, and return those paths.

    Where an agent works, or its code runs, credentials are left out. Git may still be ``filling`` the worktree.
    """
    root = worktree.repository.root
    if not _may_lend(root):
        return []
    ours = [Path(tempfile.gettempdir()).resolve(), worktree.path, *filter(None, [project.record_folder])]
    not_lent = [*ours, *linked_worktrees(worktree.repository)]
    withheld = Globs((*CACHES, *(_CREDENTIALS if for_agent else ())))
    tracked, borrowed = with_parents(worktree.entries), []
    for path in sorted(ignored_in(worktree.repository), key=_is_nested):
        if path in tracked or any(each.is_relative_to(root / path) for each in not_lent):
            continue
        if filling and _is_nested(path):  # Git fails if we make a folder just as it does.
            filling.result()
        if Transplant(_lender(root, path), worktree.path, withheld.__contains__).copy(path):
            borrowed.append(path)
    worktree.leave_out(borrowed)
    return sorted(borrowed)


def _may_lend(root: Path) -> bool:
    return is_checkout(root) and root != Path.home().resolve()  # A repository of dotfiles ignores all else.


def _is_nested(path: str) -> bool:
    return "/" in path


def _lender(root: Path, path: str) -> Path:
    """Return the checkout that really holds the path. A worktree often links to the ``node_modules`` of another."""
    if not (root / path).is_symlink():
        return root
    real = os.path.realpath(root / path)
    other = Path(real.removesuffix(path))
    return other if real.endswith(f"/{path}") and _may_lend(other) else root


def can_lend_setup(worktree: Worktree) -> bool:
    """Say whether what the setup did here serves in another folder: it edited nothing, and no build names this one."""
    repository, root = worktree.repository, worktree.path
    edits = files_between(repository, worktree.commit, worktree.baseline)
    if worktree.submodules or any(file.status != "A" for file in edits):
        return False
    built = (root / path for path in _made_by_setup(worktree) if PurePosixPath(path).name not in _INSTALLED)
    files = (file for path in built for file in (path, *path.rglob("*")) if file.is_file() and not file.is_symlink())
    return not any(file.stat().st_size > _LARGEST_SEARCHED or bytes(root) in file.read_bytes() for file in files)


def borrow_setup(original: Worktree, copy: PrivateCopy) -> None:
    """Give the copy what the setup made in another copy of the same commit."""
    transplant = Transplant(original.path, copy.directory, Globs(CACHES).__contains__)
    for path in _made_by_setup(original):
        transplant.copy(path)


def _made_by_setup(worktree: Worktree) -> list[str]:
    added = files_between(worktree.repository, worktree.commit, worktree.baseline)
    return [*worktree.untracked(), *(file.path for file in added)]

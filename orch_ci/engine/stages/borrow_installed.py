"""Lend a private copy what is installed elsewhere, and lead the environment from the checkout to the copy."""

import os
import tempfile
from collections.abc import Iterable
from concurrent.futures import Future
from pathlib import Path, PurePosixPath

from orch_ci.bundled import DEFAULTS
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
_PYTHON_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_NAME_PLACES = ("VIRTUAL_ENV", "GITHUB_WORKSPACE", "CI_PROJECT_DIR")  # As do all that end in PATH.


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


def variables_for(checkout: Path, worktree: Worktree, *, was_set_up: bool) -> dict[str, str]:
    """Return the variables that make a command in the worktree use the code that is there."""
    copy = worktree.path

    def moved(entry: str) -> str:
        path = Path(os.path.realpath(entry))
        twin = (
            copy / path.relative_to(checkout) if Path(entry).is_absolute() and path.is_relative_to(checkout) else None
        )
        return str(twin) if twin and os.path.lexists(twin) else entry

    places = {name: value for name, value in os.environ.items() if name.endswith("PATH") or name in _NAME_PLACES}
    env = {name: os.pathsep.join(map(moved, value.split(os.pathsep))) for name, value in places.items()}
    has_own = was_set_up and (copy / ".venv/pyvenv.cfg").is_file()
    venv = copy / ".venv" if has_own else Path(moved(str(checkout / ".venv")))
    if (venv / "pyvenv.cfg").is_file() and (has_own or not env.get("VIRTUAL_ENV")):
        env |= {"VIRTUAL_ENV": str(venv), "PATH": _joined([venv / "bin", env.get("PATH")])}
    if not has_own and has_python_project(worktree):
        first = [DEFAULTS / "templates/python", *(copy / root for root in _import_roots(worktree.entries))]
        env |= {
            "PYTHONPATH": _joined([*first, env.get("PYTHONPATH")]),
            "ORCH_CHECKOUT": str(checkout),
            "ORCH_COPY": str(copy),
        }
    return {name: value for name, value in env.items() if value != places.get(name)}


def has_python_project(worktree: Worktree) -> bool:
    return any(path.endswith(_PYTHON_PROJECT_FILES) for path in worktree.entries)


def _joined(entries: Iterable[Path | str | None]) -> str:
    return os.pathsep.join(str(entry) for entry in entries if entry)


def _import_roots(paths: Iterable[str]) -> list[PurePosixPath]:
    """Return the folders that Python projects are imported from. They must come before an installed copy of them."""
    files = [path for path in paths if path.endswith((".py", ".toml", ".cfg"))]
    manifests = (PurePosixPath(path) for path in files if path.count("/") < 3)
    roots = []
    for project in sorted({file.parent for file in manifests if file.name in _PYTHON_PROJECT_FILES}):
        if {"tests", "test", "examples"}.isdisjoint(project.parts):
            folders = (project / name for name in ("src", "lib", "python"))
            with_code = (
                each for each in folders if any(path.startswith(f"{each}/") and path.endswith(".py") for path in files)
            )
            roots.append(next(with_code, project))
    return roots

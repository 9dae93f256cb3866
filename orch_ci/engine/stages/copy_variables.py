"""Lead the environment from the checkout to a private copy."""

import os
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from orch_ci.bundled import DEFAULTS
from orch_ci.git.worktree import Worktree

_PYTHON_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_PATH_VARIABLES = ("VIRTUAL_ENV", "GITHUB_WORKSPACE", "CI_PROJECT_DIR")  # As do all that end in PATH.


def variables_for(checkout: Path, worktree: Worktree, *, was_set_up: bool, for_agent: bool) -> dict[str, str]:
    """Return the variables that make a command in the worktree use the code that is there."""
    copy = worktree.path

    def moved(entry: str) -> str:
        path = Path(os.path.realpath(entry))
        twin = (
            copy / path.relative_to(checkout) if Path(entry).is_absolute() and path.is_relative_to(checkout) else None
        )
        return str(twin) if twin and os.path.lexists(twin) else entry

    places = {name: value for name, value in os.environ.items() if name.endswith("PATH") or name in _PATH_VARIABLES}
    env = {name: os.pathsep.join(map(moved, value.split(os.pathsep))) for name, value in places.items()}
    has_own = was_set_up and (copy / ".venv/pyvenv.cfg").is_file()
    venv = copy / ".venv" if has_own else Path(moved(str(checkout / ".venv")))
    is_closed = for_agent and not venv.is_relative_to(copy)  # The sandbox hides the checkout.
    if (venv / "pyvenv.cfg").is_file() and not is_closed and (has_own or not env.get("VIRTUAL_ENV")):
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

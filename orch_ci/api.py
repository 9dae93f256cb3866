"""The Python API. Each function does what the command of its name does, and raises ``OrchError`` where that fails."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import TypeVar

from orch_ci.config.problems import Problem, Validation
from orch_ci.config.validation import validate_files
from orch_ci.engine.intake.forecast import forecast_route
from orch_ci.engine.intake.routed_work import WorkOrder, route_order
from orch_ci.engine.scheduler.runner import DEFAULT_JOBS, Runner
from orch_ci.engine.service import TaskService
from orch_ci.engine.tasks.definition import Options
from orch_ci.engine.tasks.merged_outputs import Digest, Remark
from orch_ci.engine.tasks.results import StageResult, TaskResult
from orch_ci.engine.workspace import open_workspace
from orch_ci.errors import OrchError, UsageError
from orch_ci.git.selection import ChangeFlags
from orch_ci.outcomes import Finding, Usage
from orch_ci.routing.request import Request
from orch_ci.routing.route import Route, SecondaryType
from orch_ci.routing.work import Overrides

__all__ = [
    "Digest",
    "Finding",
    "OrchError",
    "Problem",
    "Remark",
    "Route",
    "SecondaryType",
    "StageResult",
    "TaskResult",
    "Usage",
    "Validation",
    "route",
    "run",
    "validate",
]

_Path = str | PathLike[str]
_Item = TypeVar("_Item")


def validate(
    files: Sequence[_Path] = (), *, directory: _Path = ".", config: _Path | None = None, strict: bool = False
) -> Validation:
    """Check these configuration files, or with none, all of the repository's."""
    paths = [Path(directory, file) for file in _as_tuple(files)]
    return validate_files(Path(directory), _resolve(directory, config), paths, strict=strict)


def route(
    text: str | None = None,
    *,
    directory: _Path = ".",
    config: _Path | None = None,
    staged: bool = False,
    commit: str | None = None,
    base: str | None = None,
    range: str | None = None,
    files: Sequence[str] = (),
    constraints: Sequence[str] = (),
    labels: Sequence[str] = (),
    category: str | None = None,
    pipeline: str | None = None,
    agents: Sequence[str] = (),
    skill: str | None = None,
) -> Route:
    """Route a request or, without ``text``, a change. Nothing is written."""
    order = WorkOrder(
        Request.of(text, _as_tuple(files), _as_tuple(constraints), _as_tuple(labels), category),
        ChangeFlags(staged, commit, base, range),
        Overrides(pipeline, _as_tuple(agents), skill),
    )
    with open_workspace(Path(directory), _resolve(directory, config)) as workspace:
        return forecast_route(workspace, route_order(workspace, order))


def run(
    text: str | None = None,
    *,
    directory: _Path = ".",
    config: _Path | None = None,
    staged: bool = False,
    commit: str | None = None,
    base: str | None = None,
    range: str | None = None,
    files: Sequence[str] = (),
    constraints: Sequence[str] = (),
    labels: Sequence[str] = (),
    category: str | None = None,
    pipeline: str | None = None,
    agents: Sequence[str] = (),
    skill: str | None = None,
    backend: str | None = None,
    fix: bool = False,
    strict: bool = False,
    fresh: bool = False,
    push: bool = False,
    dry_run: bool = False,
    jobs: int = DEFAULT_JOBS,
    artifacts: str | Path | None = None,
) -> TaskResult:
    """Route, run unattended, and record. A task that fails is a result, not an exception: see its ``state``."""
    if jobs < 1:
        raise UsageError(f"jobs is {jobs}, so no stage could run. Give 1 or more.")
    order = WorkOrder(
        Request.of(text, _as_tuple(files), _as_tuple(constraints), _as_tuple(labels), category),
        ChangeFlags(staged, commit, base, range),
        Overrides(pipeline, _as_tuple(agents), skill),
    )
    options = Options("afk", backend, fix, strict)
    with open_workspace(Path(directory), _resolve(directory, config), push=None if dry_run else push) as workspace:
        service = TaskService(workspace, Runner(jobs, artifacts=_resolve(directory, artifacts)))
        return service.forecast(order, options) if dry_run else service.run(order, options, fresh=fresh)


def _as_tuple(given: Sequence[_Item]) -> tuple[_Item, ...]:
    """Return the items as a tuple. A lone string counts as one item, not as its letters."""
    return (given,) if isinstance(given, str) else tuple(given)  # type: ignore[return-value]


def _resolve(directory: _Path, path: _Path | None) -> Path | None:
    return None if path is None else Path(directory, path)

"""What a task is, fixed when it is made."""

from dataclasses import dataclass
from typing import Literal

from orch_ci.routing.request import Request
from orch_ci.routing.route import Demands, Route
from orch_ci.routing.work import Overrides

FORMAT_VERSION = 1
Mode = Literal["afk", "hitl"]


@dataclass(frozen=True)
class Options:
    """The flags of ``run`` that make a task what it is."""

    mode: Mode = "afk"
    backend: str | None = None
    fix: bool = False
    strict: bool = False


@dataclass(frozen=True)
class Outline:
    """Enough of a stage to show it. Commands are never taken from the record, which anyone may have written."""

    id: str
    kind: str
    agent: str | None
    needs: tuple[str, ...]


@dataclass(frozen=True)
class Subtask:
    """One repository's part of a parent task."""

    stage: str
    task_id: str
    path: str  # Of its repository, from the one that holds the parent.


@dataclass(frozen=True, kw_only=True)
class Definition:
    format_version: int = FORMAT_VERSION
    fingerprint: str
    started_at: str
    description: str
    request: Request | None
    base: str
    head: str | None  # None for the index.
    start: str  # The commit that the first stage sees: head, or one made from the index.
    commits: int
    overrides: Overrides
    options: Options
    route: Route
    demands: Demands
    stages: tuple[Outline, ...]
    max_retries: int
    warnings: tuple[str, ...] = ()
    subtasks: tuple[Subtask, ...] = ()
    original_task_id: str | None = None
    error_context: str = ""

    @property
    def id(self) -> str:
        return self.route.task_id

    @property
    def branch(self) -> str:
        return f"orch-ci/{self.id}"

    @property
    def tags(self) -> tuple[str, ...]:
        labels = self.request.labels if self.request else ()
        return tuple(dict.fromkeys([*self.route.types, *labels]))

"""What the page keeps of each task: a row for the list, and the details that open from it."""

from collections.abc import Iterator
from datetime import datetime, timezone
from functools import cache, partial
from typing import Literal

from msgspec import Struct

from orch_ci.engine.project import Project
from orch_ci.engine.subtasks import find_subtasks
from orch_ci.engine.tasks import record
from orch_ci.engine.tasks.listing import later_try
from orch_ci.engine.tasks.log_excerpt import recorded_excerpt
from orch_ci.engine.tasks.results import StageResult, TaskResult, describe
from orch_ci.engine.tasks.same_work import LaterTries
from orch_ci.engine.tasks.states import StageState, TaskState
from orch_ci.engine.tasks.task import Task, parse_time
from orch_ci.engine.workspace import Workspace
from orch_ci.errors import OrchError
from orch_ci.outcomes import SEVERITIES, Finding, Severity, Usage
from orch_ci.report.findings import group_findings
from orch_ci.report.html.reviews import Reviews, reviews_of
from orch_ci.report.html.timeline import Timeline, timeline
from orch_ci.store.protocol import EVENTS, Store
from orch_ci.wording import printable, shorten

_LONGEST_TITLE = 160
_LONGEST_TEXT = 2000
_MOST_FINDINGS = 100
_MOST_PATHS = 20

ShownState = TaskState | Literal["deferred"]
_Subtasks = list[tuple[Store, Task]] | None  # None if one is in a repository that is not at hand, or is damaged.


class ReportRow(Struct, frozen=True, omit_defaults=True):
    id: str
    title: str
    repository: str
    kind: Literal["change", "request"]
    type: str
    pipeline: str
    state: ShownState
    started: datetime
    seconds: float
    cost: float
    unpriced: int = 0  # Calls whose cost is unknown.
    backends: tuple[str, ...] = ()
    findings: int = 0  # The open ones.
    worst: Severity | None = None
    caveats: tuple[str, ...] = ()  # Such as "not reviewed".
    subtasks: tuple[str, ...] = ()  # A task that has any is a parent, and its cost is theirs.
    figures: tuple[str, ...] = ()  # The figures on the page that lead to it.


class StageLine(Struct, frozen=True, omit_defaults=True):
    id: str
    kind: str
    state: StageState | Literal["not_run"]
    summary: str
    agent: str | None = None
    warning: str | None = None
    log: str = ""


class Details(Struct, frozen=True):
    description: str
    reason: str
    base: str
    head: str | None  # The author's last commit. None for a staged change.
    commits: int
    branch: str | None
    original: str | None
    tried_again_as: str | None
    paths: tuple[str, ...]
    more_paths: int
    warnings: tuple[str, ...]
    stages: tuple[StageLine, ...]
    timeline: Timeline
    findings: tuple[Finding, ...]
    more_findings: int
    more_words: str  # Those of the paths and findings that are not shown, for the search.
    verdict: str
    awaits_requeue: bool


class ReportTask(Struct, frozen=True):
    row: ReportRow
    details: Details
    reviews: Reviews


def read_report_tasks(
    workspace: Workspace, project: Project, since: datetime | None
) -> Iterator[ReportTask | record.DamagedTaskError]:
    """Yield the tasks, newest first. A damaged one is yielded as its error, so that it hides no others."""
    store, tries = project.store, LaterTries()
    for task_id in store.newest_first():
        try:
            with record.reading(task_id, EVENTS):
                task = record.read_task(store, task_id)
                if since and parse_time(task.definition.started_at) < since:
                    return
                shown = _report_task(store, task, _subtasks(workspace, project, task), tries.tried_again_as(task))
        except record.DamagedTaskError as error:
            yield error
        else:
            yield shown


def _subtasks(workspace: Workspace, project: Project, task: Task) -> _Subtasks:
    try:
        found = find_subtasks(workspace, project, task).values()
        return [(owner.store, record.read_task(owner.store, each)) for owner, each in found]
    except OrchError:
        return None


def _usage(task: Task, subtasks: _Subtasks) -> Usage:
    """Return what the task has cost, or for a parent, what its subtasks have."""
    if subtasks is None:
        return Usage(cost_usd=None, unpriced_calls=1)
    return sum((each.usage for _, each in subtasks), task.usage)


def _awaits_requeue(store: Store, task: Task, subtasks: _Subtasks) -> bool:
    """Say whether the task is a dead letter. A parent is none once each subtask that failed has been tried again."""
    if task.state != "dead_letter" or store.dead_letter(task.id) is None:
        return False
    return not subtasks or any(each.state != "success" and not later_try(its, each) for its, each in subtasks)


def _report_task(store: Store, task: Task, subtasks: _Subtasks, tried_again_as: str | None) -> ReportTask:
    output_of = cache(partial(record.read_output, store, task.id))
    result, definition, ran = describe(task, output_of), task.definition, timeline(task.log)
    unshown = [*result.paths[_MOST_PATHS:], *(each.message for each in result.findings[_MOST_FINDINGS:])]
    details = Details(
        description=printable(result.description.strip()[:_LONGEST_TEXT]),
        reason=result.routing_reason,
        base=definition.base,
        head=definition.head,
        commits=definition.commits,
        branch=result.branch,
        original=result.original_task_id,
        tried_again_as=tried_again_as,
        paths=result.paths[:_MOST_PATHS],
        more_paths=len(result.paths[_MOST_PATHS:]),
        warnings=definition.warnings,
        stages=tuple(_stage_line(store, task, stage) for stage in result.stages),
        timeline=ran,
        findings=result.findings[:_MOST_FINDINGS],
        more_findings=len(result.findings[_MOST_FINDINGS:]),
        more_words=" ".join(dict.fromkeys(" ".join(unshown).split())),
        verdict=printable(result.summary),
        awaits_requeue=not tried_again_as and _awaits_requeue(store, task, subtasks),
    )
    row = _row(task, result, ran, _usage(task, subtasks))
    return ReportTask(row, details, reviews_of(task, result, ran, output_of))


def _row(task: Task, result: TaskResult, ran: Timeline, usage: Usage) -> ReportRow:
    return ReportRow(
        id=task.id,
        title=shorten(printable(result.description.strip().partition("\n")[0]), _LONGEST_TITLE),
        repository=result.target_repo,
        kind=result.kind,
        type=result.task_type,
        pipeline=result.pipeline or "checks only",
        state=_shown_state(task),
        started=parse_time(result.started_at).astimezone(timezone.utc),
        seconds=ran.seconds,
        cost=usage.known_usd,
        unpriced=usage.unpriced_calls,
        backends=tuple(sorted({attempt.backend for attempt in ran.attempts if attempt.backend})),
        findings=len(group_findings(result.open_findings)),
        worst=min((each.severity for each in result.open_findings), key=SEVERITIES.index, default=None),
        caveats=tuple(result.caveats),
        subtasks=tuple(each.task_id for each in task.definition.subtasks),
    )


def _shown_state(task: Task) -> ShownState:
    if task.is_deferred:
        return "deferred"
    return "running" if task.is_in_progress else task.state


def _stage_line(store: Store, task: Task, stage: StageResult) -> StageLine:
    log = store.read(task.id, record.log_name(stage.id)) if stage.state == "failed" else None
    return StageLine(
        id=stage.id,
        kind=stage.kind,
        state="not_run" if stage.state == "pending" and task.has_ended_or_failed else stage.state,
        summary=printable(stage.summary),
        agent=stage.agent,
        warning=stage.warning,
        log=printable(recorded_excerpt(log or "", task.id, stage.id)),
    )

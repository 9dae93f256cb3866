"""The results of a task and of its stages, as the reports and the JSON show them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields
from typing import Any, Literal

from msgspec import Struct

from orch_ci.engine.tasks.definition import ORCHESTRATE, Mode, StageOutline
from orch_ci.engine.tasks.log_excerpt import excerpt, recorded_excerpt
from orch_ci.engine.tasks.merged_outputs import Digest, merge
from orch_ci.engine.tasks.progress import progress_of
from orch_ci.engine.tasks.ranking import listed_findings
from orch_ci.engine.tasks.skip_reason import Scrutiny, SkipReason, migrate_skip
from orch_ci.engine.tasks.states import DONE_STATES, StageState, TaskState
from orch_ci.engine.tasks.task import Event, Task
from orch_ci.engine.tasks.unit_id import UnitId
from orch_ci.outcomes import ErrorKind, Finding, Usage
from orch_ci.routing.route import Route
from orch_ci.values import replace

_STOPPED = ("failed", "dead_letter", "waiting")
_CAVEATS = {"review": "not reviewed", "tests": "not tested"}
_SHORT_LOG_LINES = 15


class StageOutput(Struct, frozen=True):
    """The outputs and findings of a stage's latest attempt."""

    outputs: dict[str, Any] = {}
    findings: tuple[Finding, ...] = ()

    @property
    def open_findings(self) -> list[Finding]:
        return [each for each in self.findings if each.status == "open"]


_NO_OUTPUT = StageOutput()
_NO_EVENT = Event(state="pending", cause="")


@dataclass(frozen=True, kw_only=True)
class StageResult:
    """One stage of a task. ``log`` is an excerpt of what it printed."""

    id: str
    kind: str
    agent: str | None
    backend: str | None
    needs: tuple[str, ...]
    state: StageState
    summary: str
    skip_reason: SkipReason | None
    left_out: Scrutiny | None
    warning: str | None
    error_kind: ErrorKind | None
    attempts: int
    rounds: int
    seconds: float
    outputs: dict[str, Any]
    usage: Usage
    log: str

    @property
    def named_warning(self) -> str:
        """Return the warning as the task lists it."""
        return _named(self.id, self.warning or "")

    @property
    def short_log(self) -> str:
        return excerpt(self.log, _SHORT_LOG_LINES)


@dataclass(frozen=True, kw_only=True)
class TaskResult(Route):
    """The fields of ``orch-ci run --format json``: the route's, and what became of it."""

    subtasks: "tuple[TaskResult, ...]" = ()
    kind: Literal["change", "request"]
    state: TaskState
    execution_mode: Mode
    description: str
    base: str
    head: str | None
    commits: int
    summary: str
    current_stage: str | None
    stages_completed: tuple[str, ...]
    stages_remaining: tuple[str, ...]
    stages_skipped: tuple[str, ...]
    stages: tuple[StageResult, ...]
    retry_count: int
    warnings: tuple[str, ...]
    left_out: tuple[Scrutiny, ...]
    findings: tuple[Finding, ...]
    merged: Digest
    completed_subtasks: tuple[str, ...]
    branch: str | None
    original_task_id: str | None
    tried_again_as: str | None = None  # Only ``show`` and ``status`` look for it.
    usage: Usage
    project_name: str | None
    current_phase: int | None
    phase_status: dict[str, StageState]
    started_at: str
    updated_at: str

    @property
    def all_stages(self) -> list[StageResult]:
        """Return its own stages and those of its subtasks."""
        return [stage for task in (self, *self.subtasks) for stage in task.stages]

    @property
    def open_findings(self) -> list[Finding]:
        return [each for each in self.findings if each.status == "open"]

    @property
    def unfolded_findings(self) -> list[Finding]:
        return [each for each in self.open_findings if not each.folded]

    @property
    def folded_findings(self) -> list[Finding]:
        return [each for each in self.open_findings if each.folded]

    @property
    def dismissed_findings(self) -> list[Finding]:
        return [each for each in self.findings if each.status == "dismissed"]

    @property
    def caveats(self) -> list[str]:
        """Return what the work lacks, in words."""
        return caveats_for(self.left_out)

    @property
    def review_waiver(self) -> str:
        """Return why no review was needed, if that is why none was made."""
        waived = [stage for stage in self.all_stages if stage.skip_reason is SkipReason.NO_REVIEW_NEEDED]
        return waived[0].summary if waived and not self.reviewers else ""

    @property
    def stages_with_details(self) -> list[StageResult]:
        return [stage for stage in self.stages if stage.log or stage.outputs]


def caveats_for(left_out: Iterable[Scrutiny]) -> list[str]:
    return [_CAVEATS[each] for each in left_out]


def describe(
    task: Task,
    output_of: Callable[[str], StageOutput] = lambda _: _NO_OUTPUT,
    log_of: Callable[[str], str] = lambda _: "",
) -> TaskResult:
    definition = task.definition
    # A stage that has been sent back keeps its output as feedback, but that is no longer its result.
    latest = {name: output_of(name) for name, run in task.stages.items() if run.last}
    stages = []
    for stage in task.outline:
        log = log_of(stage.id) if stage.id in latest else ""
        stages.append(describe_stage(task, stage, latest.get(stage.id, _NO_OUTPUT), log))
    with_outputs = [stage for stage in stages if stage.id in latest and latest[stage.id].outputs]
    # A review gate's findings replace those of its reviewers. For any other stage, its units' outputs replace its own.
    reviewers = {need for stage in with_outputs if stage.kind == "review" for need in stage.needs}
    findings = [finding for name, each in latest.items() if name not in reviewers for finding in each.findings]
    expanded = {
        stage.id
        for stage in with_outputs
        if any(UnitId.parse(need).is_within(UnitId.parse(stage.id)) for need in stage.needs)
    }
    left_out = {(task.last or _NO_EVENT).left_out, *(stage.left_out for stage in stages)}
    phases = _phases(task)
    progress = progress_of(task)
    has_commits = task.tip != definition.start
    onboarding = task.onboarding
    roles = (stage.agent for stage in stages if stage.agent and (stage.state != "skipped" or stage.attempts))
    route = replace(
        definition.route,
        tech_lead_bootstrapped=bool(onboarding and onboarding.commits),
        participants=tuple(dict.fromkeys(UnitId.parse(role).base for role in roles)),
    )
    project_name, current_phase = None, None
    if route.pipeline == ORCHESTRATE:
        project_name = definition.options.project or route.target_repo
        unfinished = (at for at, state in enumerate(phases.values()) if state not in DONE_STATES)
        current_phase = max(0, next(unfinished, len(phases) - 1) - 1)  # The first two stages are one phase.
    return TaskResult(
        **{each.name: getattr(route, each.name) for each in fields(Route) if each.name != "subtasks"},
        kind="request" if definition.request else "change",
        state=task.state,
        execution_mode=definition.options.mode,
        description=definition.description,
        base=definition.base,
        head=task.tip if has_commits else definition.head,
        commits=definition.commits + len(task.tips) - 1,
        summary=task.last.cause if task.last else "",
        current_stage=progress.current,
        stages_completed=progress.completed,
        stages_remaining=progress.remaining,
        stages_skipped=progress.skipped,
        stages=tuple(stages),
        retry_count=task.retry_count,
        warnings=warnings(task),
        left_out=tuple(sorted(filter(None, left_out))),
        findings=listed_findings(findings, task),
        merged=merge({stage.id: latest[stage.id].outputs for stage in with_outputs if stage.id not in expanded}),
        completed_subtasks=task.completed_subtasks,
        branch=definition.branch if has_commits else None,
        original_task_id=definition.original_task_id,
        usage=task.usage,
        project_name=project_name,
        current_phase=current_phase,
        phase_status=phases,
        started_at=definition.started_at,
        updated_at=task.updated_at or definition.started_at,
    )


def _phases(task: Task) -> dict[str, StageState]:
    """Return the state of each stage in the pipeline's file. An unfinished one takes the state of one of its units."""
    phases = {
        stage.id: task.stages[stage.id].state for stage in task.definition.stages if not UnitId.parse(stage.id).parts
    }
    active: tuple[StageState, ...] = ("cancelled", "failed", "waiting", "retrying", "running")
    for name in sorted(task.stages_in(*active), key=lambda name: active.index(task.stages[name].state)):
        phases[UnitId.parse(name).base] = task.stages[name].state
    return phases


def describe_stage(task: Task, stage: StageOutline, output: StageOutput, log: str) -> StageResult:
    run = task.stages[stage.id]
    last = run.last or _NO_EVENT
    summary = last.cause
    if run.state == "pending" and task.state in _STOPPED:
        missed = sorted(stage.needs, key=lambda need: task.stages[need].state != "failed")
        why = "after" if task.state == "waiting" else "not run: it needs"
        summary = next((f"{why} {need}" for need in missed if not task.stages[need].is_done), "")
    skip_reason, left_out = None, None
    if run.last and run.state == "skipped":
        skip_reason, left_out = last.skip_reason, last.left_out
        if not skip_reason:  # An older record has only the words.
            skip_reason, left_out = migrate_skip(last.cause)
    return StageResult(
        id=stage.id,
        kind=stage.kind,
        agent=stage.agent,
        backend=last.backend,
        needs=stage.needs,
        state=run.state,
        summary=summary,
        skip_reason=skip_reason,
        left_out=left_out,
        warning=last.warning,
        error_kind=run.error_kind,
        attempts=run.attempts,
        rounds=min(run.attempts, _rounds(task, stage.id)) if run.attempts > 1 else run.attempts,
        seconds=run.seconds,
        outputs=output.outputs if run.state != "skipped" else {},
        usage=run.usage,
        log=recorded_excerpt(log, task.id, stage.id),
    )


def _rounds(task: Task, stage: str) -> int:
    """Count the times that the stage started on new work: once at first, and once for each round of feedback."""
    rounds, is_new = 0, True
    for event in (event for event in task.log if event.stage == stage):
        if event.state == "running":
            rounds, is_new = rounds + is_new, False
        elif event.state == "retrying" or event.reset == "rerun":
            is_new = not rounds
        elif event.state in ("success", "failed", "skipped"):
            is_new = True
    return rounds


def warnings(task: Task) -> tuple[str, ...]:
    found = [_named(name, run.last.warning) for name, run in task.stages.items() if run.last and run.last.warning]
    if task.last and task.last.warning:
        found.append(task.last.warning)
    if all(run.state == "skipped" for run in task.stages.values()):
        found.append("every stage was skipped")
    return (*task.definition.warnings, *found)


def _named(stage: str, warning: str) -> str:
    return f"{stage}: {warning}"

"""A task's state, and the events that change it. Replaying the log is the only way to get a task."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timezone
from typing import Literal, cast

from msgspec import Struct

from orch_ci.engine.tasks.definition import Definition, Reroute, StageOutline, Unit
from orch_ci.engine.tasks.skip_reason import Scrutiny, SkipReason
from orch_ci.engine.tasks.states import (
    DONE_STATES,
    FINAL_STATES,
    IN_PROGRESS_STATES,
    TRANSITIONS,
    IllegalTransitionError,
    StageState,
    TaskState,
    is_deferred,
)
from orch_ci.engine.tasks.unit_id import ONBOARDING, UnitId
from orch_ci.outcomes import ErrorKind, Finding, Judgement, Share, Usage
from orch_ci.values import replace


def now() -> str:
    return time_text(datetime.now(timezone.utc))


def time_text(moment: datetime) -> str:
    return moment.isoformat(timespec="microseconds").replace("+00:00", "Z")


def parse_time(stamp: str) -> datetime:
    return datetime.fromisoformat(stamp.replace("Z", "+00:00"))  # Python 3.10 does not know the Z.


class Event(Struct, frozen=True, kw_only=True):
    """One transition: of a stage if it names one, else of the task."""

    at: str = ""
    stage: str | None = None
    state: TaskState | StageState
    cause: str
    skip_reason: SkipReason | None = None
    left_out: Scrutiny | None = None  # What the work lacks for this skip or, at its end, in the task as a whole.
    error_kind: ErrorKind | None = None
    blocking: bool = False
    unfit: bool = False  # The fault is the back end's, so no earlier stage can mend it.
    warning: str | None = None
    seconds: float = 0.0
    usage: Usage | None = None
    share: Share | None = None  # What the attempt that starts may spend.
    backend: str | None = None
    commit: str | None = None  # The new tip of the task's branch.
    reusable: bool = True
    built: bool = False  # It left files in a temporary worktree, which the record does not carry.
    runner: str | None = None  # The process that has the stage, while it runs or waits for a retry.
    decided_by: str | None = None
    # Why a stage is pending again. "round": its own feedback loop; "rerun": the same work was run again.
    reset: Literal["round", "rerun", "interrupted"] | None = None
    feedback_from: tuple[str, ...] = ()
    undone: tuple[str, ...] = ()  # The stages whose commits this event's commit reverts.
    retry_after: float = 0.0  # The seconds that a server asked for.
    units: tuple[Unit, ...] = ()  # The units that the stage expands into.
    draft: str | None = None  # A commit of work that stays off the branch until it has passed its trial.
    reroute: Reroute | None = None
    remark: str | None = None  # What a person wants changed in the plan that this stage gave.
    alone: bool = False  # Its runner has only this unit, and others may be running at the same time.
    judgement: Judgement | None = None
    dismissed: Finding | None = None  # An event that has one changes no state, so it may come after the task's end.
    found_no_tests: bool = False  # The stage is one that runs tests, and its output says that it ran none.
    masked: tuple[str, ...] = ()  # The outputs that the record holds only in a redacted form.


class StageRun(Struct, frozen=True):
    state: StageState = "pending"
    last: Event | None = None  # Its latest result: success, failure or skip.
    attempts: int = 0
    retries: int = 0  # Counted since it was last sent back or run again.
    rounds: int = 0  # The rounds of its own feedback loop.
    seconds: float = 0.0
    usage: Usage = Usage()
    share: Share | None = None  # Reserved while it runs.
    approved: bool = False
    has_blocking_issue: bool = False  # It has raised one, and has not succeeded since.
    feedback_from: tuple[str, ...] = ()
    runner: str | None = None
    commits: tuple[str, ...] = ()
    units: tuple[str, ...] = ()  # The units that it has expanded into since it was last sent back.
    draft: str | None = None

    @property
    def is_done(self) -> bool:
        return self.state in DONE_STATES

    @property
    def masked(self) -> tuple[str, ...]:
        return self.last.masked if self.last and self.state == "success" else ()

    @property
    def error_kind(self) -> ErrorKind | None:
        return self.last.error_kind if self.last else None


class Task(Struct, frozen=True):
    definition: Definition
    stages: Mapping[str, StageRun]
    tips: tuple[str, ...]  # Every commit that the work has been at, oldest first.
    state: TaskState = "pending"
    before_waiting: TaskState | None = None
    last: Event | None = None  # The task's own latest transition.
    approved: bool = False
    log: tuple[Event, ...] = ()
    units: Mapping[str, Unit] = {}  # Every stage's units, by id.
    updated_at: str = ""
    retry_count: int = 0
    usage: Usage = Usage()

    @property
    def id(self) -> str:
        return self.definition.id

    @property
    def tip(self) -> str:
        return self.tips[-1]

    @property
    def has_ended(self) -> bool:
        return self.state in FINAL_STATES

    @property
    def has_ended_or_failed(self) -> bool:
        """Return whether nothing more will happen unasked. A failed change has not ended: it can be run again."""
        return self.has_ended or self.state == "failed"

    @property
    def is_in_progress(self) -> bool:
        return self.state in IN_PROGRESS_STATES

    @property
    def is_deferred(self) -> bool:
        return is_deferred(self.state, (run.state for run in self.stages.values()))

    @property
    def completed_subtasks(self) -> tuple[str, ...]:
        return tuple(each.task_id for each in self.definition.subtasks if self.stages[each.stage].is_done)

    @property
    def failures(self) -> list[Event]:
        return [event for event in self.log if event.stage and event.state == "failed"]

    @property
    def remarks(self) -> list[str]:
        return [event.remark for event in self.log if event.stage and event.remark]

    @property
    def outline(self) -> tuple[StageOutline, ...]:
        """Return the stages, each after the units that it has expanded into."""
        if not self.units:
            return self.definition.stages
        outline = []
        for stage in self.definition.stages:
            own = [unit for unit in self.units.values() if unit.stage == stage.id]
            outline += [StageOutline(each.id, _kind(each), each.agent, each.needs or stage.needs) for each in own]
            outline.append(replace(stage, needs=tuple(unit.id for unit in own) or stage.needs))
        return tuple(outline)

    @property
    def drafts(self) -> list[str]:
        """Return the draft commits that have yet to pass their trials."""
        passed = {
            unit.drafted_by
            for unit in self.units.values()
            if unit.job == "trial" and self.stages[unit.id].state == "success"
        }
        return [run.draft for name, run in self.stages.items() if run.draft and name not in passed]

    @property
    def onboarding(self) -> StageRun | None:
        """Return the stage that writes a team, if it has succeeded."""
        for name, run in self.stages.items():
            if run.state == "success" and UnitId.parse(name).parts == (ONBOARDING,):
                return run
        return None

    def stages_in(self, *states: StageState) -> list[str]:
        return [name for name, run in self.stages.items() if run.state in states]


def replay(definition: Definition, events: Iterable[Event]) -> Task:
    task = Task(definition, {stage.id: StageRun() for stage in definition.stages}, (definition.start,))
    for event in events:
        task = apply(task, event)
    return task


def apply(task: Task, event: Event) -> Task:
    """Return the task after this event. Raise ``IllegalTransitionError`` if ``TRANSITIONS`` does not allow it."""
    if event.dismissed:
        if event.stage or event.state != task.state or not event.dismissed.dismissal:
            raise IllegalTransitionError("a dismissal names a person, and changes no state")
        return replace(task, log=(*task.log, event), updated_at=max(task.updated_at, event.at))
    usage = sum((_used(task.stages[name], event) for name in _ended_by(task, event)), task.usage)
    task = _apply_to_task(task, event) if event.stage is None else _apply_to_stage(task, event.stage, event)
    tips = (*task.tips, event.commit) if event.commit else task.tips
    if event.units:
        task = _add_units(task, event)
    if event.reroute:
        task = _reroute(task, event.stage, event.reroute)
    return replace(task, tips=tips, log=(*task.log, event), updated_at=max(task.updated_at, event.at), usage=usage)


def _ended_by(task: Task, event: Event) -> list[str]:
    """Return the stages whose attempts this event may have to pay for."""
    if event.stage is None:
        return task.stages_in("running") if event.state == "cancelled" else []
    return [event.stage] if event.stage in task.stages and (event.usage or event.reset) else []


def _used(run: StageRun, event: Event) -> Usage:
    """Return what the event adds to a stage's usage. A call that was cut off uncounted takes its whole share."""
    if run.share and not event.usage and (event.state == "cancelled" or event.reset == "interrupted"):
        return run.share.interrupted()
    return event.usage or Usage()


def _kind(unit: Unit) -> str:
    if unit.agent:
        return "agent"
    return "check" if unit.job == "trial" else "run"


def _add_units(task: Task, event: Event) -> Task:
    """Add the event's units to the task as stages. A unit that the stage had before starts again."""
    stages, added = dict(task.stages), dict[str, Unit]()
    for unit in event.units:
        is_new = unit.id not in added and (unit.id in task.units or unit.id not in stages)
        is_own = unit.stage == event.stage and UnitId.parse(unit.id).is_within(UnitId.parse(unit.stage))
        if unit.stage in task.units or not (is_new and is_own and added.keys() >= {*unit.needs, *unit.after}):
            raise IllegalTransitionError(f"{event.stage} cannot hand its work to {unit.id}")
        before = stages.get(unit.id, StageRun())
        stages[unit.id] = StageRun(
            attempts=before.attempts, seconds=before.seconds, usage=before.usage, commits=before.commits
        )
        added[unit.id] = unit
    earlier = {
        name: replace(unit, needs=(), after=()) for name, unit in task.units.items() if unit.stage == event.stage
    }
    return replace(task, stages=stages, units={**task.units, **earlier, **added})


def _reroute(task: Task, planner: str | None, new: Reroute) -> Task:
    """Switch to the new pipeline. The planner's result is kept if its stage is the same there; all others restart."""
    definition, names = task.definition, {stage.id for stage in new.stages}
    if task.units or not all(names.issuperset(stage.needs) for stage in new.stages):
        raise IllegalTransitionError(f"the task cannot go on as {new.pipeline}")
    reason = f"{definition.route.routing_reason}; {planner} chose {new.pipeline} instead: {new.reason}"
    route = replace(definition.route, pipeline=new.pipeline, agents=new.agents, routing_reason=reason)
    stages = {
        stage.id: task.stages[stage.id] if stage.id == planner and stage in definition.stages else StageRun()
        for stage in new.stages
    }
    return replace(task, definition=replace(definition, route=route, stages=new.stages), stages=stages)


def _apply_to_task(task: Task, event: Event) -> Task:
    if event.state not in (*TRANSITIONS["task"][task.state], task.before_waiting):
        raise IllegalTransitionError(f"a task cannot go from {task.state} to {event.state}")
    stages = dict(task.stages)
    if event.state == "cancelled":  # This also cancels every stage that is in progress when it is stored.
        for name in task.stages_in("running", "retrying", "waiting"):
            stages[name] = _advance(stages[name], event)
    for name in stages.keys() & event.undone:
        stages[name] = replace(stages[name], commits=())
    return replace(
        task,
        state=cast(TaskState, event.state),
        before_waiting=task.state if event.state == "waiting" else None,
        approved=task.approved or (event.state == "routed" and event.decided_by is not None),
        stages=stages,
        last=event,
    )


def _apply_to_stage(task: Task, name: str, event: Event) -> Task:
    run = task.stages.get(name)
    if not run or task.has_ended or event.state not in TRANSITIONS["stage"][run.state]:
        raise IllegalTransitionError(f"{name} cannot become {event.state} in a task that is {task.state}")
    retry_count = task.retry_count + (event.state == "retrying")
    return replace(task, stages={**task.stages, name: _advance(run, event)}, retry_count=retry_count)


def _advance(run: StageRun, event: Event) -> StageRun:
    was_running = run.state == "running"
    run = replace(
        run,
        state=cast(StageState, event.state),
        seconds=round(run.seconds + event.seconds, 3),
        usage=run.usage + _used(run, event) if event.usage or run.share else run.usage,
        share=event.share,
        approved=run.approved or event.decided_by is not None,
        has_blocking_issue=event.blocking or (run.has_blocking_issue and event.state != "success"),
        runner=event.runner,
        commits=(*run.commits, event.commit) if event.commit and event.stage else run.commits,
        draft=event.draft or run.draft,
    )
    if event.units:
        return replace(run, units=tuple(unit.id for unit in event.units))
    match event.state, event.reset:
        case "running", _:
            return replace(run, attempts=run.attempts + 1)
        case "retrying", _:
            return replace(run, retries=run.retries + 1)
        case "pending", "interrupted":  # An attempt that was cut off does not count.
            return replace(run, attempts=run.attempts - 1)
        case "pending", _ if event.decided_by is None:
            rounds = 0 if event.reset == "rerun" else run.rounds + (event.reset == "round")
            if event.reset == "rerun" and run.units:  # Its units that must run again get events of their own.
                return replace(run, last=None, retries=0, rounds=rounds)
            # An approval lapses when the inputs are made again, unless this is the stage that acts on the feedback.
            approved = run.approved and bool(event.feedback_from or event.reset == "rerun" or was_running)
            return replace(
                run, last=None, retries=0, rounds=rounds, feedback_from=event.feedback_from, units=(), approved=approved
            )
        case "success" | "failed" | "skipped" | "cancelled", _:
            return replace(run, last=event)
    return run

"""Merge the logs of two runners that each ran different units of one task, unaware of each other."""

from collections import defaultdict

from orch_ci.engine.tasks.states import IllegalTransitionError
from orch_ci.engine.tasks.task import Event, Task, apply
from orch_ci.git.change import files_between, files_changed_by_both
from orch_ci.git.commits import commit_tree, tree_with
from orch_ci.git.repository import Repository
from orch_ci.values import replace
from orch_ci.wording import series


def merge_logs(repository: Repository, base: Task, other: Task) -> Task | None:
    """Return ``base`` with the stage events that only ``other`` has, or None if the two conflict."""
    missing = _missing_events(base, other)
    if missing is None or not other.is_in_progress or base.log[:1] != other.log[:1]:
        return None
    if missing and not (base.is_in_progress or base.state == "waiting"):
        return None
    try:
        for event in missing:
            if not _has_same_inputs(event, base, other) or (event.commit and not repository.resolve(event.commit)):
                return None
            if base.state not in ("running", "waiting"):
                base = apply(base, Event(at=event.at, state="running", cause=f"{event.stage} is {event.state}"))
            base = apply(base, _rebase_commit(repository, event, event.commit, base.tip) if event.commit else event)
    except IllegalTransitionError:
        return None
    return base


def rerun_after_conflict(event: Event, shared: list[str]) -> Event:
    """Return the event that replaces a success whose edit overlaps one that landed first."""
    cause = f"rolled back, to run again in turn: a parallel stage also changed {series(shared, most=3)}"
    return replace(event, state="pending", cause=cause, warning=None, commit=None)


def _missing_events(base: Task, other: Task) -> list[Event] | None:
    """Return the events that only ``other`` has, or None on a conflict. Times identify them, as merging keeps those."""
    known, missing = _times(base), set()
    for stage, times in _times(other).items():
        if times[: len(known[stage])] == known[stage]:
            missing |= {(stage, time) for time in times[len(known[stage]) :]}
        elif any(event.alone and event.stage == stage and event.at not in known[stage] for event in other.log):
            return None
    events = [event for event in other.log if (event.stage, event.at) in missing]
    # A runner of the whole task assumes that it is the only one, so its events cannot be merged.
    whole_task_starts = (event for event in other.log if event.state == "running" and event.stage and not event.alone)
    return None if any(event.at not in known[event.stage or ""] for event in whole_task_starts) else events


def _times(task: Task) -> defaultdict[str, list[str]]:
    times = defaultdict(list)
    for event in task.log:
        if event.stage:
            times[event.stage].append(event.at)
    return times


def _has_same_inputs(event: Event, base: Task, other: Task) -> bool:
    """Return whether ``base`` has the same attempts at the stages that a success depended on."""
    needs = next((stage.needs for stage in base.outline if stage.id == event.stage), ())
    return event.state != "success" or all(
        base.stages[need].is_done and base.stages[need].attempts == other.stages[need].attempts
        for need in needs
        if need in other.stages
    )


def _rebase_commit(repository: Repository, event: Event, commit: str, tip: str) -> Event:
    start = repository.resolve(f"{commit}^") or repository.empty_tree
    if start == tip:
        return event
    if shared := files_changed_by_both(repository, start, commit, tip):
        return rerun_after_conflict(event, shared)
    tree = tree_with(repository, tip, files_between(repository, start, commit))
    message = repository.commit_text(commit).partition("\n\n")[2]
    return replace(event, commit=commit_tree(repository, tree, tip, message))

"""What a person can do to a task: approve it, reject it or cancel it."""

from collections.abc import Callable
from contextlib import suppress

from orch_ci.engine.project import Project
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.task import Event, Task
from orch_ci.errors import InvalidInputError
from orch_ci.git.commits import user_name
from orch_ci.store.protocol import OvertakenError
from orch_ci.values import replace
from orch_ci.wording import series

Decision = Callable[[Journal, str, str], None]


def decide(project: Project, task_id: str, decision: Decision, reason: str = "") -> None:
    """Apply the decision to the latest state of the task, and again if its runner writes first."""
    while True:
        with suppress(OvertakenError):
            journal = Journal.open(project, task_id)
            decision(journal, user_name(project.repository), reason)
            break
    if journal.task.has_ended:
        project.local.drop_scratch(task_id)


def approve(journal: Journal, who: str, reason: str = "") -> None:
    task = journal.task
    _require_waiting(task)
    cause = _cause("approved", who, reason)
    for name in task.stages_in("waiting"):
        journal.add(Event(stage=name, state="pending", cause=cause, decided_by=who))
    if task.state != "waiting":
        journal.add(Event(state="waiting", cause=f"approval of {series(task.stages_in('waiting'))}"))
    journal.add(Event(state=journal.task.before_waiting or "running", cause=cause, decided_by=who))
    journal.save()


def reject(journal: Journal, who: str, reason: str = "") -> None:
    _require_waiting(journal.task)
    cancel(journal, who, reason, verb="rejected")


def cancel(journal: Journal, who: str, reason: str = "", *, verb: str = "stopped") -> None:
    """Cancel the task. Its runner sees this within a second, and stops the stages."""
    task = journal.task
    if task.has_ended:
        raise InvalidInputError(f"{task.id} has already ended as {task.state}. See it with orch-ci show.")
    cause = _cause(verb, who, reason)
    cancelled = Event(state="cancelled", cause=cause, error_kind="user_abort", decided_by=who)
    for name in task.stages_in("running"):
        if usage := journal.spent_so_far(name):
            journal.add(replace(cancelled, stage=name, usage=usage))
    journal.add(cancelled)
    journal.save()


def _require_waiting(task: Task) -> None:
    has_waiting_unit = task.is_deferred and task.stages_in("waiting")  # As a job of a matrix leaves it.
    if task.state != "waiting" and not has_waiting_unit:
        raise InvalidInputError(f"{task.id} is {task.state}, and waits for nobody. Run orch-ci status --state waiting.")


def _cause(verb: str, who: str, reason: str) -> str:
    return f"{verb} by {who}: {reason}" if reason else f"{verb} by {who}"

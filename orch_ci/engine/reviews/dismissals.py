"""Record that a person has dismissed a reviewer's finding."""

from contextlib import suppress
from itertools import islice

from orch_ci.engine.project import Project
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.record import DamagedTaskError
from orch_ci.engine.tasks.task import Event
from orch_ci.errors import InvalidInputError
from orch_ci.outcomes import Dismissal, Finding
from orch_ci.store.protocol import OvertakenError

_MOST_TASKS_SEARCHED = 500


def find_finding(project: Project, finding_id: str) -> tuple[str, Finding] | None:
    """Return the newest task that has the finding, and the finding as it stands there."""
    for task_id in islice(project.store.newest_first(), _MOST_TASKS_SEARCHED):
        with suppress(DamagedTaskError):
            journal = Journal.open(project, task_id)
            if journal.task.definition.subtasks:  # It only repeats its subtasks' findings.
                continue
            for finding in journal.result().findings:
                if finding.id == finding_id:
                    return task_id, finding
    return None


def dismiss(project: Project, task_id: str, finding: Finding, dismissal: Dismissal) -> None:
    if not finding.is_from_reviewer:
        raise InvalidInputError(
            f"{finding.id} comes from {finding.stage}, and only a reviewer's finding can be dismissed. "
            "Fix it, or change that stage's settings."
        )
    if finding.dismissal:
        raise InvalidInputError(f"{finding.dismissal.by} has already dismissed {finding.id}. Nothing more is needed.")
    cause = f"{finding.id} dismissed by {dismissal.by}: {dismissal.reason}"
    while True:
        with suppress(OvertakenError):
            journal = Journal.open(project, task_id)
            journal.add(Event(state=journal.task.state, cause=cause, dismissed=finding.dismissed(dismissal)))
            journal.save()
            return

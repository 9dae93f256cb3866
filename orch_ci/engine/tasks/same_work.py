"""Tell which tasks are tries at the same work, although the configuration, the back end or the CI run differs."""

import hashlib

from orch_ci.engine.tasks.definition import Definition
from orch_ci.engine.tasks.states import RETRIABLE_STATES
from orch_ci.engine.tasks.task import Task
from orch_ci.values import replace


def work_of(definition: Definition) -> str:
    """Return a digest of what was asked, and of which commits."""
    options, repositories = definition.options, [each.path for each in definition.subtasks]
    asked = (definition.description, definition.request, definition.overrides, repositories)
    identity = (definition.base, definition.start, asked, options.fix, options.strict, options.project)
    return hashlib.sha256(repr(identity).encode()).hexdigest()


def works_tried_by(definition: Definition) -> set[str]:
    """Return the work that this task is a try at. One under --strict is also a try at the same without it."""
    lenient = replace(definition, options=replace(definition.options, strict=False))
    return {work_of(definition), work_of(lenient)}


class LaterTries:
    """Finds the later try of each failed task. It must be asked about each of a store's tasks, newest first."""

    def __init__(self) -> None:
        self._newest: dict[str, str] = {}

    def tried_again_as(self, task: Task) -> str | None:
        """Return the id of the newest task for the same work, if this one did not pass and is not the newest."""
        for work in works_tried_by(task.definition):
            self._newest.setdefault(work, task.id)
        newest = self._newest[work_of(task.definition)]
        if newest != task.id and task.state in RETRIABLE_STATES:
            return newest
        return None

"""List the record's tasks, and find the later tries at the same work."""

from collections.abc import Collection, Iterator
from contextlib import suppress

from msgspec import Struct

from orch_ci.engine.tasks.record import DamagedTaskError, read_task
from orch_ci.engine.tasks.results import describe
from orch_ci.engine.tasks.same_work import LaterTries, work_of, works_tried_by
from orch_ci.engine.tasks.skip_reason import Scrutiny
from orch_ci.engine.tasks.states import TaskState
from orch_ci.engine.tasks.task import Task
from orch_ci.store.protocol import Store


class TaskRow(Struct, frozen=True):
    task_id: str
    task_type: str
    pipeline: str | None
    state: TaskState
    current_stage: str | None
    description: str
    branch: str | None
    retry_count: int
    started_at: str
    updated_at: str
    tried_again_as: str | None
    is_deferred: bool
    head: str | None
    left_out: tuple[Scrutiny, ...]


def tasks_after(store: Store, task: Task) -> Iterator[Task]:
    """Yield the store's tasks that began after this one, newest first. Damaged ones are left out."""
    for task_id in store.newest_first():
        with suppress(DamagedTaskError):
            other = read_task(store, task_id)
            if other.id == task.id or other.definition.started_at < task.definition.started_at:
                return
            yield other


def later_try(store: Store, task: Task) -> Task | None:
    """Return the newest task for the same work, if that is another."""
    work = work_of(task.definition)
    return next((each for each in tasks_after(store, task) if work in works_tried_by(each.definition)), None)


def list_tasks(store: Store, states: Collection[str] = ()) -> Iterator[TaskRow | DamagedTaskError]:
    """Yield the tasks, newest first. A damaged task is yielded as its error, so that it hides none of the others."""
    tries = LaterTries()
    for task_id in store.newest_first():
        try:
            task = read_task(store, task_id)
        except DamagedTaskError as error:
            yield error
            continue
        later = tries.tried_again_as(task)
        if not states or task.state in states or (task.is_deferred and "deferred" in states):
            result = {**vars(describe(task)), "tried_again_as": later, "is_deferred": task.is_deferred}
            yield TaskRow(**{name: result[name] for name in TaskRow.__struct_fields__})

"""How far a task has come, by the stages in its pipeline's file."""

from typing import NamedTuple

from orch_ci.engine.tasks.task import Task
from orch_ci.engine.tasks.unit_id import SEPARATOR, UnitId


class Progress(NamedTuple):
    current: str | None
    completed: tuple[str, ...]
    skipped: tuple[str, ...]
    remaining: tuple[str, ...]


def progress_of(task: Task) -> Progress:
    completed, skipped, remaining = [], [], []
    for name, run in task.stages.items():
        if SEPARATOR in name:
            continue
        if run.state == "success":
            completed.append(name)
        elif run.state == "skipped":
            skipped.append(name)
        else:
            remaining.append(name)
    active = task.stages_in("running", "retrying", "waiting") or task.stages_in("failed")
    current = UnitId.parse(active[0]).base if active else None
    return Progress(current, tuple(completed), tuple(skipped), tuple(remaining))

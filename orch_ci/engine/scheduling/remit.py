"""How much of a task one runner takes on."""

from dataclasses import dataclass

from orch_ci.engine.course.course import Course
from orch_ci.engine.scheduling.policy import is_hopeless
from orch_ci.engine.tasks.task import Task
from orch_ci.errors import InvalidInputError
from orch_ci.wording import did_you_mean


@dataclass(frozen=True)
class Remit:
    whole: bool = True
    unit: str | None = None

    def runs(self, name: str) -> bool:
        """A unit includes its own units and its trial."""
        return self.whole or name == self.unit or (self.unit is not None and name.startswith(f"{self.unit}#"))

    def settles(self, name: str, course: Course) -> bool:
        """Whether this runner may skip the stage, or have it hand its work out. Neither costs anything."""
        return not self.unit or self.runs(name) or name in course.pipeline.ancestors[self.unit]


WHOLE, NOTHING = Remit(), Remit(whole=False)


def is_due(name: str, task: Task, course: Course) -> bool:
    stages, unit = task.stages, course.units.get(name)
    return (
        stages[name].state == "pending"
        and all(stages[need].is_done for need in course.pipeline.by_id[name].needs)
        and all(stages[each].is_done or is_hopeless(each, task, course) for each in (unit.after if unit else ()))
    )


def ready_units(task: Task, course: Course) -> list[str]:
    if task.is_at_rest or task.state == "waiting":
        return []
    return [stage.id for stage in course.pipeline.in_order if is_due(stage.id, task, course)]


def find_unit(given: str, task: Task) -> str:
    """By its id or, where that is clear, by its own name: a plan task's id, a reviewer's role."""
    if given in task.stages:
        return given
    named = [name for name in task.stages if name.endswith(f"#{given}")]
    if len(named) == 1:
        return named[0]
    hint = did_you_mean(given, task.stages).capitalize()
    raise InvalidInputError(f"The task has no unit '{given}'. {hint}Run orch-ci matrix to list those that are ready.")

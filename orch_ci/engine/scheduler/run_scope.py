"""The stages that this process may run (all of them, none, or one unit), and which are ready."""

from msgspec import Struct

from orch_ci.engine.graph.stage_graph import StageGraph
from orch_ci.engine.scheduler.failure_policy import cannot_succeed
from orch_ci.engine.tasks.states import DONE_STATES
from orch_ci.engine.tasks.task import Task
from orch_ci.engine.tasks.unit_id import UnitId
from orch_ci.errors import InvalidInputError
from orch_ci.wording import as_sentence, did_you_mean


class RunScope(Struct, frozen=True):
    whole: bool = True
    unit: str | None = None

    def runs(self, name: str) -> bool:
        """Return whether this process runs the stage. A unit includes its own units and its trial."""
        return self.whole or (self.unit is not None and UnitId.parse(name).is_within(UnitId.parse(self.unit)))

    def may_expand_or_skip(self, name: str, graph: StageGraph) -> bool:
        return not self.unit or self.runs(name) or name in graph.pipeline.ancestors[self.unit]


ALL_STAGES, NO_STAGES = RunScope(), RunScope(whole=False)


def is_ready(name: str, task: Task, graph: StageGraph) -> bool:
    stages, unit = task.stages, graph.units.get(name)
    return (
        stages[name].state == "pending"
        and all(stages[need].is_done for need in graph.pipeline.by_id[name].needs)
        # An earlier one may be running again.
        and all(stages[each].state in DONE_STATES for each in graph.pipeline.ancestors[name])
        and all(stages[each].is_done or cannot_succeed(each, task, graph) for each in (unit.after if unit else ()))
    )


def ready_units(task: Task, graph: StageGraph) -> list[str]:
    if task.has_ended_or_failed or task.state == "waiting":
        return []
    return [stage.id for stage in graph.pipeline.in_order if is_ready(stage.id, task, graph)]


def agent_callers(task: Task, graph: StageGraph) -> list[str]:
    """Return the stages that are calling an agent or could start to, themselves or through their units."""
    return [
        stage.id
        for stage in graph.pipeline.in_order
        if stage.agent or (stage.id in graph.deferred and not task.stages[stage.id].units)
        if task.stages[stage.id].state in ("running", "retrying") or is_ready(stage.id, task, graph)
    ]


def find_unit(given: str, task: Task) -> str:
    """Find a unit by its id or, if only one has it, by its short name: a plan task's id or a reviewer's role."""
    if given in task.stages:
        return given
    named = [name for name in task.stages if UnitId.parse(name).ends_with(UnitId.parse(given))]
    if len(named) == 1:
        return named[0]
    hint = as_sentence(did_you_mean(given, task.stages))
    raise InvalidInputError(f"The task has no unit '{given}'. {hint}Run orch-ci matrix to list those that are ready.")

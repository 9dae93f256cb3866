"""Which stages depend on an output that the record holds masked, and how a lost one is had again."""

from collections.abc import Iterable

from orch_ci.config.expressions import names_in
from orch_ci.config.models.pipeline import Stage
from orch_ci.engine.graph.stage_graph import StageGraph
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.task import Event, Task
from orch_ci.wording import has_word


def masked_sources(stage: Stage, task: Task, graph: StageGraph) -> list[str]:
    """Return the earlier stages that gave this one a value that the record holds masked."""
    earlier = sorted(name for name in graph.pipeline.ancestors[stage.id] if task.stages[name].masked)
    return [name for name in earlier if _reads(stage, name, task.stages[name].masked, graph)]


def recovery_events(stage: Stage, journal: Journal, graph: StageGraph) -> list[Event]:
    """Return the events that run again each earlier stage whose true output this one needs and this process lacks."""
    sources = masked_sources(stage, journal.task, graph)
    lost = [name for name in sources if _reads(stage, name, journal.lost_outputs(name), graph)]
    cause = f"{stage.id} needs its output, which the record holds masked"
    events = [Event(stage=name, state="pending", cause=cause, reset="rerun") for name in lost]
    if journal.task.stages[stage.id].approved and any(graph.pipeline.by_id[name].agent for name in lost):
        events.append(Event(stage=stage.id, state="pending", cause="an agent gives its inputs anew"))
    return events


def _reads(stage: Stage, source: str, outputs: Iterable[str], graph: StageGraph) -> bool:
    """Say whether one of the source's outputs can decide what the stage does."""
    names = set(outputs)
    if not names:
        return False
    if stage.builtin in ("join", "packages") and source in graph.units_of(stage.id):  # It passes them on.
        later = (graph.pipeline.by_id[name] for name in graph.pipeline.descendants([stage.id]))
        if any(_reads(each, source, names, graph) for each in later):
            return True
    for expression in filter(None, [stage.condition, *stage.success_criteria]):
        if "stage_outputs" in names_in(expression) and any(has_word(expression, name) for name in names):
            return True
    # What one agent wrote for another is prose, and asking again would replace a plan that a person has approved.
    is_exact = stage.run or not graph.pipeline.by_id[source].agent
    return bool(is_exact) and not names.isdisjoint(stage.inputs)

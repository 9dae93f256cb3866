"""Build again what an earlier run's stages built, since the record does not hold their files."""

from collections.abc import Collection

from orch_ci.config.models.pipeline import Stage
from orch_ci.engine.graph.stage_graph import StageGraph
from orch_ci.engine.tasks.task import Event, Task


def rebuild_events(stage: Stage, task: Task, graph: StageGraph, at_hand: Collection[str]) -> list[Event]:
    """Return the events that run again each earlier command whose files this stage would otherwise lack."""
    is_on_a_later_commit = task.tip != task.definition.start  # A stage before an edit may be meant to see the old code.
    if not stage.may_run_a_command or stage.builtin == "join" or is_on_a_later_commit:
        return []
    events = []
    for name in sorted(graph.pipeline.ancestors[stage.id].difference(at_hand)):
        run, builder = task.stages[name], graph.pipeline.by_id[name]
        is_lost = run.state == "success" and run.last and run.last.built
        # An approval is for one time, and units may have been sent to other machines on purpose.
        may_repeat = builder.run and not (graph.edits(builder) or run.approved or name in graph.units)
        if is_lost and may_repeat:
            cause = f"{stage.id} may need the files that it built, which are gone"
            events.append(Event(stage=name, state="pending", cause=cause, reset="rerun"))
    return events

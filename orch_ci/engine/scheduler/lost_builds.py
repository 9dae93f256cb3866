"""Build again what earlier stages built, if that was on another machine or before an edit."""

from collections.abc import Mapping

from orch_ci.config.models.pipeline import Stage
from orch_ci.engine.graph.stage_graph import StageGraph
from orch_ci.engine.tasks.task import Event, Task


def rebuild_events(stage: Stage, task: Task, graph: StageGraph, ran_on: Mapping[str, str]) -> list[Event]:
    """Return the events that run again each earlier command whose files this stage would otherwise lack.

    ``ran_on`` has the commit on which each stage has run on this machine.
    """
    if not stage.may_run_a_command or stage.builtin == "join" or graph.edits(stage):  # An editor gets no built files.
        return []
    events = []
    for name in sorted(name for name in graph.pipeline.ancestors[stage.id] if ran_on.get(name) != task.tip):
        run, builder = task.stages[name], graph.pipeline.by_id[name]
        is_lost = run.state == "success" and run.last and run.last.built
        # An approval is for one time, and units may have been sent to other machines on purpose.
        may_repeat = builder.run and not (graph.edits(builder) or run.approved or name in graph.units)
        if is_lost and may_repeat:
            cause = f"{stage.id} may need the files that it built, which are gone"
            events.append(Event(stage=name, state="pending", cause=cause, reset="rerun"))
    return events

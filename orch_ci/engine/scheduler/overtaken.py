"""Run tests and lint again if a stage beside them has edited the work, so that timing does not decide a verdict."""

from orch_ci.config.models.settings import Settings
from orch_ci.engine.graph.stage_graph import StageGraph
from orch_ci.engine.stages.testing import runs_tests
from orch_ci.engine.tasks.task import Event, Task


def overtaken_events(task: Task, graph: StageGraph, settings: Settings) -> list[Event]:
    """Return the events that reopen them. An edit by a stage that needs them was meant to come after."""
    if task.tip == task.definition.start:
        return []
    events = []
    for name in task.stages_in("success", "failed"):
        stage, run = graph.pipeline.by_id[name], task.stages[name]
        is_check = stage.is_lint_or_test or (stage.run and runs_tests(stage, settings))
        if not is_check or graph.edits(stage) or run.approved:
            continue
        if editors := [each for each in _editors_since(name, task) if name not in graph.pipeline.ancestors[each]]:
            cause = f"{editors[0]} has edited the work since it began"
            events.append(Event(stage=name, state="pending", cause=cause))  # Its rounds of feedback stay counted.
    return events


def _editors_since(name: str, task: Task) -> list[str]:
    editors = []
    for event in reversed(task.log):
        if event.stage == name and event.state == "running":
            break
        if event.stage and event.commit:
            editors.append(event.stage)
    return editors

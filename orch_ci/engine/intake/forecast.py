"""What a run would do, by the scheduler's own rules. ``route`` and ``run --dry-run`` both answer from it."""

from orch_ci.config.models.pipeline import Stage
from orch_ci.engine.graph.expansion import Expansion
from orch_ci.engine.graph.stage_context import StageContext, WorkSnapshot
from orch_ci.engine.graph.stage_graph import StageGraph
from orch_ci.engine.intake.create_task import define, routed_task, with_refusing_reviewers
from orch_ci.engine.intake.reviewers import is_undecided
from orch_ci.engine.intake.routed_work import RoutedWork, whole_route
from orch_ci.engine.scheduler.skipping import SkipRules, skip_rules_for, skipped_event
from orch_ci.engine.tasks.definition import Options
from orch_ci.engine.tasks.results import StageResult, TaskResult, describe
from orch_ci.engine.tasks.skip_reason import SkipReason
from orch_ci.engine.tasks.task import Event, Task, apply
from orch_ci.engine.workspace import Workspace
from orch_ci.errors import UnavailableError
from orch_ci.routing.route import Route
from orch_ci.values import replace


def forecast_route(workspace: Workspace, parts: dict[str, RoutedWork], options: Options = Options()) -> Route:
    """Return the whole route, with the roles that a run would call."""
    forecasts = {}
    for name, routed in parts.items():
        forecasts[name] = replace(routed, decision=replace(routed.decision, route=foreseen_route(routed, options)))
    return whole_route(workspace, forecasts)


def foreseen_route(routed: RoutedWork, options: Options = Options()) -> Route:
    foreseen = forecast(routed, options)
    return replace(routed.decision.route, participants=foreseen.participants, reviewers=foreseen.reviewers)


def forecast(routed: RoutedWork, options: Options) -> TaskResult:
    """Return a dry run, with the stages that would run as pending and the others as skipped. Nothing is written."""
    definition = define(routed, options, dry=True)
    try:
        definition = with_refusing_reviewers(routed, definition, dry=True)
        skip_rules_for(routed.project, definition).require_backends()
    except UnavailableError as error:
        definition = replace(definition, warnings=(*definition.warnings, f"it would not start: {error}"))
    rules, task, seen = skip_rules_for(routed.project, definition), routed_task(definition), set()
    snapshot = WorkSnapshot(definition, routed.work.change, routed.project.configuration.table)
    while stages := [stage for stage in rules.graph.pipeline.in_order if stage.id not in seen]:
        context = StageContext(snapshot, rules.graph.pipeline, {})
        for stage in stages:
            event = _foreseen_event(routed, rules, stage, task, context)
            task = apply(task, event) if event else task
            if event and event.units:  # The stage comes up again, after its units.
                rules = skip_rules_for(routed.project, definition, task.units.values())
                break
            seen.add(stage.id)
    return _described(task, rules.graph, routed.project.configuration.table.agent_resolution.executor)


def _foreseen_event(
    routed: RoutedWork, rules: SkipRules, stage: Stage, task: Task, context: StageContext
) -> Event | None:
    graph, project = rules.graph, routed.project
    if not task.stages[stage.id].units:
        if event := rules.skip_event(stage, task, None if is_undecided(stage.condition, task.definition) else context):
            return event
        if stage.id in graph.deferred and _has_known_units(stage, graph, task):
            team, roles = project.instructions.team(), project.configuration.table.agent_resolution
            return Expansion(graph.templates[stage.id], graph, task, context, team, roles).event(())
    reviewers = graph.panel(stage.id) if stage.review else {}
    if reviewers and all(task.stages[unit].state == "skipped" for unit in reviewers):
        skip = skipped_event(stage.id, SkipReason.NO_BACKEND, "not reviewed: no reviewer would answer")
        return replace(skip, left_out="review", warning=skip.cause)
    return None


def _has_known_units(stage: Stage, graph: StageGraph, task: Task) -> bool:
    """Return whether it is known who gets the stage's work, without a plan or a team that is yet to be written."""
    earlier = [name for name in graph.pipeline.ancestors[stage.id] if task.stages[name].state == "pending"]
    if any(graph.unit_kind(name) == "onboarding" for name in earlier):
        return False
    if stage.review:
        return True
    return not graph.templates[stage.id].for_each and not any(graph.pipeline.by_id[name].outputs for name in earlier)


def _described(task: Task, graph: StageGraph, lead: str) -> TaskResult:
    result = describe(task)
    unexpanded = [name for name in task.stages_in("pending") if name in graph.deferred and not task.stages[name].units]

    def with_summary(each: StageResult) -> StageResult:
        stage = graph.pipeline.by_id[each.id]
        summary = f"would run if {stage.condition}" if is_undecided(stage.condition, task.definition) else "would run"
        if each.id in unexpanded:
            summary += ", once earlier stages have said who does what"
        return replace(each, summary=summary) if each.state == "pending" else each

    # A lead hands its work to the team. Any other role does its own, in however many units.
    later = (graph.templates[name].agent for name in unexpanded)
    participants = dict.fromkeys([*result.participants, *(role for role in later if role and role != lead)])
    return replace(result, stages=tuple(map(with_summary, result.stages)), participants=tuple(participants))

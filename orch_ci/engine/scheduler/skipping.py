"""The rules that decide whether a ready stage runs, and if not, why."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from orch_ci.agents.roles import RoleBackends
from orch_ci.config.condition_words import why_not_met
from orch_ci.config.expressions import ExpressionError
from orch_ci.config.models.pipeline import Stage
from orch_ci.config.models.settings import Settings
from orch_ci.engine.checks.levels import CheckRules, check_rules
from orch_ci.engine.checks.registry import CHECKS
from orch_ci.engine.graph.build import build_graph
from orch_ci.engine.graph.monorepo import Monorepo
from orch_ci.engine.graph.stage_context import StageContext
from orch_ci.engine.graph.stage_graph import StageGraph
from orch_ci.engine.project import Project
from orch_ci.engine.stages.registry import kind_of
from orch_ci.engine.tasks.definition import Definition, Unit
from orch_ci.engine.tasks.skip_reason import SkipReason
from orch_ci.engine.tasks.task import Event, Task
from orch_ci.engine.tasks.unit_id import UnitId
from orch_ci.engine.trust import CiPolicy
from orch_ci.errors import UnavailableError
from orch_ci.values import replace


class SkipRules(Struct, frozen=True):
    graph: StageGraph
    settings: Settings
    role_backends: RoleBackends
    ci_policy: CiPolicy
    check_rules: CheckRules
    monorepo: Monorepo

    def require_backends(self, in_scope: Callable[[str], bool] = lambda _: True) -> None:
        """Raise if an essential stage has no back end. This comes first, so that no task is left half done."""
        graph = self.graph
        for stage in (*graph.pipeline.stages, *(graph.templates[name] for name in sorted(graph.deferred))):
            edits = graph.edits(stage)
            is_unneeded = stage.id in graph.done_by_author and not edits
            if not stage.agent or stage.optional or is_unneeded or not in_scope(stage.id):
                continue
            backends = self.role_backends.available(graph.role_for(stage, self.settings), edits=edits)
            if not backends and (edits or graph.writes_plan(stage)):
                raise UnavailableError(
                    f"The stage {stage.id} {'edits code' if edits else 'writes the plan'}, and no back end plays "
                    f"{stage.agent}. Name one with --backend, or under agents in configurations/orch-ci.yml."
                )

    def skip_event(self, stage: Stage, task: Task, context: StageContext | None) -> Event | None:
        """Return the skip or failure to record instead of running the stage, if any.

        Without ``context``, as in a dry run, the stage's condition is taken to hold.
        """
        if stage.id in self.graph.done_by_author and not self._was_sent_back(stage, task):
            return skipped_event(stage.id, SkipReason.ALREADY_MADE, "the change is already made")
        if task.definition.demands.nothing_to_check:
            return skipped_event(stage.id, SkipReason.NOTHING_TO_CHECK, "there is nothing to check")
        try:
            if context and stage.condition is not None and not self._is_required(stage, task, context):
                return skipped_event(stage.id, SkipReason.CONDITION, why_not_met(stage.condition))
        except ExpressionError as error:
            cause = f"its condition cannot be decided: {error}"
            return Event(stage=stage.id, state="failed", cause=cause, error_kind="validation_error")
        demands = task.definition.demands
        # The waiver is for the author's change. What an agent has added to it since has not been read.
        if self.graph.is_waived(stage, demands) and task.tip == task.definition.start:
            return skipped_event(stage.id, SkipReason.NO_REVIEW_NEEDED, f"no review needed: {demands.waiver}")
        if stage.agent:
            return self._without_backend(stage, task)
        if stage.check in CHECKS and self.check_rules.level(stage.check) == "ignore":
            return skipped_event(stage.id, SkipReason.IGNORED, "the settings turn this check off")
        commands = kind_of(stage).needs_command
        if commands and not any(map(self.settings.has_command, commands)):
            return skipped_event(stage.id, SkipReason.NOT_CONFIGURED, f"commands.{commands[0]} is not set")
        if stage.check in ("lint", "test") and self.settings.packages:
            return self._unaffected(stage, stage.check, context)
        return None

    def _was_sent_back(self, stage: Stage, task: Task) -> bool:
        """Say whether feedback has reached the stage, or one before it, such as its planner."""
        names = {*self.graph.feedback_receivers(stage.id), *self.graph.pipeline.ancestors[stage.id]}
        return any(task.stages[name].feedback_from for name in names)

    def _unaffected(self, stage: Stage, command: str, context: StageContext | None) -> Event | None:
        package = self.graph.package_of(stage.id)
        if not self.monorepo.with_command(command, [package]):
            cause = f"the change affects no package that has a {command} command"
            return skipped_event(stage.id, SkipReason.NOT_AFFECTED, cause)
        if not (self.graph.is_request or self.graph.fix):  # Then only the affected packages have units.
            return None
        # With no edit yet, as in the dry run of a request, nothing shows that a package is safe to leave out.
        paths = context.snapshot.change.paths if context else ()
        if paths and package not in self.monorepo.affected(paths):
            return skipped_event(stage.id, SkipReason.NOT_AFFECTED, "the change does not affect it")
        return None

    def _is_required(self, stage: Stage, task: Task, context: StageContext) -> bool:
        """Return whether the condition holds, its reviewer has refused, or it is a required agent's last stage."""
        if context.condition_applies(stage.condition or "true") or _has_refused(UnitId.parse(stage.id).base, task):
            return True
        graph = self.graph
        top_level = [each for each in graph.pipeline.stages if not UnitId.parse(each.id).parts]
        others = {each.id: graph.templates.get(each.id, each) for each in top_level}
        own = others.pop(UnitId.parse(stage.id).base, None)
        if not own or graph.edits(own):
            return False
        active = {role for name, each in others.items() if task.stages[name].state != "skipped" for role in each.roles}
        required = {*context.snapshot.names["always_include"], *task.definition.demands.mentioned}
        return not (required - active).isdisjoint(own.roles)

    def _why_no_backend(self, stage: Stage) -> str | None:
        """Say why the stage has no back end. A required stage whose back ends are unusable fails later instead."""
        role = self.graph.role_for(stage, self.settings)
        if not self.role_backends.names(role):
            return self.ci_policy.why_no_agents(self.settings) or "no agent is set up; see orch-ci doctor"
        try:
            self.role_backends.available(role, edits=self.graph.edits(stage))
        except UnavailableError as error:
            return str(error) if stage.optional else None
        return None

    def _without_backend(self, stage: Stage, task: Task) -> Event | None:
        reason = self._why_no_backend(stage)
        if not reason:
            return None
        # An editor cannot be left out, and nor can the reviewer who must see its own blocking issue fixed.
        if (self.graph.edits(stage) and not stage.optional) or task.stages[stage.id].has_blocking_issue:
            return Event(stage=stage.id, state="failed", cause=reason, error_kind="validation_error")
        if self.graph.reviews(stage):
            skip = replace(skipped_event(stage.id, SkipReason.NO_BACKEND, f"not reviewed: {reason}"), left_out="review")
        else:
            skip = skipped_event(stage.id, SkipReason.NO_BACKEND, f"not run: {reason}")
        return replace(skip, warning=skip.cause)


def _has_refused(stage: str, task: Task) -> bool:
    verdicts = [event.judgement.approved for event in task.log if event.stage == stage and event.judgement]
    return bool(verdicts) and not verdicts[-1]


def skipped_event(stage: str, reason: SkipReason, cause: str) -> Event:
    return Event(stage=stage, state="skipped", cause=cause, skip_reason=reason)


def skip_rules_for(project: Project, definition: Definition, units: Iterable[Unit] = ()) -> SkipRules:
    route, options, is_request = definition.route, definition.options, bool(definition.request)
    graph = build_graph(route, definition.demands, project.configuration, is_request=is_request, fix=options.fix)
    low = project.settings.review.low
    # Under --fix a role may also edit, and its edits were not there when the risk was judged.
    cheaper = low.backend if low and definition.demands.is_low_risk and not options.fix else None
    role_backends = RoleBackends(project.settings, project.repository.root, options.backend, cheaper)
    checks = check_rules(project, definition.base, definition.start)
    monorepo = Monorepo.of(project.configuration)
    return SkipRules(graph.with_units(units), project.settings, role_backends, project.ci_policy, checks, monorepo)

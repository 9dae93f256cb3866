"""Record what a reviewer says of a diff, recall it at the next push, and repeat it instead of asking again."""

import hashlib
from typing import Any

from orch_ci import __version__
from orch_ci.agents.replies import FIXED
from orch_ci.agents.roles import RoleBackends
from orch_ci.config.models.pipeline import Stage
from orch_ci.engine.graph.stage_context import StageContext
from orch_ci.engine.graph.stage_graph import StageGraph, is_about_the_plan
from orch_ci.engine.project import Project
from orch_ci.engine.reviews.finding_states import are_dismissed, carry_over, recognise
from orch_ci.engine.reviews.history import reviews_in
from orch_ci.engine.reviews.memory import BranchReviews, Memory
from orch_ci.engine.reviews.refusals import recorded_refusals, standing
from orch_ci.engine.scheduler.skipping import skipped_event
from orch_ci.engine.stages.attempt import Attempt, Outcome
from orch_ci.engine.tasks.finding_ids import with_ids
from orch_ci.engine.tasks.results import StageOutput
from orch_ci.engine.tasks.skip_reason import SkipReason
from orch_ci.engine.tasks.task import Event, Task
from orch_ci.git.patch import diff_id
from orch_ci.outcomes import Judgement
from orch_ci.routing.task_id import short_id
from orch_ci.store.layout import TASK_ID
from orch_ci.values import replace

_TEMPLATES = ("prompt.md.j2", "prompt-task.md.j2")
_LISTS_OF_FINDINGS = ("issues", "blocking_issues", FIXED)


class ReviewReuse:
    """Records each review, and repeats an earlier verdict on the same diff."""

    def __init__(self, project: Project, task: Task, role_backends: RoleBackends) -> None:
        self._project = project
        self._role_backends = role_backends
        self._branch = BranchReviews(project, task.definition)
        self._diffs: dict[str, str] = {}  # By the commit at the task's tip.
        self._recorded: dict[str, list[Judgement]] = {}  # Other tasks' refusals, by diff.
        self._memories: dict[object, Memory] = {}

    def recall(self, stage: Stage, task: Task, graph: StageGraph, context: StageContext) -> Memory | None:
        """Return what the stage, or its panel, knows from earlier reviews. It is None unless it judges the diff."""
        judge = _verdict_stage(stage, graph)
        if not _judges_the_diff(judge, graph, context):
            return None
        roles = _roles(judge, graph)

        def is_own(review: Judgement) -> bool:
            """Another route may have the same reviewer in a stage of another name."""
            is_renamed = review.stage not in task.stages and not set(roles).isdisjoint(review.roles)
            return review.stage == judge.id or is_renamed

        reviews = sum(bool(event.judgement and event.judgement.stage) for event in task.log)
        key = (judge.id, roles, task.tip, reviews)
        if key not in self._memories:
            rules, change = self._rules(judge, task, graph, context), context.snapshot.change
            self._memories[key] = self._branch.recall(task, change, self._diff(task), rules, is_own)
        return self._memories[key]

    def judgement_from(self, attempt: Attempt, outcome: Outcome) -> Judgement | None:
        """Return the judgement that the attempt has given, if it has given one."""
        stage, graph, approved = attempt.stage, attempt.graph, outcome.outputs.get("approved")
        if not isinstance(approved, bool) or not attempt.memory or attempt.unit_kind == "advice":
            return None
        if attempt.is_on_panel and not outcome.blocking:  # It is only a vote, which its panel counts.
            return None
        if approved and outcome.error_kind not in (None, "validation_error"):  # The reply lacks an output.
            return None
        roles = _roles(stage, graph)
        if stage.review and not approved:
            votes = attempt.context.outputs
            against = [
                each.agent for unit, each in graph.panel(stage.id).items() if votes[unit].get("approved") is False
            ]
            roles = tuple(against) or roles
        repeated = attempt.memory.standing_pass
        judgement = Judgement(
            diff=self._diff(attempt.task),
            roles=roles,
            approved=approved and outcome.state == "success",
            task=repeated.task if repeated else attempt.task.id,
            summary=repeated.summary if repeated else outcome.summary,
            score=outcome.outputs.get("score"),
            blocking=outcome.blocking,
            findings=outcome.findings,
        )
        if attempt.is_on_panel:
            findings = tuple(with_ids(outcome.findings))
            return replace(judgement, findings=findings, grounds=tuple(each.id for each in findings if each.blocking))
        return replace(
            judgement,
            stage=stage.id,
            base=attempt.change.base,
            head=attempt.task.tip,
            rules=attempt.memory.rules if repeated or not attempt.lacks_a_reviewer else "",
            warning=outcome.warning,
            grounds=outcome.grounds,
            outputs=_without_findings(outcome.outputs),
        )

    def event_instead_of_review(
        self, stage: Stage, task: Task, graph: StageGraph, context: StageContext
    ) -> Event | None:
        """Return a skip or a repeated refusal, if the reviewer has already passed or refused this diff."""
        memory, judge = self.recall(stage, task, graph, context), _verdict_stage(stage, graph)
        if not memory:
            return None
        roles = set(_roles(judge, graph))
        restated = [
            _with_current_findings(each, memory)
            for each in self._standing_refusals(task)
            if not roles.isdisjoint(each.roles)
        ]
        refusals = [each for each in restated if not are_dismissed(each.grounds, each.findings)]
        if judge is not stage and refusals:
            return skipped_event(stage.id, SkipReason.ALREADY_REFUSED, "not asked again: the panel's refusal stands")
        if judge is not stage and memory.standing_pass:
            return skipped_event(stage.id, SkipReason.ALREADY_REVIEWED, "not asked again: the panel has seen this diff")
        if not refusals:
            return None
        refusal = max(reversed(refusals), key=lambda each: each.blocking)
        where = f" in {short_id(refusal.task)}" if refusal.task != task.id and TASK_ID.fullmatch(refusal.task) else ""
        return Event(
            stage=stage.id,
            state="failed",
            cause=f"the same diff was refused{where}: {refusal.summary}",
            error_kind="validation_error",
            blocking=refusal.blocking,
            judgement=replace(refusal, stage=stage.id, base=task.definition.base, head=task.tip),
        )

    def _standing_refusals(self, task: Task) -> list[Judgement]:
        diff = self._diff(task)
        if diff not in self._recorded:
            asks_anew = task.definition.asks_anew
            self._recorded[diff] = [] if asks_anew else recorded_refusals(self._project, diff, but_task=task.id)
        # A reviewer's refusal that is still its result needs no repeating: its panel has yet to count it.
        own = [each for each in standing(reviews_in(task)) if not _awaits_its_panel(each.event, task)]
        return [*self._recorded[diff], *(each.judgement for each in own if each.judgement.diff == diff)]

    def _diff(self, task: Task) -> str:
        if task.tip not in self._diffs:
            self._diffs[task.tip] = diff_id(self._project.repository, task.definition.base, task.tip)
        return self._diffs[task.tip]

    def _rules(self, judge: Stage, task: Task, graph: StageGraph, context: StageContext) -> str:
        """Return a digest of who reviews and what they are told to do. If it differs, no earlier review counts."""
        project, instructions, definition = self._project, self._project.instructions, task.definition
        reviewers = [graph.pipeline.by_id[unit] for unit in graph.units_of(judge.id)] if judge.review else [judge]
        rules: list[object] = [__version__, project.configuration.digest, judge.description, judge.aims]
        rules += [judge.inputs, judge.outputs, judge.success_criteria, judge.review]
        rules += [instructions.standards(definition.options.folder), *map(instructions.template, _TEMPLATES)]
        if judge.id in graph.units:
            rules.append(graph.units[judge.id].paths)
        for reviewer in reviewers:
            role, skill = reviewer.agent or "", definition.overrides.skill or reviewer.skill or definition.route.skill
            rules += [role, context.new_roles.get(role) or instructions.role(role), instructions.skill(skill)]
            rules.append(self._role_backends.names(graph.role_for(reviewer, project.settings)))
        return hashlib.sha256(repr(rules).encode()).hexdigest()[:32]


def output_of(event: Event) -> StageOutput:
    """Return the output of a stage that did not run: nothing, or the refusal that it repeats."""
    if not (refusal := event.judgement):
        return StageOutput()
    findings = tuple(replace(finding, stage=event.stage or "") for finding in refusal.findings)
    return StageOutput({"approved": False, "score": refusal.score}, findings)


def _with_current_findings(refusal: Judgement, memory: Memory) -> Judgement:
    """Return the refusal with its findings' current lines and dismissals. Only the latest review may be built on."""
    last = memory.last
    if last and not memory.is_changed and last.task == refusal.task and (last.grounds or not last.approved):
        return replace(last, approved=False, findings=memory.own)
    made = [each for each in refusal.findings if each.status != "fixed"]
    said = recognise(memory.code.follow(made, None), memory.known)
    names = {old.id: new.id for old, new in zip(made, said, strict=True)}
    carried = carry_over(memory.own, said, (), approves=False, is_changed=False)
    grounds = tuple(names.get(each, each) for each in refusal.grounds)
    return replace(refusal, approved=False, findings=(*said, *carried), grounds=grounds, rules="", outputs={})


def _without_findings(outputs: dict[str, Any]) -> dict[str, Any]:
    """Return the outputs that a later push can be given again. A declared one may be the whole reply."""
    kept = {name: value for name, value in outputs.items() if name != FIXED}
    for name, value in kept.items():
        if isinstance(value, dict) and "approved" in value:
            kept[name] = {key: each for key, each in value.items() if key not in _LISTS_OF_FINDINGS}
    return kept


def _verdict_stage(stage: Stage, graph: StageGraph) -> Stage:
    """Return the stage that gives the verdict: the panel, for one of its members."""
    if graph.is_on_panel(stage.id):
        return graph.pipeline.by_id[graph.units[stage.id].stage]
    return stage


def _awaits_its_panel(event: Event, task: Task) -> bool:
    return event.state == "success" and task.stages[event.stage or ""].last == event


def _judges_the_diff(stage: Stage, graph: StageGraph, context: StageContext) -> bool:
    return bool((stage.review or graph.reviews(stage)) and context.snapshot.change.files) and not is_about_the_plan(
        stage
    )


def _roles(stage: Stage, graph: StageGraph) -> tuple[str, ...]:
    if stage.review:
        return tuple(graph.units[unit].agent or "" for unit in graph.units_of(stage.id))
    return tuple(stage.roles)

"""A task's graph of stages, in which each unit of an expanded stage is a stage of its own."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from msgspec import Struct

from orch_ci.config.models.pipeline import CODE_CHANGES, FeedbackLoop, Pipeline, Reviewer, Stage
from orch_ci.config.models.settings import Settings
from orch_ci.engine.graph.monorepo import ROOT
from orch_ci.engine.tasks.definition import StageOutline, Unit, UnitKind
from orch_ci.engine.tasks.unit_id import TRIAL, UnitId, child_id
from orch_ci.planning.plan import PLAN
from orch_ci.routing.route import Requirements
from orch_ci.values import replace

_TRIAL_ROUNDS = 3


class StageGraph(Struct, frozen=True, dict=True):
    pipeline: Pipeline
    is_request: bool
    fix: bool
    units: Mapping[str, Unit] = {}
    # Each expanded stage as it is written. In ``pipeline``, a stage that joins its units' results has its id.
    templates: Mapping[str, Stage] = {}
    deferred: frozenset[str] = frozenset()  # The expanded stages whose units are not known until they are ready.

    @property
    def outline(self) -> tuple[StageOutline, ...]:
        def shown_agent(stage: Stage) -> str | None:
            unit = self.units.get(stage.id)
            return unit.name if unit and unit.job == "part" else stage.agent

        stages = self.pipeline.stages
        return tuple(StageOutline(stage.id, stage.kinds[0], shown_agent(stage), stage.needs) for stage in stages)

    def units_of(self, stage: str) -> list[str]:
        return [name for name, unit in self.units.items() if unit.stage == stage and unit.job != "onboarding"]

    def feedback_receivers(self, stage: str) -> list[str]:
        """Return the stage's units, or the stage itself if it has none or is deferred and so will make a new one."""
        if stage in self.deferred:
            return [stage]
        return self.units_of(stage) or [stage]

    def is_deferred_unit(self, name: str) -> bool:
        return name in self.units and self.units[name].stage in self.deferred and self.units[name].job != "onboarding"

    def unit_kind(self, name: str) -> UnitKind | None:
        return self.units[name].job if name in self.units else None

    def is_on_panel(self, name: str) -> bool:
        """Return whether this is a panel's reviewer or adviser."""
        return self.unit_kind(name) in ("review", "advice")

    def package_of(self, name: str) -> str:
        """Return the package whose command a stage of tests or lint runs."""
        return self.units[name].name if self.unit_kind(name) == "package" else ROOT

    def has_trial(self, name: str) -> bool:
        """Return whether this stage's edit is a draft, which reaches the branch only by passing its trial."""
        return self.unit_kind(child_id(name, TRIAL)) == "trial"

    def panel(self, stage: str) -> dict[str, Reviewer]:
        """Return a review stage's reviewers, keyed by the ids of their units."""
        units = [self.units[name] for name in self.units_of(stage) if self.unit_kind(name) == "review"]
        panel = self.templates[stage].review
        reviewers = panel.reviewers if panel and panel.reviewers else [Reviewer(unit.agent or "") for unit in units]
        return {unit.id: reviewer for unit, reviewer in zip(units, reviewers, strict=True)}

    def role_for(self, stage: Stage, settings: Settings) -> str:
        """Return the role whose back ends run this stage. A worker with none of its own uses its lead's."""
        unit, own = self.units.get(stage.id), stage.agent or ""
        template = unit and self.templates.get(UnitId.parse(unit.stage).base)
        if template and template.agent in settings.agents and own not in settings.agents:
            return template.agent
        return own

    @cached_property
    def done_by_author(self) -> frozenset[str]:
        if self.is_request:
            return frozenset()
        return frozenset(name for name in authoring_stages(self.pipeline) if not self.is_deferred_unit(name))

    def edits(self, stage: Stage) -> bool:
        """Return whether the stage edits. In a change, only the implementing stage and commands do, under ``--fix``."""
        return stage.may_edit and (self.is_request or (self.fix and (stage.makes_the_change or bool(stage.run))))

    def reviews(self, stage: Stage) -> bool:
        """Return whether this is an agent that judges the work, and so can refuse it."""
        if not stage.agent or self.edits(stage) or stage.id in self.done_by_author:
            return False
        if self.is_on_panel(stage.id):
            return self.unit_kind(stage.id) == "review"
        earlier = (self.pipeline.by_id[name] for name in self.pipeline.ancestors[stage.id])
        return not self.is_request or CODE_CHANGES in stage.inputs or any(each.makes_the_change for each in earlier)

    def is_waived(self, stage: Stage, demands: Requirements) -> bool:
        """Return whether this is a review that the change does not need. A panel is waived whole or not at all."""
        if not demands.waiver or not (stage.review or self.reviews(stage)):
            return False
        written = self.templates.get(self.units[stage.id].stage if stage.id in self.units else stage.id, stage)
        is_asked_for = not {*demands.unwaived, *demands.mentioned}.isdisjoint(written.roles)
        return not is_asked_for and written.requires_approval != "always"

    def judges(self, stage: Stage) -> bool:
        """Return whether this is a reviewer, or an adviser to a panel."""
        return self.reviews(stage) or self.unit_kind(stage.id) == "advice"

    def checks_beside(self, stage: Stage) -> list[str]:
        """Return the stages of tests and lint that a reviewer does not need, and that can start as soon as it can."""
        if not self.judges(stage):
            return []
        earlier = self.pipeline.ancestors
        checks = (each.id for each in self.pipeline.stages if each.is_lint_or_test)
        return [name for name in checks if name not in earlier[stage.id] and earlier[name] <= earlier[stage.id]]

    def plans(self, stage: Stage) -> bool:
        """Return whether this is an agent that prepares the work for others."""
        return bool(stage.agent) and not (self.edits(stage) or self.reviews(stage) or stage.id in self.units)

    def writes_plan(self, stage: Stage) -> bool:
        """Return whether the stage writes a plan of tasks. With no ``for_each``, a plan may be any text."""
        return PLAN in stage.outputs and any(template.for_each for template in self.templates.values())

    def with_stages(self, stages: Iterable[Stage]) -> "StageGraph":
        return replace(self, pipeline=replace(self.pipeline, stages=tuple(stages)))

    def with_join_stages(self, templates: Iterable[Stage], *, deferred: bool = False) -> "StageGraph":
        """Replace each of these stages by the stage that will join its units, and keep it as their template."""
        expanded = {template.id: template for template in templates}
        stages = (_join_stage(stage, deferred) if stage.id in expanded else stage for stage in self.pipeline.stages)
        all_deferred = self.deferred.union(expanded) if deferred else self.deferred
        return replace(self.with_stages(stages), templates={**self.templates, **expanded}, deferred=all_deferred)

    def with_units(self, units: Iterable[Unit]) -> "StageGraph":
        """Add a stage for each unit. A unit says who works on what; commands and limits come from its template."""
        added = {unit.id: unit for unit in units}
        graph = replace(self, units={**self.units, **added})
        stages: list[Stage] = []
        for stage in self.pipeline.stages:
            own = [unit for unit in added.values() if unit.stage == stage.id]
            stages += [graph._unit_stage(unit) for unit in own]
            stages.append(replace(stage, needs=tuple(unit.id for unit in own)) if own else stage)
        return graph.with_stages(stages)

    def _unit_stage(self, unit: Unit) -> Stage:
        template = self.templates[unit.stage]
        stage = replace(
            template, id=unit.id, agent=unit.agent, needs=(*template.needs, *unit.needs), success_criteria=()
        )
        if unit.stage in self.deferred:  # The condition was decided before the stage was expanded.
            stage = replace(stage, condition=None, for_each=None)
        loop = template.feedback_loop
        own_loop = loop if loop and loop.target_stage == template.id else None
        if self.is_on_panel(unit.id):
            reviewer = self.panel(unit.stage).get(unit.id)
            optional = template.optional or not reviewer or reviewer.optional
            return replace(stage, review=None, mode="plan", outputs=(), feedback_loop=None, optional=optional)
        if unit.job == "trial":
            loop = replace(own_loop or FeedbackLoop(max_iterations=_TRIAL_ROUNDS), target_stage=unit.drafted_by)
            return replace(stage, builtin="trial", outputs=(CODE_CHANGES,), requires_approval=False, feedback_loop=loop)
        return replace(stage, feedback_loop=replace(own_loop, target_stage=unit.id)) if own_loop else stage


def is_about_the_plan(stage: Stage) -> bool:
    return PLAN in stage.inputs and CODE_CHANGES not in stage.inputs


def authoring_stages(pipeline: Pipeline) -> frozenset[str]:
    """Return the stages that make the change and those before the first, but no review between two of them."""
    makers = {stage.id for stage in pipeline.stages if stage.makes_the_change}
    first = (pipeline.ancestors[name] for name in makers if makers.isdisjoint(pipeline.ancestors[name]))
    return frozenset(makers).union(*first)


def _join_stage(template: Stage, deferred: bool) -> Stage:
    join = Stage(
        template.id,
        builtin=None if template.review else "join",
        review=template.review,
        mode="plan",
        needs=template.needs,
        outputs=template.outputs,
        success_criteria=template.success_criteria,
    )
    if template.check and not deferred:
        join = replace(join, builtin="packages", env=template.env)  # It runs what the settings do not list.
    elif not template.review and not deferred:
        return join
    return replace(
        join,
        inputs=template.inputs,
        condition=template.condition,
        optional=template.optional,
        timeout_minutes=template.timeout_minutes,
        feedback_loop=template.feedback_loop,
    )

"""The stages that one task goes through: its pipeline's, and those that its route adds."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

from orch_ci.config.configuration import Configuration
from orch_ci.config.pipeline import CODE_CHANGES, FeedbackLoop, Pipeline, Stage
from orch_ci.engine.course.partitions import folders_of, partition
from orch_ci.engine.tasks.definition import Outline
from orch_ci.errors import InvalidConfigurationError
from orch_ci.routing.route import Demands, Route

_REVIEW_GOAL = "Review the change, with an eye to what your role cares about."


@dataclass(frozen=True)
class Unit:
    """One instance of a role that is fanned out, such as ``senior-dev#2``, and its part of the work."""

    stage: str
    name: str
    paths: tuple[str, ...]


@dataclass(frozen=True)
class Course:
    pipeline: Pipeline
    is_request: bool
    fix: bool
    units: Mapping[str, Unit] = field(default_factory=dict)  # By the id of the stage that each instance is.

    @property
    def outline(self) -> tuple[Outline, ...]:
        return tuple(
            Outline(
                stage.id,
                stage.kinds[0],
                self.units[stage.id].name if stage.id in self.units else stage.agent,
                stage.needs,
            )
            for stage in self.pipeline.stages
        )

    def instances_of(self, stage: str) -> list[str]:
        return [name for name, unit in self.units.items() if unit.stage == stage]

    @cached_property
    def done_by_author(self) -> frozenset[str]:
        return frozenset() if self.is_request else _leading_to_the_change(self.pipeline)

    def edits(self, stage: Stage) -> bool:
        """Nothing edits a change, but for its implementing stage under ``--fix``."""
        return stage.may_edit and (self.is_request or (self.fix and stage.makes_the_change))

    def reviews(self, stage: Stage) -> bool:
        """Whether this is an agent that judges code, and so can refuse it."""
        if not stage.agent or self.edits(stage) or stage.id in self.done_by_author:
            return False
        earlier = (self.pipeline.by_id[name] for name in self.pipeline.ancestors[stage.id])
        return not self.is_request or CODE_CHANGES in stage.inputs or any(each.makes_the_change for each in earlier)


def chart_course(
    route: Route, demands: Demands, configuration: Configuration, *, is_request: bool, fix: bool
) -> Course:
    def named(name: str | None) -> Pipeline:
        return configuration.pipeline(name) if name else configuration.checks_only(route.agents[0])

    pipeline = named(route.pipeline)
    for owed in demands.owed_pipelines:
        pipeline = _with_scrutiny_of(named(owed), pipeline)
    course = Course(pipeline, is_request, fix)
    seated = {stage.agent for stage in pipeline.stages if stage.id not in course.done_by_author}
    for agent in dict.fromkeys([*demands.always_include, *demands.mentioned]):
        if agent not in seated:
            pipeline = _with_reviewer(agent, pipeline, is_request)
    for stage in pipeline.stages:
        if key := next((key for key in ("review", "builtin", "for_each") if getattr(stage, key)), None):
            raise InvalidConfigurationError(
                f"The stage {stage.id} of {route.pipeline} uses {key}, which this version cannot run. "
                "Use agent, run and check stages."
            )
    return _fanned_out(replace(course, pipeline=pipeline), route.paths)


def _fanned_out(course: Course, paths: tuple[str, ...]) -> Course:
    """Each instance is a stage of its own, so it is retried, resumed and paid for alone. The stage then joins them."""
    stages: list[Stage] = []
    units: dict[str, Unit] = {}
    for stage in course.pipeline.stages:
        basis = stage.partition_basis if stage.agent else None
        parts = partition(paths or folders_of(stage.touches), basis, stage.instance_cap) if basis else []
        if len(parts) < 2:
            stages.append(stage)
            continue
        own = {f"{stage.id}#{n}": Unit(stage.id, f"{stage.agent}#{n}", part) for n, part in enumerate(parts, 1)}
        stages += [replace(stage, id=name, success_criteria=()) for name in own]
        stages.append(
            Stage(
                stage.id,
                builtin="join",
                mode="plan",
                needs=tuple(own),
                outputs=stage.outputs,
                success_criteria=stage.success_criteria,
            )
        )
        units |= own
    return replace(course, pipeline=replace(course.pipeline, stages=tuple(stages)), units=units)


def _leading_to_the_change(pipeline: Pipeline) -> frozenset[str]:
    """The stages that make the change, and those before the first of them. A review between two still runs."""
    makers = {stage.id for stage in pipeline.stages if stage.makes_the_change}
    first = (pipeline.ancestors[name] for name in makers if makers.isdisjoint(pipeline.ancestors[name]))
    return frozenset(makers).union(*first)


def _with_scrutiny_of(owed: Pipeline, pipeline: Pipeline) -> Pipeline:
    """Add whatever ``owed`` would do to a change, and ``pipeline`` would not."""

    def job(stage: Stage) -> tuple[str | None, ...]:
        return stage.agent, stage.run, stage.check, stage.condition

    moot, own_moot = _leading_to_the_change(owed), _leading_to_the_change(pipeline)
    stages = list(pipeline.stages)
    binding = {job(stage): stage.id for stage in stages if stage.id not in own_moot and not stage.optional}
    names: dict[str, str] = {}
    for stage in (stage for stage in owed.in_order if stage.id not in moot):
        twin = binding.get(job(stage)) or binding.get(job(replace(stage, condition=None)))
        names[stage.id] = twin or _free_name(stage.id, {each.id for each in stages})
        if not twin:
            needs = tuple(names[need] for need in stage.needs if need in names)
            stages.append(replace(stage, id=names[stage.id], needs=needs or _makers(pipeline), feedback_loop=None))
    return replace(pipeline, stages=tuple(stages))


def _with_reviewer(agent: str, pipeline: Pipeline, is_request: bool) -> Pipeline:
    """After the last edit, and after the checks that would make a review a waste or a leak."""
    editors = (stage.id for stage in pipeline.stages if is_request and stage.may_edit)
    gates = (stage.id for stage in pipeline.stages if stage.check in ("secrets", "test"))
    makers = _makers(pipeline)
    reviewer = Stage(
        _free_name(agent, pipeline.by_id),
        _REVIEW_GOAL,
        agent=agent,
        mode="plan",
        needs=tuple(dict.fromkeys([*makers, *editors, *gates])),
        inputs=(CODE_CHANGES,),
        feedback_loop=FeedbackLoop(makers[-1]) if makers else None,
    )
    return replace(pipeline, stages=(*pipeline.stages, reviewer))


def _makers(pipeline: Pipeline) -> tuple[str, ...]:
    return tuple(stage.id for stage in pipeline.stages if stage.makes_the_change)


def _free_name(wanted: str, taken: Collection[str]) -> str:
    return next(name for number in count(1) if (name := f"{wanted}-{number}" if number > 1 else wanted) not in taken)

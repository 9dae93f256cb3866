"""Whether a stage whose turn has come runs, and if not, why."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from orch_ci.agents.casting import Casting
from orch_ci.config.expressions import ExpressionError
from orch_ci.config.models.pipeline import Stage
from orch_ci.config.models.settings import Settings
from orch_ci.engine.course.budget import why_unaffordable
from orch_ci.engine.course.chart import chart_course
from orch_ci.engine.course.course import Course
from orch_ci.engine.course.facts import Facts
from orch_ci.engine.project import Project
from orch_ci.engine.stages.command import PROJECT_COMMANDS, command_of
from orch_ci.engine.tasks.definition import Definition, Unit
from orch_ci.engine.tasks.task import Event, Task
from orch_ci.engine.trust import Terms
from orch_ci.errors import UnavailableError

ALREADY_MADE = "the change is already made"
UNCALLED_FOR = "it runs only if"


@dataclass(frozen=True)
class Readiness:
    course: Course
    settings: Settings
    casting: Casting
    terms: Terms

    def require_backends(self, is_ours: Callable[[str], bool] = lambda _: True) -> None:
        """Before the first stage, so that a task is not left half done for want of one."""
        course = self.course
        for stage in (*course.pipeline.stages, *map(course.moulds.__getitem__, sorted(course.late))):
            edits = course.edits(stage)
            is_moot = stage.id in course.done_by_author and not edits
            if not stage.agent or stage.optional or is_moot or not is_ours(stage.id):
                continue
            has_one = self.casting.available(course.cast_as(stage, self.settings), edits=edits)
            if not has_one and (edits or course.gives_the_plan(stage)):
                raise UnavailableError(
                    f"The stage {stage.id} {'edits code' if edits else 'writes the plan'}, and no back end plays "
                    f"{stage.agent}. Name one with --backend, or under agents in configurations/orch-ci.yml."
                )

    def why_not(self, stage: Stage, task: Task, facts: Facts | None) -> Event | None:
        """The event that takes the place of running the stage. Without ``facts``, its condition is taken to hold."""

        def skip(cause: str, *, warn: bool = False) -> Event:
            return Event(stage=stage.id, state="skipped", cause=cause, warning=cause if warn else None)

        sent_back = any(task.stages[name].feedback_from for name in self.course.instances_of(stage.id) or [stage.id])
        if stage.id in self.course.done_by_author and not sent_back:
            return skip(ALREADY_MADE)
        if task.definition.demands.nothing_to_check:
            return skip("there is nothing to check")
        try:
            if facts and stage.condition is not None and not self._is_called_for(stage, task, facts):
                return skip(f"{UNCALLED_FOR} {stage.condition}")
        except ExpressionError as error:
            cause = f"its condition cannot be decided: {error}"
            return Event(stage=stage.id, state="failed", cause=cause, error_kind="validation_error")
        if stage.agent and (absent := self._absent(stage)):
            # A member of the team, whom nobody could foresee; or the one who must see a blocking issue mended.
            if (self.course.edits(stage) and not stage.optional) or task.stages[stage.id].objects:
                return Event(stage=stage.id, state="failed", cause=absent, error_kind="validation_error")
            return skip(f"{'not reviewed' if self.course.reviews(stage) else 'not run'}: {absent}", warn=True)
        return skip(unset) if (unset := self._unset(stage)) else None

    def over_budget(self, stage: Stage, task: Task) -> Event | None:
        cause = why_unaffordable(stage.id, task, self.course, self.settings.budget, self.terms)
        return Event(stage=stage.id, state="failed", cause=cause, error_kind="budget_exceeded") if cause else None

    def _is_called_for(self, stage: Stage, task: Task, facts: Facts) -> bool:
        """By its condition, or as the last seat of an agent who must join and has been passed over everywhere else."""
        if facts.calls_for(stage.condition or "true"):
            return True
        course = self.course
        written = {each.id: course.moulds.get(each.id, each) for each in course.pipeline.stages if "#" not in each.id}
        if not (own := written.pop(stage.id.partition("#")[0], None)) or course.edits(own):
            return False
        seated = {role for name, each in written.items() if task.stages[name].state != "skipped" for role in each.roles}
        required = {*facts.standing.names["always_include"], *task.definition.demands.mentioned}
        return not (required - seated).isdisjoint(own.roles)

    def _absent(self, stage: Stage) -> str | None:
        """A role that has back ends, and cannot do without them, fails when it is called."""
        role = self.course.cast_as(stage, self.settings)
        if not self.casting.names(role):
            return self.terms.bars_agents(self.settings) or f"no back end plays {stage.agent}"
        try:
            self.casting.available(role, edits=self.course.edits(stage))
        except UnavailableError as error:
            return str(error) if stage.optional else None
        return None

    def _unset(self, stage: Stage) -> str | None:
        commands = self.settings.commands
        if stage.check in PROJECT_COMMANDS:
            return None if command_of(stage, self.settings) else f"commands.{stage.check} is not set"
        if stage.check and self.settings.checks[stage.check].level == "ignore":
            return f"checks.{stage.check} is ignore"
        if stage.check == "regression-test" and not (commands.test_files or commands.test):
            return "commands.test is not set"
        return None


def readiness_for(project: Project, definition: Definition, units: Iterable[Unit] = ()) -> Readiness:
    options, is_request = definition.options, bool(definition.request)
    course = chart_course(
        definition.route, definition.demands, project.configuration, is_request=is_request, fix=options.fix
    )
    casting = Casting(project.settings, project.repository.root, options.backend)
    return Readiness(course.with_units(units), project.settings, casting, project.terms)

"""The operations on a task that the commands call: run, resume, retry, show, and the units of a matrix."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct, field

from orch_ci.engine.intake.create_task import (
    define,
    define_retry,
    define_runnable,
    find_or_record,
    find_or_record_retry,
    require_retriable,
    routed_task,
)
from orch_ci.engine.intake.forecast import forecast
from orch_ci.engine.intake.orchestrate import route_project, unfinished_task, with_documents
from orch_ci.engine.intake.routed_work import RoutedWork, WorkOrder, route_order
from orch_ci.engine.project import Project
from orch_ci.engine.reviews import dismissals
from orch_ci.engine.scheduler.listeners import Person
from orch_ci.engine.scheduler.masked_inputs import masked_sources
from orch_ci.engine.scheduler.run_scope import NO_STAGES, RunScope, find_unit, ready_units
from orch_ci.engine.scheduler.runner import Runner
from orch_ci.engine.scheduler.skipping import skip_rules_for
from orch_ci.engine.subtasks import (
    as_subtask,
    define_parent,
    find_subtasks,
    run_subtasks,
    runner_under_parent,
    subtask_runner,
    with_subtasks,
)
from orch_ci.engine.tasks import decisions
from orch_ci.engine.tasks.definition import Definition, Mode, Options
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.listing import later_try
from orch_ci.engine.tasks.record import read_task
from orch_ci.engine.tasks.results import TaskResult, describe
from orch_ci.engine.tasks.states import DONE_STATES, RETRIABLE_STATES
from orch_ci.engine.tasks.task import Task
from orch_ci.engine.workspace import Workspace
from orch_ci.errors import InvalidInputError
from orch_ci.git.change import uncommitted_paths
from orch_ci.git.commits import user_name
from orch_ci.git.repository import Repository
from orch_ci.outcomes import Dismissal
from orch_ci.system.environment import in_ci
from orch_ci.values import replace
from orch_ci.wording import series

UnitState = Literal["success", "failed", "waiting"]
_ALREADY_PASSED = "This exact work has already passed. Add --fresh to run it again."


class TaskService(Struct, frozen=True):
    workspace: Workspace
    runner: Runner = field(default_factory=Runner)
    on_task: Callable[[str], None] = lambda _: None  # Called with the id before the task runs, but not for subtasks.

    def run(self, order: WorkOrder, options: Options, *, fresh: bool = False, defer: bool = False) -> TaskResult:
        """Route the work, record its task and run it. With ``defer``, leave the running to the jobs of a matrix."""
        routed = self._route(order, options)
        parts = {name: (each.project, define_runnable(each, options, deferred=defer)) for name, each in routed.items()}
        for each in routed.values():
            self._note_uncommitted(each)
        project, definition = next(iter(parts.values()))
        if len(parts) > 1:
            project = self._host(project)
            ids = {
                name: (owner, find_or_record(owner, as_subtask(each, owner, project), fresh=fresh))
                for name, (owner, each) in parts.items()
            }
            definition = self._define_parent(project, ids)
        task_id = find_or_record(project, definition, fresh=fresh)
        self._note_if_ended(project, task_id, _ALREADY_PASSED)
        if defer:
            self._ready_units(project, task_id)
            return self._result(project, task_id)
        return self._run_to_end(project, task_id, options.mode)

    def orchestrate(self, options: Options, *, fresh: bool = False) -> TaskResult:
        project = self.workspace.project(Repository.find(self.workspace.directory).root)
        task_id = None if fresh else unfinished_task(project, options)
        if not task_id:
            options = with_documents(project, options, self._person(options))
            task_id = find_or_record(project, define_runnable(route_project(project, options), options), fresh=fresh)
            self._note_if_ended(project, task_id, _ALREADY_PASSED)
        return self._run_to_end(project, task_id, options.mode)

    def forecast(self, order: WorkOrder, options: Options) -> TaskResult:
        parts = self._route(order, options)
        forecasts = {name: forecast(routed, options) for name, routed in parts.items()}
        if len(parts) == 1:
            return next(iter(forecasts.values()))
        definitions = {name: (each.project, define(each, options, dry=True)) for name, each in parts.items()}
        parent = define_parent(self.workspace, self._host(next(iter(parts.values())).project), definitions)
        return with_subtasks(describe(routed_task(parent)), forecasts)

    def resume(self, given: str) -> TaskResult:
        return self._run_to_end(*self.workspace.find_task(given), None)

    def retry(self, given: str) -> TaskResult:
        """Run the work again as a new task, which a second ``retry`` finds. A parent keeps its successful subtasks."""
        project, task_id = self.workspace.find_task(given)
        task = read_task(project.store, task_id)
        require_retriable(task)
        if task.definition.subtasks:
            ids = find_subtasks(self.workspace, project, task)
            failed = [name for name, (owner, each) in ids.items() if read_task(owner.store, each).state != "success"]
            retries = {name: define_retry(*ids[name]) for name in failed}
            ids |= {name: (ids[name][0], find_or_record_retry(ids[name][0], each)) for name, each in retries.items()}
            retry_id = find_or_record(project, replace(self._define_parent(project, ids), original_task_id=task_id))
        else:
            retry_id = find_or_record_retry(project, define_retry(project, task_id))
        self._note_if_ended(project, retry_id, f"{task_id} has already been tried again, as {retry_id}.")
        return self._run_to_end(project, retry_id, None)

    def decide(self, given: str, decision: decisions.Decision, reason: str) -> TaskResult:
        """Apply the decision to the task, and to each of its subtasks that it can apply to."""
        project, task_id = self.workspace.find_task(given)
        decisions.decide(project, task_id, decision, reason)
        parent = read_task(project.store, task_id)
        for owner, subtask_id in find_subtasks(self.workspace, project, parent).values():
            subtask = read_task(owner.store, subtask_id)
            if parent.state == "cancelled" and not subtask.has_ended:
                decisions.decide(owner, subtask_id, decisions.cancel, reason)
            elif subtask.state == "waiting":
                decisions.decide(owner, subtask_id, decision, reason)
        return self._result(project, task_id)

    def dismiss(self, finding_id: str, reason: str) -> TaskResult:
        """Dismiss a finding in the user's name, and return the newest task that has it."""
        for project in map(self.workspace.project, self.workspace.roots):
            if found := dismissals.find_finding(project, finding_id):
                task_id, finding = found
                dismissals.dismiss(project, task_id, finding, Dismissal(user_name(project.repository), reason))
                return self._result(project, task_id)
        raise InvalidInputError(f"No recent task has a finding '{finding_id}'. orch-ci show ID lists a task's.")

    def show(self, given: str) -> TaskResult:
        project, task_id = self.workspace.find_task(given)
        result = self._result(project, task_id)
        if result.state in RETRIABLE_STATES and (later := later_try(project.store, read_task(project.store, task_id))):
            return replace(result, tried_again_as=later.id)
        return result

    def ready_units(self, given: str) -> tuple[str, list[str]]:
        """Return the task's id, and the units that could run now, each on a machine of its own."""
        project, task_id = self.workspace.find_task(given)
        return task_id, self._ready_units(project, task_id)

    def resume_unit(self, given: str, unit: str) -> tuple[TaskResult, UnitState]:
        """Run one unit, and return the task and the unit's state. A parent's units are its subtasks."""
        project, task_id = self.workspace.find_task(given)
        task = read_task(project.store, task_id)
        if task.definition.subtasks:
            subtasks = find_subtasks(self.workspace, project, task)
            if unit not in subtasks:
                raise InvalidInputError(f"The task has no unit '{unit}'. Name {series(subtasks, 'or')}.")
            runner = subtask_runner(self.runner, project, subtasks, unit, as_job=True)
            state = runner.run(*subtasks[unit]).task.state
            return self._result(project, task_id), state if state in ("success", "waiting") else "failed"
        scope = RunScope(whole=False, unit=find_unit(unit, task))
        runner = runner_under_parent(self.workspace, project, task, self.runner)
        state = _unit_state(runner.run(project, task_id, scope=scope).task, scope)
        return self._result(project, task_id), state

    def _ready_units(self, project: Project, task_id: str) -> list[str]:
        """Record the steps that cost nothing, such as skips and expansions, and return the units then ready."""
        task = read_task(project.store, task_id)
        if task.definition.subtasks:
            ids = find_subtasks(self.workspace, project, task)
            subtasks = {name: read_task(owner.store, each) for name, (owner, each) in ids.items()}
            return [name for name, each in subtasks.items() if not each.has_ended_or_failed and each.state != "waiting"]
        task = self.runner.run(project, task_id, scope=NO_STAGES).task
        if task.has_ended:
            return []
        graph = skip_rules_for(project, task.definition, task.units.values()).graph
        # Another machine would lack a masked value, so a stage that reads one is left to the job that gathers.
        return [
            each for each in ready_units(task, graph) if not masked_sources(graph.pipeline.by_id[each], task, graph)
        ]

    def _note_uncommitted(self, routed: RoutedWork) -> None:
        repository = routed.project.repository
        if in_ci() or not routed.work.change.head or routed.work.change.head != repository.resolve("HEAD"):
            return
        folder = routed.project.folder  # The configuration is read as it is on disk.
        if edited := [path for path in uncommitted_paths(repository) if folder not in (repository.root / path).parents]:
            advice = "Commit them" if routed.work.request else "Commit them, or stage them and add --staged"
            self.runner.listener.note(f"Uncommitted edits to {series(edited, most=3)} are left out. {advice}.")

    def _note_if_ended(self, project: Project, task_id: str, note: str) -> None:
        if read_task(project.store, task_id).has_ended:
            self.runner.listener.note(note)

    def _person(self, options: Options) -> Person | None:
        return self.runner.person if options.mode == "hitl" else None

    def _route(self, order: WorkOrder, options: Options) -> dict[str, RoutedWork]:
        person = self._person(options)
        return route_order(self.workspace, order, options, person.choose if person else None)

    def _host(self, first: Project) -> Project:
        """Return the project that records a parent. A folder of repositories has no record, so it uses the first's."""
        return self.workspace.project(self.workspace.home) if self.workspace.home else first

    def _define_parent(self, host: Project, ids: dict[str, tuple[Project, str]]) -> Definition:
        parts = {name: (owner, read_task(owner.store, each).definition) for name, (owner, each) in ids.items()}
        return define_parent(self.workspace, host, parts)

    def _run_to_end(self, project: Project, task_id: str, mode: Mode | None) -> TaskResult:
        self.on_task(task_id)
        task = read_task(project.store, task_id)
        if not task.definition.subtasks:
            return runner_under_parent(self.workspace, project, task, self.runner).run(project, task_id, mode).result()
        run_subtasks(self.workspace, project, task_id, self.runner, mode)
        return self._result(project, task_id)

    def _result(self, project: Project, task_id: str) -> TaskResult:
        journal = Journal.open(project, task_id)
        subtasks = find_subtasks(self.workspace, project, journal.task)
        parts = {name: Journal.open(*each).result() for name, each in subtasks.items()}
        return with_subtasks(journal.result(), parts) if parts else journal.result()


def _unit_state(task: Task, scope: RunScope) -> UnitState:
    states = {run.state for name, run in task.stages.items() if scope.runs(name)}
    if states.issubset(DONE_STATES):
        return "success"
    if "failed" in states or task.has_ended:
        return "failed"
    if "waiting" in (*states, task.state):
        return "waiting"
    needs = (need for stage in task.outline if scope.runs(stage.id) for need in stage.needs if not scope.runs(need))
    unmet = dict.fromkeys(need for need in needs if not task.stages[need].is_done)
    why = f": it needs {series(unmet)}" if unmet else ""
    raise InvalidInputError(f"{scope.unit} is not ready{why}. Run orch-ci matrix to list those that are.")

"""Start or resume an assignment's task, and leave a note of it for the job that publishes."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from msgspec import Struct

from orch_ci.engine.intake.forecast import forecast_route
from orch_ci.engine.intake.routed_work import WorkOrder, route_order, whole_route
from orch_ci.engine.project import Project
from orch_ci.engine.scheduler.runner import Runner
from orch_ci.engine.service import TaskService, UnitState
from orch_ci.engine.tasks import decisions
from orch_ci.engine.tasks.definition import Options
from orch_ci.engine.tasks.record import read_task
from orch_ci.engine.tasks.results import TaskResult
from orch_ci.engine.tasks.task import now
from orch_ci.engine.workspace import Workspace, open_workspace
from orch_ci.errors import NoSuchTaskError, UnavailableError
from orch_ci.git.ci_range import ci_event_change
from orch_ci.git.repository import Repository
from orch_ci.github.events import Assignment
from orch_ci.github.handover import Handover, Note
from orch_ci.github.job import Inputs, Job
from orch_ci.github.record_sync import (
    collect_subtasks,
    fetch_attempts,
    fetch_task,
    push_task,
    return_subtasks,
    subtasks_of,
)
from orch_ci.github.rest.api import GitHub
from orch_ci.github.run_job.cancel_watcher import watching_for_cancel
from orch_ci.github.thread.commands import DeclinedError
from orch_ci.github.thread.ledger import Ledger, ledger_of, open_pull_of
from orch_ci.report.progress import LogProgress
from orch_ci.routing.route import Route
from orch_ci.routing.work import Overrides
from orch_ci.system.environment import model_keys
from orch_ci.values import replace
from orch_ci.wording import series


class Step(Struct, frozen=True):
    action: Literal["start", "resume", "retry", "approve"]
    task_id: str = ""


def next_step(assignment: Assignment, ledger: Ledger) -> Step:
    """Decide what to do about an assignment, given the thread's ledger."""
    command, entry = assignment.command, ledger.latest(assignment.head)
    if command and assignment.is_from_fork:
        raise DeclinedError(
            "A comment's job has secrets, so it never runs a fork's code. "
            "Re-run the pull request's own job, or push the commits to a branch of this repository."
        )
    if assignment.task_id:
        return Step("resume", assignment.task_id)
    if not command:
        return Step("start")
    if command.verb == "approve":
        ledger.require_seen(assignment.head, command)
        if not entry or entry.state != "waiting":
            raise DeclinedError("Nothing here waits for approval.")
        return Step("approve", entry.task)
    if command.verb == "retry" and entry and entry.task:
        if entry.state in ("success", "waiting"):
            raise DeclinedError(f"There is nothing to retry: the task is {entry.state}. /orch run starts a new one.")
        return Step("resume" if entry.is_cut_off else "retry", entry.task)
    return Step("start")


class _MissingRecordError(NoSuchTaskError):
    pass


@dataclass
class Worker:
    job: Job
    github: GitHub
    inputs: Inputs
    assignment: Assignment
    warn: Callable[[str], None]
    note: Note = field(default_factory=Note)
    ledger: Ledger = field(default_factory=Ledger)
    units: Sequence[str] = ()  # Those that plan mode has left for other jobs.
    unit_state: UnitState | None = None
    _rules: str | None = None
    _began: str = field(default_factory=now)

    def route(self) -> Route:
        with open_workspace(Path.cwd(), self.inputs.config, ci_policy=self.assignment.ci_policy) as workspace:
            return forecast_route(workspace, route_order(workspace, self._order, self._options), self._options)

    def work(self) -> TaskResult:
        inputs, assignment = self.inputs, self.assignment
        self.ledger = self._read_ledger()
        step = next_step(replace(assignment, task_id=inputs.task or assignment.task_id), self.ledger)
        if assignment.command and assignment.command.verb == "dismiss":  # The job that publishes stores it.
            self.ledger = self.ledger.with_dismissal(assignment.command)
        if step.action == "start" and not assignment.command:
            self._require_first_label()
        try:
            return self._work(step)
        except _MissingRecordError as lost:
            if not assignment.command:
                raise
            if step.action == "approve":
                raise DeclinedError(f"{lost} Then /orch run starts a task that can be approved.") from None
            return self._work(Step("start"))

    def _work(self, step: Step) -> TaskResult:
        inputs, assignment = self.inputs, self.assignment
        spent = self.ledger.spent(but=None if step.action == "retry" else step.task_id or None)
        ci_policy = replace(
            assignment.ci_policy,
            spent_usd=spent if assignment.number else None,
            refusals=self.ledger.refusals,
            overridden=self.ledger.overridden,
            reviews=self.ledger.reviews,
            dismissed=self.ledger.dismissed,
            may_push=inputs.push and inputs.mode != "all" and not assignment.is_from_fork,
        )
        with open_workspace(
            Path.cwd(), inputs.config, push=inputs.push, warn=self.warn, ci_policy=ci_policy
        ) as workspace:
            project = workspace.project(Repository.find(Path.cwd()).root)
            self._rules = project.ci_policy.trusted_commit
            self._require_no_keys(project)
            with watching_for_cancel(project, assignment, self.job.repository, inputs.login, lambda: self.note.task_id):
                task = self._run_step(step, workspace, project)
            self.write_note(task_id=task.task_id)
            if task.subtasks and project.pushes:
                collect_subtasks(project, task.task_id, inputs.config)
                for subtask in task.subtasks:
                    push_task(project, subtask.task_id, with_commits=False)
            return task

    def write_note(self, **fields: str) -> None:
        """Write the note at once, since a job can be killed at any moment."""
        self.note = Note(
            **{"task_id": self.note.task_id, **fields},
            thread=self.assignment.number,
            base=self.assignment.base,
            rules=self._rules,
            began=self._began,
        )
        if self.inputs.handover:
            Handover(self.inputs.handover).write(self.note)

    def _run_step(self, step: Step, workspace: Workspace, project: Project) -> TaskResult:
        service = TaskService(
            workspace,
            Runner(listener=LogProgress(), artifacts=self.inputs.artifacts),
            lambda task_id: self.write_note(task_id=task_id),
        )
        if step.action == "start":
            if self.job.is_rerun:
                parts = route_order(workspace, self._order, self._options)
                fetch_attempts(project, parts.values(), whole_route(workspace, parts))
            if self.inputs.mode != "plan":
                return service.run(self._order, self._options)
            task_id = service.run(self._order, self._options, defer=True).task_id
        else:
            task_id = self._find(project, step.task_id)
            if self.inputs.task:  # It is a later job of a matrix, and the work began with the first.
                self._began = read_task(project.own_store, task_id).definition.started_at
        # One that passed, but whose work could not be delivered, only has to be published again.
        if step.action == "retry" and service.show(task_id).state != "success":
            return service.retry(task_id)
        self.write_note(task_id=task_id)
        if step.action == "approve" and (command := self.assignment.command):
            service.decide(
                task_id, lambda journal, _, reason: decisions.approve(journal, command.by, reason), command.argument
            )
        if self.inputs.mode == "plan":
            self.units = service.ready_units(task_id)[1]
            return service.show(task_id)
        if self.inputs.unit:
            task, self.unit_state = service.resume_unit(task_id, self.inputs.unit)
            return task
        return service.resume(task_id)

    def _find(self, project: Project, given: str) -> str:
        if project.ci_policy.ci_event:  # Fetch all of the change, or a shallow clone makes it look smaller.
            ci_event_change(project.repository, project.ci_policy.ci_event)
        fetch_task(project, given)
        if self.inputs.handover:
            given = Handover(self.inputs.handover).receive(project, given)
        found = next(iter(project.own_store.ids(given)), None) or fetch_task(project, given)
        if found and all(project.own_store.ids(each.task_id) for each in subtasks_of(project, found)):
            return_subtasks(project, found, self.inputs.config)
            return found
        raise _MissingRecordError(f"The record on origin lacks {given}. Set push: true on the step that publishes.")

    def _read_ledger(self) -> Ledger:
        """Read the thread's ledger. Only a command needs it: checks must run even if the token may not read it."""
        if not self.assignment.number or not os.environ.get("GITHUB_TOKEN"):
            return Ledger()
        try:
            return ledger_of(self.github, self.assignment.number).for_base(self.assignment.base)
        except UnavailableError as error:
            if self.assignment.command:
                raise
            self.warn(f"Earlier costs, refusals and overrides are not known. {error}")
            return Ledger()

    def _require_first_label(self) -> None:
        if pull := open_pull_of(self.github, self.ledger):
            raise DeclinedError(f"{pull.html_url} is still open, so nothing was done. /orch run starts anew.")
        asked, entry = self.assignment.labelled_at, self.ledger.latest("")
        if asked and entry and entry.task and entry.at > asked and not self.job.is_rerun:
            raise DeclinedError(
                "The label came again before this result, so nothing more was done. /orch run starts anew."
            )

    def _require_no_keys(self, project: Project) -> None:
        keys = model_keys(project.settings.backend_keys)
        if keys and self.assignment.is_in_queue:
            raise UnavailableError(
                f"The merge queue may hold a fork's code, which would run beside {series(keys)}. Withhold it there: "
                f"{keys[0]}: ${{{{ github.event_name != 'merge_group' && secrets.{keys[0]} || '' }}}}"
            )
        if keys and self.assignment.is_from_fork:
            raise UnavailableError(
                f"A fork's code would run beside {series(keys)}. "
                "Turn off sending secrets to workflows from forks, in the repository's Actions settings."
            )

    @property
    def _order(self) -> WorkOrder:
        command, request = self.assignment.command, self.assignment.request
        named = command.argument if command and command.verb == "pipeline" else None
        if request:
            return WorkOrder(request, overrides=Overrides(named or self.inputs.pipeline))
        # A command only adds a pipeline. Skipping a review takes an override, which has a name and a reason.
        added = named or self.ledger.added_pipeline(self.assignment.head)
        return WorkOrder(overrides=Overrides(self.inputs.pipeline, added_pipeline=added))

    @property
    def _options(self) -> Options:
        command = self.assignment.command
        return Options(fix=bool(command and command.verb == "fix" and self.assignment.pull), strict=self.inputs.strict)

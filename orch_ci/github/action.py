"""One step of a workflow: read its event, run or publish as the mode says, and work out the exit code."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from orch_ci.engine.project import Project
from orch_ci.engine.tasks.record import read_task
from orch_ci.engine.tasks.results import TaskResult
from orch_ci.engine.tasks.task import now
from orch_ci.engine.trust import CiPolicy
from orch_ci.engine.workspace import open_project
from orch_ci.errors import NoSuchTaskError, OrchError, UsageError
from orch_ci.github.comment_and_summary import PageContext, summary_page
from orch_ci.github.events import Assignment, IgnoredError, pull_assignment, read_assignment, read_pull
from orch_ci.github.handover import Handover, Note
from orch_ci.github.job import Inputs, Job, step_outputs, write_outputs, write_summary
from orch_ci.github.publish_job.publisher import Publisher
from orch_ci.github.publish_job.statuses import withdraw_pass
from orch_ci.github.record_sync import collect_subtasks, fetch_task, is_lost
from orch_ci.github.rest.api import GitHub
from orch_ci.github.rest.client import Client, RefusedError
from orch_ci.github.run_job.worker import Worker
from orch_ci.github.thread.commands import DeclinedError
from orch_ci.github.thread.conclusion import Conclusion, conclude, entry_of
from orch_ci.github.thread.ledger import ERROR, LedgerEntry
from orch_ci.markup import render
from orch_ci.routing.route import Route
from orch_ci.system.ci_event import CiEvent
from orch_ci.values import replace


@dataclass
class ActionResult:
    route: Route | None = None  # A task's result, unless it was only routed.
    task_id: str | None = None  # The task that was published.
    conclusion: Conclusion | None = None
    comment_url: str | None = None
    pull_request_url: str | None = None
    notices: list[str] = field(default_factory=list)
    error: OrchError | None = None  # To raise once the rest is shown.
    exit_code: int = 0

    @property
    def distinct_notices(self) -> list[str]:
        """Return each notice once, without one that only repeats the error."""
        return [each for each in dict.fromkeys(self.notices) if each and not (self.error and each == str(self.error))]


class Action:
    def __init__(self, inputs: Inputs, warn: Callable[[str], None]) -> None:
        self._inputs, self._warn = inputs, warn
        self._job = Job.current()
        self._github = GitHub(Client(self._job.repository), inputs.login)
        self._handover = Handover(inputs.handover) if inputs.handover else None
        self._result = ActionResult()

    def handle_event(self) -> ActionResult:
        mode = "publish" if self._job.event == "workflow_run" else self._inputs.mode
        if self._inputs.mode == "export":
            self._export()
            return self._result
        write_outputs(step_outputs(None))
        if self._inputs.mode == "withdraw":
            return self._withdraw()
        note = (self._handover and self._handover.read()) or Note()
        try:
            if mode == "publish" and self._job.event == "schedule" and not note.thread:
                raise IgnoredError("The other job found nothing to finish.")
            assignment = read_assignment(self._job, self._github, self._issue_label, note.thread)
        except IgnoredError as ignored:
            return ActionResult(notices=[str(ignored)])
        if mode == "publish":
            self._receive_and_publish(assignment, note)
        elif mode == "route":
            self._route(assignment)
        else:
            self._work(assignment, and_publish=mode == "all")
        return self._result

    def publish_task(self, given: str, number: int | None) -> ActionResult:
        """Publish a task from this machine's record or from origin's, whatever the current event is."""
        with self._project(CiPolicy()) as project:
            if not (task_id := fetch_task(project, given)):
                raise NoSuchTaskError(f"There is no task '{given}'. Run orch-ci status to list them.")
            task = read_task(project.own_store, task_id)
        definition = task.definition
        if definition.request:
            base = self._github.default_branch()
            assignment = Assignment(number=number, request=definition.request, target=base)
        elif not definition.head:
            raise UsageError(f"{task_id} checked the index, which GitHub does not have. Commit it, and run again.")
        elif number:
            assignment = pull_assignment(self._github.pull(number))
        else:
            pull = next((each for each in self._github.open_pulls() if each.head.sha in task.tips), None)
            assignment = pull_assignment(pull) if pull else Assignment(CiEvent("manual", definition.head))
        with self._project(CiPolicy(assignment.ci_event)) as project:
            collect_subtasks(project, task_id, self._inputs.config)
            self._publish(project, replace(assignment, task_id=task_id), Note(task_id, began=now()))
        return self._result

    def _withdraw(self) -> ActionResult:
        try:
            pull = read_pull(self._job, self._github)
        except IgnoredError as ignored:
            return ActionResult(notices=[str(ignored)])
        with self._project(CiPolicy(pull.ci_event)) as project:
            wanted = project.settings.github
        if wanted.enforce:
            withdraw_pass(self._github, pull, wanted.status_context, self._job.run_url)
        return self._result

    def _route(self, assignment: Assignment) -> None:
        route = self._result.route = Worker(self._job, self._github, self._inputs, assignment, self._warn).route()
        write_outputs(step_outputs(route))
        write_summary(render("github/route.md.j2", {"task": route}))

    def _work(self, assignment: Assignment, *, and_publish: bool) -> None:
        worker, result = Worker(self._job, self._github, self._inputs, assignment, self._warn), self._result
        try:
            if assignment.needs_work:
                result.route = worker.work()
        except DeclinedError as declined:
            worker.write_note(refusal=str(declined))
            result.notices.append(str(declined))
        except OrchError as error:
            worker.write_note(error=str(error))
            result.error = error
        finally:  # After a signal too, in the few seconds that GitHub leaves us.
            with self._project(CiPolicy(assignment.ci_event)) as project:
                if and_publish:
                    collect_subtasks(project, worker.note.task_id, self._inputs.config)
                    self._publish(project, assignment, worker.note, may_be_read_only=True)
                self._finish_job(project, assignment, worker)
                self._waive_error(project)

    def _finish_job(self, project: Project, assignment: Assignment, worker: Worker) -> None:
        result, enforce = self._result, project.settings.github.enforce
        task = result.route if isinstance(result.route, TaskResult) else None
        if task:
            write_outputs(step_outputs(task, worker.units))
        if task and (self._inputs.mode == "plan" or self._inputs.unit):  # A later job gathers and concludes.
            result.exit_code = int(worker.unit_state == "failed" and enforce)
            return
        if task or worker.note.error:
            entry = entry_of(task, assignment.head) if task else LedgerEntry(ERROR, "", assignment.head)
            conclusion = conclude(assignment.head, worker.ledger.with_entry(entry), enforce=enforce)
            if result.conclusion and result.conclusion.kind == "overridden":
                conclusion = result.conclusion
            notes = [*filter(None, [worker.note.error]), *result.distinct_notices]
            lost = not self._handover and is_lost(project, entry)  # Else another job may yet push it.
            page_context = PageContext.of(self._job, assignment, project, lost)
            write_summary(summary_page(page_context, conclusion, task, notes))
            result.conclusion = result.conclusion or conclusion
            result.exit_code = {"success": 0, "pending": 3}.get(conclusion.status[0], 1)

    def _waive_error(self, project: Project) -> None:
        """Turn the error into a notice if ``github.enforce`` is off."""
        if self._result.error and not project.settings.github.enforce:
            self._result.notices.append(str(self._result.error))
            self._result.error = None

    def _export(self) -> None:
        if not self._handover:
            raise UsageError("Exporting needs a folder. Give --handover.")
        if (note := self._handover.read()) and note.task_id:
            # The same rules give the same store. This step has no token, so it cannot ask origin for them.
            ci_policy = CiPolicy(CiEvent("proposal", note.rules, note.rules)) if note.rules else None
            with open_project(Path.cwd(), self._inputs.config, to_read=True, ci_policy=ci_policy) as project:
                collect_subtasks(project, note.task_id, self._inputs.config)
                self._result.notices += self._handover.export(project, note.task_id).warnings

    def _receive_and_publish(self, assignment: Assignment, note: Note) -> None:
        if not self._handover:
            raise UsageError("Publishing needs the folder that the other job left. Give the handover input.")
        if assignment.forks_run and note == Note():
            self._handover.download(self._github, assignment.forks_run)
            note = self._handover.read() or note
        with self._project(CiPolicy(assignment.ci_event, records_locally=assignment.is_from_fork)) as project:
            if note.task_id:
                if not assignment.is_from_fork:
                    fetch_task(project, note.task_id)
                note = replace(note, task_id=self._handover.receive(project, note.task_id))
            self._publish(project, assignment, note)
            self._waive_error(project)

    def _publish(self, project: Project, assignment: Assignment, note: Note, *, may_be_read_only: bool = False) -> None:
        publisher, result = Publisher(self._job, self._github, project, assignment, self._inputs.push), self._result
        publisher.publish(note)
        result.task_id, result.conclusion = note.task_id or None, publisher.conclusion
        result.comment_url = publisher.comment.html_url if publisher.comment else None
        result.pull_request_url = publisher.opened.html_url if publisher.opened else None
        errors = {str(error): error for error in publisher.errors}
        for error in errors.values():
            if not result.error and not (may_be_read_only and isinstance(error, RefusedError)):
                result.error = error
        result.notices += [*publisher.notes, publisher.refusal, *errors]

    def _issue_label(self) -> str:
        with self._project(CiPolicy()) as project:
            return project.settings.github.issue_label

    @contextmanager
    def _project(self, ci_policy: CiPolicy) -> Iterator[Project]:
        """Open the project even if its configuration has errors, since those must be published too."""
        ci_policy = replace(ci_policy, may_push=False)
        with open_project(Path.cwd(), self._inputs.config, to_read=True, ci_policy=ci_policy) as project:
            yield project

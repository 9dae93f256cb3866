"""The job that holds the write token. It runs nothing of the change, and checks what it was handed."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import replace

from orch_ci.ci import delivery, marks, pages
from orch_ci.ci.assignments import Assignment, ledger_of
from orch_ci.ci.commands import Command
from orch_ci.ci.handover import Note
from orch_ci.ci.hub import Hub
from orch_ci.ci.job import Job
from orch_ci.ci.ledger import ERROR, MARKER, Entry, Ledger, Waiver, read_ledger
from orch_ci.ci.records import close_task, fetch_task, push_task
from orch_ci.ci.resources import Comment, Pull, Status
from orch_ci.ci.steps import DeclinedError, needs_work, require_seen
from orch_ci.ci.verdicts import Verdict, entry_of, judge, lacks_agents
from orch_ci.engine.project import Project
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.results import TaskResult
from orch_ci.engine.tasks.states import ENDS
from orch_ci.engine.tasks.task import now
from orch_ci.errors import InvalidInputError, UnavailableError
from orch_ci.git.history import find_commit, obtain
from orch_ci.git.occasions import occasion_change
from orch_ci.wording import shorten


@dataclass
class Publisher:
    """Each part is tried whatever became of the others, and ``faults`` has those that failed."""

    job: Job
    hub: Hub
    project: Project
    assignment: Assignment
    push: bool
    faults: list[UnavailableError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # For the people on the thread.
    comment: Comment | None = None
    opened: Pull | None = None
    verdict: Verdict | None = None
    _ledger: Ledger = field(default_factory=Ledger)
    _record: str | None = None

    def publish(self, note: Note) -> None:
        journal = self._checked(note.task_id) if note.task_id else None
        head = self.assignment.head
        entry, task = self._deliver(journal) if journal else (None, None)
        if not entry and not note.refusal and needs_work(self.assignment):
            entry = Entry(ERROR, "" if note.error else "its job left no result", head, at=_this_second())
        self.notes += [shorten(note.error, 1000)] if note.error else []
        is_known = self._recall()
        if entry:
            head = self._enter(entry)
        self._answer(note.refusal)
        if entry and entry.head != head:  # A later push has made it old news.
            self._comment(None, head, is_known, keep=True)
        else:
            self._comment(task, head, is_known, keep=not entry)
            self._mark(task, head)

    @property
    def _pushes(self) -> bool:
        """A fork's record is a stranger's file, and does not go into the repository."""
        return (self.push or self.project.settings.state.push) and not self.assignment.is_from_fork

    @cached_property
    def _setting(self) -> pages.Setting:
        return pages.Setting.of(self.job, self.assignment, self.project)

    def _checked(self, task_id: str) -> Journal:
        """The task, if it is about what the event is about."""
        assignment = self.assignment
        if not self.project.own_store.ids(task_id):
            raise InvalidInputError(f"The other job names {task_id}, but left no record of it. Run that job again.")
        journal = Journal.open(self.project, task_id)
        definition = journal.task.definition
        if assignment.is_from_fork:
            fits = definition.head == journal.task.tip == assignment.head and not definition.request
        elif assignment.request or assignment.task_id:
            fits = bool(definition.request) == bool(assignment.request) or not assignment.number
        else:  # A command takes the head as it was in the other job, which may be another by now.
            fits = not definition.request and (definition.head == assignment.head or bool(assignment.command))
        if not fits:
            raise InvalidInputError(f"{task_id} is not the task of this event, so nothing was published.")
        return journal

    def _deliver(self, journal: Journal) -> tuple[Entry, TaskResult]:
        """The record first, so that no failure of GitHub's can lose it. Then the agent's commits."""
        assignment, repository, task = self.assignment, self.project.repository, journal.result()
        known = obtain(repository, assignment.head) if assignment.pull else find_commit(repository, "HEAD")
        problem = delivery.objection(self.project, journal.task, known)
        if self._pushes:
            with self._attempt():
                renamed = push_task(self.project, task.task_id, with_commits=not problem).renamed
                task = Journal.open(self.project, renamed.get(task.task_id, task.task_id)).result()
                self._record = self.job.record_url(task.task_id)
        head = "" if task.kind == "request" else journal.task.definition.start
        if task.state == "success" and task.branch and task.head and not problem:
            try:
                head = self._land(task, head, task.head)
            except UnavailableError as error:
                self.faults.append(error)
                problem = str(error)
        skipped = assignment.is_draft and not self.project.settings.github.drafts and self._setting.has_agents
        held = "fork" if assignment.is_from_fork else "draft" if skipped and lacks_agents(task) else ""
        entry = entry_of(task, head, held, _this_second())
        if problem:
            self.notes.append(problem)
        elif self.opened or head not in ("", journal.task.definition.start):
            done = f"it is now pull request {self.opened.number}" if self.opened else "an agent's fix is pushed"
            entry = replace(entry, summary=", ".join(filter(None, [done, entry.summary])))
        if problem and task.state == "success":  # What passed is not what people have.
            entry = replace(entry, state="dead_letter", summary="the agent's work was not delivered")
        return entry, task

    def _land(self, task: TaskResult, head: str, tip: str) -> str:
        """The commit that the verdict is now on."""
        assignment = self.assignment
        if assignment.pull and assignment.head in (head, tip):
            delivery.push_branch(self.project, tip, assignment.pull.head.ref)
            self.notes.append(f"GitHub starts no other workflow for {tip[:7]}, or holds it for approval.")
            return tip
        if task.kind == "request" and task.branch:
            delivery.push_branch(self.project, tip, task.branch)
            base = assignment.base_branch or self.project.repository.current_branch() or "main"
            self.opened = delivery.open_pull(self.hub, self.job, task, base, assignment.number, self._record)
            self.notes.append(
                f"Opened {self.opened.html_url}{' as a draft, since there are warnings' * self.opened.draft}. GitHub "
                "holds its workflows until a maintainer approves them; an app's token as the token input avoids that."
            )
        return head

    def _recall(self) -> bool:
        """Whether we now know what our comment says, or that there is none."""
        with self._attempt():
            if self.assignment.number:
                self.comment = self.hub.own_comment(self.assignment.number, MARKER)
                self._ledger = read_ledger(self.comment.body if self.comment else "")
                return True
            if number := self.assignment.queued:  # An override for the pull request holds in the queue too.
                waiver = ledger_of(self.hub, number).override
                if waiver and waiver.head == self.hub.pull(number).head.sha:
                    self._ledger = Ledger(override=replace(waiver, head=self.assignment.head))
        return False

    def _enter(self, entry: Entry) -> str:
        """Add it to the ledger, and cancel all that a push has superseded. Gives the commit that counts now."""
        head = entry.head
        if self.assignment.pull:
            with self._attempt():
                current = self.hub.pull(self.assignment.pull.number).head.sha
                # GitHub takes a moment to show a push, ours too.
                is_our_push = current == self.assignment.head and entry.state == "success" and self._is_after(head)
                head = head if is_our_push else current
        self._ledger = self._ledger.with_entry(entry if entry.head == head else replace(entry, at=""))
        for old in self._ledger.entries:
            if old.head != head and (old.is_cut_off or old.state == "waiting"):
                self._close(old, "superseded", head[:7])
        return head

    def _is_after(self, commit: str) -> bool:
        return self.project.repository.ask("merge-base", "--is-ancestor", self.assignment.head, commit) is not None

    def _answer(self, refusal: str) -> None:
        if not (command := self.assignment.command):
            return
        try:
            if not needs_work(self.assignment):
                self._obey(command)
        except DeclinedError as declined:
            refusal = str(declined)
        self.notes += [f"{command.by}: {shorten(refusal, 500)}"] if refusal else []
        with self._attempt():
            self.hub.react(command.comment, "confused" if refusal else "+1")

    def _obey(self, command: Command) -> None:
        """The commands that run nothing."""
        head, ledger = self.assignment.head, self._ledger
        entry, waiver = ledger.latest(head), Waiver(head, command.by, command.argument)
        if command.fault:
            raise DeclinedError(command.fault)
        if command.verb == "override":
            if not self.assignment.pull:
                raise DeclinedError("An override passes a pull request's commit, and this is an issue.")
            require_seen(head, ledger, command)
            self._ledger = replace(ledger, override=waiver)
            self._end_in_record(entry, "overridden", command.by, command.argument)
        elif command.verb == "approve":
            require_seen(head, ledger, command)
            if not entry or entry.state != "success":
                raise DeclinedError("Only a fork's pass can be approved. To pass it anyway: /orch override REASON.")
            self._ledger = replace(ledger, approval=waiver)
        elif command.verb == "reject" and not (entry and (entry.state == "waiting" or entry.held == "fork")):
            raise DeclinedError("Nothing here waits for approval.")
        elif entry and (
            command.verb == "reject" or (command.verb == "cancel" and entry.state not in (*ENDS, "failed"))
        ):
            self._close(entry, "rejected" if command.verb == "reject" else "cancelled", command.by, command.argument)
        elif command.verb == "cancel":
            self.notes.append(f"{command.by} has cancelled. A job that is still at work stops within a minute.")

    def _close(self, entry: Entry, verb: str, who: str, reason: str = "") -> None:
        summary = shorten(": ".join(filter(None, [f"{verb} by {who}".removeprefix("cancelled "), reason])), 160)
        closed = replace(entry, state="cancelled", summary=summary)
        entries = tuple(closed if each == entry else each for each in self._ledger.entries)
        self._ledger = replace(self._ledger, entries=entries)
        self._end_in_record(entry, verb, who, reason)

    def _end_in_record(self, entry: Entry | None, verb: str, who: str, reason: str) -> None:
        if entry and entry.task and self._pushes:
            with self._attempt():
                if fetch_task(self.project, entry.task) and close_task(self.project, entry.task, verb, who, reason):
                    push_task(self.project, entry.task, with_commits=False)

    def _comment(self, task: TaskResult | None, head: str, is_known: bool, *, keep: bool) -> None:
        ledger, old, wanted, setting = self._ledger, self.comment, self.project.settings.github, self._setting
        self.verdict = judge(head, ledger, enforce=wanted.enforce)
        must_remember = ledger.spent() or self.verdict.state == "pending" or self.assignment.command or self.notes
        if not (is_known and self.assignment.number and (wanted.comment or old or must_remember)):
            return
        details = pages.details_in(old.body) if old and keep and ledger.latest(head) else ""
        details = pages.comment_details(setting, task, self._record) if task and wanted.comment else details
        body = pages.comment_page(setting, self.verdict, ledger, self.notes, details)
        with self._attempt():
            self.comment = self.hub.write_comment(self.assignment.number, MARKER, body, old)
            if self.comment.user and not self.comment.is_by(self.hub.login):
                raise UnavailableError(
                    f"The token is {self.comment.user.login}'s, so this comment will not be found again. "
                    "Give that name as the login input."
                )

    def _mark(self, task: TaskResult | None, head: str) -> None:
        wanted, pull = self.project.settings.github, self.opened or self.assignment.pull
        commit = task.head if task and self.opened else head
        if commit and self.verdict and self.verdict.kind != "unknown":
            with self._attempt():
                url = (self.comment and self.comment.html_url) or self._record or self.job.run_url
                self.hub.set_status(commit, Status(wanted.status_context, *self.verdict.status, url))
        if task and pull and wanted.labels:
            with self._attempt():
                marks.set_labels(self.hub, pull.number, task, self.project.configuration.table)
        if task and pull and wanted.review and task.findings and commit and commit == task.head:
            with self._attempt():
                base = occasion_change(self.project.repository, pull.occasion)[0].base
                marks.post_review(self.hub, pull.number, self.project.repository, base, commit, task.findings)

    @contextmanager
    def _attempt(self) -> Iterator[None]:
        try:
            yield
        except UnavailableError as error:
            self.faults.append(error)


def _this_second() -> str:
    """As GitHub writes the time of a comment."""
    return f"{now()[:19]}Z"

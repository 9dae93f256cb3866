"""Deliver a task and enter it in the ledger, then bring the comment, status, labels and review up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from orch_ci.engine.project import Project
from orch_ci.engine.reviews.history import reviews_in
from orch_ci.engine.reviews.refusals import standing
from orch_ci.engine.tasks.results import TaskResult
from orch_ci.engine.tasks.task import Task, now
from orch_ci.errors import UnavailableError
from orch_ci.git.ci_range import ci_event_change, with_current_base
from orch_ci.git.history import fetch_commit, find_commit
from orch_ci.github.comment_and_summary import PageContext, comment_details, comment_page, details_in
from orch_ci.github.events import Assignment
from orch_ci.github.handover import Note
from orch_ci.github.job import Job, github_now
from orch_ci.github.publish_job import delivery
from orch_ci.github.publish_job.labels import set_labels
from orch_ci.github.publish_job.review_threads import ReviewThreads
from orch_ci.github.publish_job.signing import signed_tip
from orch_ci.github.publish_job.statuses import context_for, shared_conclusion
from orch_ci.github.record_sync import cancel_task, fetch_task, is_lost, push_task
from orch_ci.github.rest.api import GitHub
from orch_ci.github.rest.resources import Comment, Pull, Status
from orch_ci.github.thread.commands import CommentCommand, DeclinedError
from orch_ci.github.thread.conclusion import Conclusion, conclude, entry_of, lacks_agents
from orch_ci.github.thread.finding_counts import tally_of
from orch_ci.github.thread.ledger import ERROR, MARKER, Ledger, LedgerEntry, Stop, ledger_of, open_pull_of, read_ledger
from orch_ci.github.thread.ledger_updates import LedgerUpdate, apply_command, stop_late_result, supersede
from orch_ci.outcomes import Judgement
from orch_ci.values import replace

_NO_RESULT = "its job left no result"
_SIGNED = "-signed"


@dataclass
class Publisher:
    """Publishes one result. Each part is tried even if another has failed, and ``errors`` collects the failures."""

    job: Job
    github: GitHub
    project: Project
    assignment: Assignment
    push: bool
    errors: list[UnavailableError] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # For the people on the thread.
    refusal: str = ""  # Why a command or a label was not followed.
    comment: Comment | None = None
    opened: Pull | None = None
    conclusion: Conclusion | None = None
    _ledger: Ledger = field(default_factory=Ledger)
    _refusals: list[Judgement] = field(default_factory=list)
    _reviews: list[Judgement] = field(default_factory=list)
    _record: str | None = None
    _pushed: str | None = None
    _began: str = ""  # Empty if the other job left nothing. Then any other job's result counts before this one.

    def publish(self, note: Note) -> None:
        assignment, entry, task = self.assignment, None, None
        self._began = min(note.began, now())
        if note.task_id:
            entry, task = self._deliver(delivery.checked_task(self.project, assignment, note))
        elif assignment.needs_work and (assignment.command or (assignment.request and note.refusal)):
            self.refusal = note.refusal or note.error or f"Nothing was done: {_NO_RESULT}."  # The status stays.
        elif assignment.needs_work:
            entry = LedgerEntry(ERROR, "" if note.error else _NO_RESULT, assignment.head, at=github_now())
        if entry and note.error:
            self.notes.append(note.error)
        comment_was_read = self._load_ledger()
        head, base = self._current_head_and_base(entry.head) if entry else (assignment.head, assignment.base)
        self._ledger = self._ledger.for_base(base, github_now()).with_refusals(self._refusals)
        if entry and base != (note.base or assignment.base):  # It was checked against another base, and is void.
            entry = replace(entry, head="")
        is_stale = bool(entry and self._enter(replace(entry, began=self._began), head))
        if assignment.command:
            self._handle_command(assignment.command)
        if is_stale:
            self._write_comment(None, head, comment_was_read, keep_details=True)
            if self._ledger.awaits_new_result(head):
                self._post_status_and_review(None, head)
        else:
            task = task and self._with_later_dismissals(task)
            self._write_comment(task, head, comment_was_read, keep_details=not entry)
            self._post_status_and_review(task, head)
        if assignment.command:  # Last, since it matters least, and an outage ends all further calls.
            with self._collecting_errors():
                self.github.react(assignment.command.comment, "confused" if self.refusal else "+1")

    def _enter(self, entry: LedgerEntry, head: str) -> bool:
        """Enter a result in the ledger. Return whether a later push, another base or a later job makes it stale."""
        is_late = self._ledger.is_late(entry)
        is_stale = is_late or entry.head != head
        ledger = self._ledger.with_entry(replace(entry, at="") if is_stale else entry, is_late=is_late)
        self._apply_update(supersede(head, ledger))
        if stop := self._stop_in(self._ledger):
            self._apply_update(stop_late_result(entry.task, self._ledger, stop))
        if entry.head and not (is_stale and self._ledger.latest(head)):
            self._ledger = self._ledger.with_reviews(self._reviews)
        return is_stale

    def _stop_in(self, ledger: Ledger) -> Stop | None:
        """Return the cancel or reject that came after this work was asked for, if there is one."""
        stop = ledger.stop
        return stop if stop and self._began and stop.applies_to(self.assignment.command, self._began) else None

    def _with_later_dismissals(self, task: TaskResult) -> TaskResult:
        """Close the findings that were dismissed while the task ran, or their threads would open again."""
        dismissed, findings = {each.id: each for each in self._ledger.dismissed}, []
        for finding in task.findings:
            if finding.status == "open" and finding.id in dismissed:
                finding = finding.dismissed_like(dismissed[finding.id])
            findings.append(finding)
        if task.state == "failed" and tuple(findings) != task.findings:
            self.notes.append("A finding was dismissed while this ran. /orch run takes that into account.")
        return replace(task, findings=tuple(findings))

    @property
    def _pushes(self) -> bool:
        """Say whether the record is pushed. A fork's never is, since a stranger wrote it."""
        return (self.push or self.project.settings.state.push) and not self.assignment.is_from_fork

    def _deliver(self, recorded: Task) -> tuple[LedgerEntry, TaskResult]:
        """Push the record first, so that no failure of GitHub's API can lose it, and then the agent's commits."""
        assignment, repository, task_id = self.assignment, self.project.repository, recorded.id
        known = fetch_commit(repository, assignment.head) if assignment.pull else find_commit(repository, "HEAD")
        subtasks = delivery.checked_subtasks(self.project, recorded)
        own = subtasks.get(".", recorded)  # The task that has this repository's commits.
        task = delivery.result_of(self.project, task_id)
        problem = delivery.why_undeliverable(task, own) or delivery.why_not_pushable(self.project, own, known)
        if self._pushes:
            with self._collecting_errors():
                for each in subtasks.values():
                    push_task(self.project, each.id, with_commits=each is own and not problem)
                task_id = push_task(self.project, task_id, with_commits=not problem).renamed.get(task_id, task_id)
                self._record = self.job.record_url(task_id)
        if task_id != recorded.id:  # Origin had another run under that id.
            task = delivery.result_of(self.project, task_id)
        head = "" if task.kind == "request" else recorded.definition.head or ""
        entry = entry_of(task, head, self._hold_reason(task), github_now())
        entry = replace(entry, added_pipeline=recorded.definition.overrides.added_pipeline)
        if assignment.pull:
            reviews = (review for each in (recorded, *subtasks.values()) for review in reviews_in(each))
            self._refusals = [review.judgement for review in standing(reviews)]
            self._reviews = [] if assignment.is_from_fork else delivery.checked_reviews(self.project, own)
            entry = replace(entry, refused=tuple(dict.fromkeys(each.diff for each in self._refusals))[-3:])
        if task.state == "success" and task.branch and not problem:
            try:
                if not (problem := self._why_not_wanted(task, entry, own)):
                    task, entry = self._push_work(task, entry, own)
            except UnavailableError as error:
                self.errors.append(error)
                problem = str(error)
        if problem:
            self.notes.append(problem)
        if problem and task.state == "success":  # What passed is not what people have.
            entry = replace(entry, state="dead_letter", summary="the agent's work was not delivered")
        return entry, task

    def _why_not_wanted(self, task: TaskResult, entry: LedgerEntry, own: Task) -> str | None:
        """Return what has happened since the task began that keeps its commits from being pushed, if anything."""
        assignment = self.assignment
        if assignment.number and (stop := self._stop_in(ledger_of(self.github, assignment.number))):
            return f"The agent's commits were not pushed: the task was {stop.verb} by {stop.by}."
        if task.kind == "request":
            return None
        if not assignment.pull:
            return "The agent's fix was not pushed, since it has no pull request to go to."
        if assignment.head not in (entry.head, own.tip):
            return "The agent's fix was not pushed, since the branch has moved on."
        if self.github.pull(assignment.pull.number).state != "open":
            return "The agent's fix was not pushed, since the pull request is closed."
        return None

    def _hold_reason(self, task: TaskResult) -> str:
        if self.assignment.is_from_fork:
            return "fork"
        settings = self.project.settings
        is_barred = self.assignment.is_draft and not settings.github.drafts and settings.agents
        return "draft" if is_barred and lacks_agents(task) else ""

    def _push_work(self, task: TaskResult, entry: LedgerEntry, own: Task) -> tuple[TaskResult, LedgerEntry]:
        """Push the agent's commits. Return the task with the head and the branch that people get."""
        assignment, branch = self.assignment, task.branch or ""
        if (pull := assignment.pull) and task.kind == "change":
            tip = own.tip
            if self.github.requires_signatures(pull.base.ref) or self.github.requires_signatures(pull.head.ref):
                tip = signed_tip(self.project, self.github, own, pull.head.ref)
                task = replace(task, head=tip)
            delivery.push_branch(self.project, tip, pull.head.ref)
            self.notes.append(f"GitHub starts no other workflow for {tip[:7]}, or holds it for approval.")
            self._pushed, entry, done = tip, replace(entry, head=tip), "an agent's fix is pushed"
        elif rival := self._competing_pull(branch):
            self.notes.append(f"{rival.html_url} was opened meanwhile, so this task has opened none.")
            done = f"pull request {rival.number} came first"
        else:
            tip, base = own.tip, assignment.target or self.github.default_branch()
            if self.github.requires_signatures(base):
                branch += _SIGNED  # The task's own branch goes with its record, and keeps the commits that it names.
                tip = signed_tip(self.project, self.github, own, branch)
                task = replace(task, head=tip, branch=branch)
            delivery.push_branch(self.project, tip, branch)
            self.opened = delivery.open_pull(self.github, self.job, task, base, assignment.number, self._record)
            draft = " as a draft, since there are warnings" if self.opened.draft else ""
            self.notes.append(
                f"Opened {self.opened.html_url}{draft}. GitHub holds its workflows until a maintainer approves them; "
                "an app's token as the token input avoids that."
            )
            entry, done = replace(entry, pull=self.opened.number), f"it is now pull request {self.opened.number}"
        return task, replace(entry, summary=", ".join(filter(None, [done, entry.summary])))

    def _competing_pull(self, branch: str) -> Pull | None:
        """Find a pull request that a concurrent job has opened for the same issue."""
        if self.job.event != "issues" or not self.assignment.number:
            return None
        pull = open_pull_of(self.github, ledger_of(self.github, self.assignment.number))
        return pull if pull and pull.head.ref.removesuffix(_SIGNED) != branch else None

    def _load_ledger(self) -> bool:
        """Read our comment and its ledger. Return whether we now know what it says, or that there is none."""
        with self._collecting_errors():
            if self.assignment.number:
                self.comment = self.github.own_comment(self.assignment.number, MARKER)
                self._ledger = read_ledger(self.comment.body if self.comment else "")
                return True
            if number := self.assignment.queued:  # An override for the pull request holds in the queue too.
                pull = self.github.pull(number)
                sign_off = ledger_of(self.github, number).for_base(pull.base.ref).override
                if sign_off and sign_off.head == pull.head.sha:
                    self._ledger = Ledger(override=replace(sign_off, head=self.assignment.head))
        return False

    def _current_head_and_base(self, head: str) -> tuple[str, str]:
        """Return the commit and the base that count now, since a pull request moves on while its task runs."""
        if not (pull := self.assignment.pull):
            return head, ""
        with self._collecting_errors():
            pull = self.github.pull(pull.number)
            is_lagging = self._pushed and pull.head.sha == self.assignment.head  # GitHub takes a moment to show a push.
            return head if is_lagging else pull.head.sha, pull.base.ref
        return head, self._ledger.base or pull.base.ref  # The event may be older than the ledger.

    def _handle_command(self, command: CommentCommand) -> None:
        try:
            if not self.assignment.needs_work or command.verb == "dismiss":
                self._apply_update(apply_command(command, self.assignment.head, self._ledger))
        except DeclinedError as declined:
            self.refusal = str(declined)

    def _apply_update(self, update: LedgerUpdate) -> None:
        self._ledger = update.ledger
        if update.note:
            self.notes.append(update.note)
        for cancellation in update.cancellations:
            with self._collecting_errors():
                if self._pushes and fetch_task(self.project, cancellation.task_id):
                    for task_id in cancel_task(self.project, cancellation):
                        push_task(self.project, task_id, with_commits=False)

    def _write_comment(self, task: TaskResult | None, head: str, comment_was_read: bool, *, keep_details: bool) -> None:
        ledger, old, wanted, tally = self._ledger, self.comment, self.project.settings.github, None
        if task and self.assignment.pull and wanted.comment:
            tally, pushes = tally_of(task, head, ledger.pushes)
            ledger = replace(ledger, pushes=pushes)
        self.conclusion = conclude(head, ledger, enforce=wanted.enforce)
        command, notes = self.assignment.command, list(self.notes)
        if self.refusal:
            notes.append(f"In answer to {command.by}'s command: {self.refusal}" if command else self.refusal)
        needs_ledger = (
            ledger.spent()
            or ledger.refusals
            or ledger.findings
            or self.conclusion.state != "success"  # Another pull request may share the commit, and must know.
            or command
            or notes
        )
        if not (comment_was_read and self.assignment.number and (wanted.comment or old or needs_ledger)):
            return
        entry, details = ledger.latest(head), ""
        lost = bool(entry and not self._record and is_lost(self.project, entry))
        page_context = PageContext.of(self.job, self.assignment, self.project, lost)
        if task and wanted.comment:
            details = comment_details(page_context, task, self._record, tally)
        elif old and keep_details and entry:
            details = details_in(old.body)
        body = comment_page(page_context, self.conclusion, ledger, notes, details)
        with self._collecting_errors():
            self.comment = self.github.write_comment(self.assignment.number, MARKER, body, old)
            if self.comment.user and not self.comment.is_by(self.github.login):
                raise UnavailableError(
                    f"The token is {self.comment.user.login}'s, so this comment will not be found again. "
                    "Give that name as the login input."
                )

    def _post_status_and_review(self, task: TaskResult | None, head: str) -> None:
        wanted, pull = self.project.settings.github, self.opened or self.assignment.pull
        commit = task.head if task and self.opened else head
        if commit and self.conclusion and (self.conclusion.kind != "unknown" or self._ledger.awaits_new_result(commit)):
            with self._collecting_errors():
                self._set_status(commit, self.conclusion, pull, task)
        if task and pull and wanted.labels:
            with self._collecting_errors():
                set_labels(self.github, pull.number, task, self.project.configuration.table)
        if task and pull and wanted.review and commit and commit == task.head:
            with self._collecting_errors():
                repository = self.project.repository
                base = task.base
                if self.opened:
                    base = ci_event_change(repository, with_current_base(repository, pull.ci_event))[0].base
                self.notes += ReviewThreads(self.github, pull.number, repository, base, commit).update(task)

    def _set_status(self, commit: str, conclusion: Conclusion, pull: Pull | None, task: TaskResult | None) -> None:
        ci_event = self.assignment.ci_event
        if self.opened and task:  # A request may have begun at commits that the base lacks, and checked none of them.
            missed = delivery.missed_base(self.project, task.base, commit, self.opened.ci_event)
            ci_event = None if missed else self.opened.ci_event
        context = context_for(self.project.settings.github.status_context, ci_event)
        if pull:
            conclusion = shared_conclusion(self.github, pull, commit, conclusion)
        url = (self.comment and self.comment.html_url) or self._record or self.job.run_url
        self.github.set_status(commit, Status(context, *conclusion.status, url))

    @contextmanager
    def _collecting_errors(self) -> Iterator[None]:
        try:
            yield
        except UnavailableError as error:
            self.errors.append(error)

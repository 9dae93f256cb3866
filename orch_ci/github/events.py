"""Read what a GitHub event asks of us. The job that runs and the job that publishes each do so on their own."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from msgspec import Struct, field

from orch_ci.engine.trust import CiPolicy
from orch_ci.github.job import Job
from orch_ci.github.rest.api import GitHub
from orch_ci.github.rest.resources import Comment, Issue, Pull, Repo, User
from orch_ci.github.thread.commands import CommentCommand, read_command
from orch_ci.github.thread.ledger import Ledger, ledger_of
from orch_ci.routing.request import Request
from orch_ci.system.ci_event import CiEvent, Label, Sha, current_ci_event, read_payload
from orch_ci.values import replace

_MOST_THREADS_SEARCHED = 50


class IgnoredError(Exception):
    """The event asks nothing of us, which is not a failure. The message says why."""


class Assignment(Struct, frozen=True):
    ci_event: CiEvent | None = None
    number: int | None = None  # Of the pull request or the issue.
    pull: Pull | None = None
    request: Request | None = None
    command: CommentCommand | None = None
    task_id: str | None = None  # The task to resume.
    target: str = ""  # What a request's pull request would be merged into.
    labelled_at: str = ""
    by_dependabot: bool = False
    queued: int | None = None  # The pull request that a merge group was made for.
    forks_run: int | None = None  # The id of the workflow run that checked a fork's pull request.

    @property
    def head(self) -> str:
        """Return the commit that is checked, or an empty string for a request."""
        return self.ci_event.head if self.ci_event and not self.request else ""

    @property
    def base(self) -> str:
        """Return the branch that the pull request would be merged into."""
        return self.pull.base.ref if self.pull else ""

    @property
    def is_from_fork(self) -> bool:
        return bool(self.pull and self.pull.is_from_fork)

    @property
    def is_in_queue(self) -> bool:
        return bool(self.ci_event and self.ci_event.kind == "proposal" and not self.pull)

    @property
    def is_draft(self) -> bool:
        """Say whether it is treated as a draft. A command asks for agents even on one, so then it is not."""
        return bool(self.pull and self.pull.draft and not self.command)

    @property
    def needs_work(self) -> bool:
        """Say whether a task must run. A command that runs no code is left to the job that publishes."""
        command = self.command
        return not command or (command.runs_code and not (command.verb in ("approve", "dismiss") and self.is_from_fork))

    @property
    def ci_policy(self) -> CiPolicy:
        policy = CiPolicy(self.ci_event, draft=self.is_draft)
        keyless = {"a fork": self.is_from_fork, "Dependabot": self.by_dependabot, "the merge queue": self.is_in_queue}
        for name, applies in keyless.items():
            if applies:
                return replace(policy, without_agents=f"agents do not run for {name}, whose jobs have no keys")
        return policy


class _Run(Struct):
    id: int
    event: str
    head_sha: Sha
    head_branch: str | None = None
    head_repository: Repo | None = None
    conclusion: str | None = None


class _Group(Struct):
    head_ref: str = ""


class _Event(Struct, kw_only=True):
    action: str = ""
    sender: User = User("")
    repository: Repo = Repo("")
    ref: str = ""
    inputs: dict[str, Any] | None = None
    merge_group: _Group = field(default_factory=_Group)


class _PullEvent(_Event):
    pull_request: Pull


class _IssueEvent(_Event):
    issue: Issue
    label: Label | None = None


class _CommentEvent(_IssueEvent, kw_only=True):
    comment: Comment


class _RunEvent(_Event):
    workflow_run: _Run


def read_assignment(job: Job, github: GitHub, issue_label: Callable[[], str], thread: int | None = None) -> Assignment:
    """Read the job's event. ``thread`` is where an earlier job of this scheduled run found its task."""
    match job.event:
        case "pull_request":
            return _pull_request(read_payload(_PullEvent))
        case "push" | "merge_group":
            return _commits(read_payload(_Event))
        case "issues":
            return _labelled_issue(read_payload(_IssueEvent), github, issue_label())
        case "issue_comment":
            return _comment_command(read_payload(_CommentEvent), github)
        case "workflow_dispatch":
            return _dispatched(read_payload(_Event))
        case "schedule":
            return _interrupted_task(github, read_payload(_Event).repository.default_branch, thread)
        case "workflow_run":
            return _forks_run(read_payload(_RunEvent).workflow_run, job, github)
        case "pull_request_target":
            raise IgnoredError("pull_request_target would run a stranger's code beside secrets. Use pull_request.")
    raise IgnoredError(f"There is nothing to do for the event '{job.event}'.")


def read_pull(job: Job, github: GitHub) -> Pull:
    """Return the pull request of the job's event, or of the fork's run that it follows."""
    if job.event == "pull_request":
        return read_payload(_PullEvent).pull_request
    if job.event == "workflow_run":
        return _forks_pull(read_payload(_RunEvent).workflow_run, job, github)
    raise IgnoredError(f"The event '{job.event}' is not about a pull request's base.")


def pull_assignment(pull: Pull) -> Assignment:
    return Assignment(pull.ci_event, pull.number, pull)


def _issue_assignment(issue: Issue, target: str) -> Assignment:
    text = f"{issue.title}\n\n{issue.body or ''}".strip()
    request = Request(text, labels=tuple(label.name for label in issue.labels), posted=True)
    return Assignment(number=issue.number, request=request, target=target)


def _thread_assignment(issue: Issue, github: GitHub, default_branch: str) -> Assignment:
    return (
        pull_assignment(github.pull(issue.number)) if issue.pull_request else _issue_assignment(issue, default_branch)
    )


def _pull_request(event: _PullEvent) -> Assignment:
    if event.pull_request.state != "open":
        raise IgnoredError("The pull request is closed.")
    return replace(pull_assignment(event.pull_request), by_dependabot=event.sender.login == "dependabot[bot]")


def _commits(event: _Event) -> Assignment:
    ci_event = current_ci_event()
    if not ci_event or ci_event.kind == "deletion":
        raise IgnoredError("The push deleted its branch, so there is nothing to check.")
    number = event.merge_group.head_ref.rpartition("/pr-")[2].partition("-")[0]
    return Assignment(ci_event, queued=int(number) if number.isdecimal() else None)


def _labelled_issue(event: _IssueEvent, github: GitHub, wanted: str) -> Assignment:
    if event.action != "labeled" or not event.label or event.label.name.lower() != wanted.lower():
        raise IgnoredError(f"An issue becomes a request when it gets the label {wanted}.")
    _require_writer(event, event.sender.login, github)
    return replace(_issue_assignment(event.issue, event.repository.default_branch), labelled_at=event.issue.updated_at)


def _comment_command(event: _CommentEvent, github: GitHub) -> Assignment:
    command = read_command(event.comment)
    if event.action != "created" or not command or event.comment.is_by(github.login):
        raise IgnoredError("The comment is no new /orch command.")
    _require_writer(event, command.by, github)
    return replace(_thread_assignment(event.issue, github, event.repository.default_branch), command=command)


def _require_writer(event: _IssueEvent, login: str, github: GitHub) -> None:
    if event.issue.state != "open":
        raise IgnoredError(f"#{event.issue.number} is closed.")
    if (may_write := github.may_write(login)) is None:
        raise IgnoredError(
            f"GitHub would not say whether {login} may write here (404), so nothing was done. "
            "If they may, check that the token has access to this repository."
        )
    if not may_write:
        raise IgnoredError(f"{login} has no write permission here, so nothing was done.")


def _dispatched(event: _Event) -> Assignment:
    text, task_id = (str((event.inputs or {}).get(name) or "").strip() for name in ("request", "task"))
    branch = event.ref.removeprefix("refs/heads/")
    return Assignment(
        current_ci_event(), request=Request(text) if text else None, task_id=task_id or None, target=branch
    )


def _interrupted_task(github: GitHub, default_branch: str, thread: int | None) -> Assignment:
    """Find the latest task that was cut off. A fork's is never resumed, since this job has secrets."""
    threads = [github.issue(thread)] if thread else islice(github.open_threads(), _MOST_THREADS_SEARCHED)
    for issue in threads:
        ledger = ledger_of(github, issue.number) if issue.comments else Ledger()
        if thread or any(entry.is_cut_off for entry in ledger.entries):
            assignment = _thread_assignment(issue, github, default_branch)
            entry = ledger.for_base(assignment.base).latest(assignment.head)
            if entry and entry.task and (thread or entry.is_cut_off) and not assignment.is_from_fork:
                return replace(assignment, task_id=entry.task)
    raise IgnoredError("No open pull request or issue has a task that was cut off.")


def _forks_run(run: _Run, job: Job, github: GitHub) -> Assignment:
    if run.conclusion == "skipped":
        raise IgnoredError("That run had nothing to do.")
    if run.conclusion == "action_required":
        raise IgnoredError("That run waits for a maintainer to let it start.")
    return replace(pull_assignment(_forks_pull(run, job, github)), forks_run=run.id)


def _forks_pull(run: _Run, job: Job, github: GitHub) -> Pull:
    """Find the pull request that a fork's run is for. GitHub does not name it, and the run cannot be trusted to."""
    fork = run.head_repository
    if run.event != "pull_request" or not fork or fork.full_name == job.repository:
        raise IgnoredError("That run was not for a fork's pull request, and has published for itself.")
    for pull in github.open_pulls(head=f"{fork.full_name.partition('/')[0]}:{run.head_branch}"):
        if pull.head.sha == run.head_sha and pull.head.repo and pull.head.repo.full_name == fork.full_name:
            return pull
    raise IgnoredError(f"No open pull request is at {run.head_sha[:7]} any more.")

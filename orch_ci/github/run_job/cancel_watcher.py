"""Stop a task that a push or a new base has superseded, or a maintainer has cancelled.

A job with a read-only token shares no record while it runs, so nobody could tell it that way.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

from orch_ci.engine.project import Project
from orch_ci.errors import OrchError
from orch_ci.github.events import Assignment
from orch_ci.github.job import github_now
from orch_ci.github.record_sync import cancel_task
from orch_ci.github.rest.api import GitHub
from orch_ci.github.rest.client import Client
from orch_ci.github.rest.resources import Issue, Pull
from orch_ci.github.thread.commands import CommentCommand, read_command
from orch_ci.github.thread.ledger_updates import TaskCancellation
from orch_ci.values import replace

POLL_SECONDS = 30.0  # One call each time, which costs none of the rate limit while nothing has changed.


@contextmanager
def watching_for_cancel(
    project: Project, assignment: Assignment, repository: str, login: str, task_id: Callable[[], str]
) -> Iterator[None]:
    finished, since = threading.Event(), assignment.command.at if assignment.command else github_now()

    def watch(number: int) -> None:
        github, comments_read = GitHub(Client(repository), login), 0
        while not finished.wait(POLL_SECONDS):
            github.client.forget_outage()
            with suppress(OrchError):
                if not (task := task_id()):
                    continue
                thread = github.pull(number) if assignment.pull else github.issue(number)
                cancellation = _superseding_change(task, assignment, thread)
                if not cancellation and thread.comments != comments_read:
                    cancellation = _cancel_command(task, github, number, since, assignment.command)
                if cancellation:
                    with closing(replace(project)) as own:  # This thread needs its own store.
                        cancel_task(own, cancellation)
                    return
                comments_read = thread.comments

    if assignment.number:
        threading.Thread(target=watch, args=[assignment.number], daemon=True).start()
    try:
        yield
    finally:
        finished.set()


def _superseding_change(task_id: str, assignment: Assignment, thread: Pull | Issue) -> TaskCancellation | None:
    if isinstance(thread, Pull) and thread.head.sha != assignment.head:
        return TaskCancellation(task_id, "superseded", thread.head.sha[:7])
    if isinstance(thread, Pull) and thread.base.ref != assignment.base:
        return TaskCancellation(task_id, "superseded", "a new base")
    return None


def _cancel_command(
    task_id: str, github: GitHub, number: int, since: str, asked: CommentCommand | None
) -> TaskCancellation | None:
    """Find a cancel that came after the work was asked for, or a reject that came after its approval."""
    for command in filter(None, map(read_command, github.comments(number, since=since))):
        if command.at < since or (asked and command.comment <= asked.comment):
            continue
        if command.verb == "cancel" and github.may_write(command.by):
            return TaskCancellation(task_id, "stopped", command.by, command.argument)
        if command.verb == "reject" and asked and asked.verb == "approve" and github.may_write(command.by):
            return TaskCancellation(task_id, "rejected", command.by, command.argument)
    return None

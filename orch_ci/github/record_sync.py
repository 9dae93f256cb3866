"""Copy single tasks between this record, origin's and a submodule's. A job never fetches the whole record.

A change that moves a checked-out submodule is a parent task, and one of its subtasks is recorded in the submodule.
A job's token cannot push there, so a copy of that subtask travels in this repository's record.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path

from orch_ci.engine.intake.routed_work import RoutedWork
from orch_ci.engine.project import Project
from orch_ci.engine.sync.export_import import export_tasks, import_tasks
from orch_ci.engine.sync.push_pull import OriginSync
from orch_ci.engine.sync.sync_report import SyncReport
from orch_ci.engine.tasks import decisions
from orch_ci.engine.tasks.definition import Subtask
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.record import read_task
from orch_ci.engine.tasks.task import Task
from orch_ci.engine.trust import CiPolicy
from orch_ci.engine.workspace import open_project
from orch_ci.errors import InvalidInputError, NoSuchTaskError
from orch_ci.git.origin import Origin, OriginError
from orch_ci.git.submodules import is_checkout
from orch_ci.github.thread.ledger import LedgerEntry
from orch_ci.github.thread.ledger_updates import TaskCancellation
from orch_ci.routing.route import Route, parent_fingerprint
from orch_ci.routing.task_id import make_task_id, slug_of
from orch_ci.store.protocol import find_id
from orch_ci.store.remote import Remote
from orch_ci.system.temporary_folders import temporary_folder


class _WithoutCommits(OriginSync):
    def has_commits_to_push(self, task: Task) -> bool:
        return False


def fetch_task(project: Project, given: str) -> str | None:
    """Fetch a task and its subtasks from origin. Return its whole id, or None if neither record has it."""
    if Origin(project.repository).exists:
        sync = OriginSync(project, Remote(project.repository))
        with sync.remote.session(), suppress(NoSuchTaskError):
            task_id = find_id(sync.remote.ids, given)
            sync.pull_tasks([task_id])
            if subtasks := subtasks_of(project, task_id):
                sync.pull_tasks([each.task_id for each in subtasks])
    with suppress(NoSuchTaskError):
        return find_id(project.own_store.ids, given)
    return None


def is_lost(project: Project, entry: LedgerEntry) -> bool:
    """Say whether the task has yet to end, and a later job would find no record to resume from."""
    if not entry.is_open or project.settings.state.store == "surrealdb":
        return False
    remote = Remote(project.repository)
    with suppress(OriginError), remote.session():
        return not remote.ids(entry.task)
    return False


def fetch_attempts(project: Project, parts: Collection[RoutedWork], whole: Route) -> None:
    """Fetch what this workflow run recorded of the same work before its job was re-run."""
    for routed in parts:
        for task_id in _attempts(project, routed.fingerprint, routed.decision.route):
            if routed.project is not project:
                copy_task(task_id, project, routed.project)
    if whole.subtasks:
        _attempts(project, parent_fingerprint(whole.subtasks), whole)


def _attempts(project: Project, fingerprint: str, route: Route) -> list[str]:
    ids = (make_task_id(fingerprint, slug_of(route.task_id), generation) for generation in count())
    return list(takewhile(lambda task_id: fetch_task(project, task_id), ids))


def push_task(project: Project, task_id: str, *, with_commits: bool = True) -> SyncReport:
    sync = (OriginSync if with_commits else _WithoutCommits)(project, Remote(project.repository))
    with sync.remote.session():
        sync.push([task_id])
    if problem := sync.report.problems.get(task_id):
        raise problem
    return sync.report


def cancel_task(project: Project, cancellation: TaskCancellation) -> list[str]:
    """Cancel the task and its subtasks in the record. Return the ids of those that had yet to end."""

    def cancel(journal: Journal, *_: str) -> None:
        decisions.cancel(journal, cancellation.who, cancellation.reason, verb=cancellation.verb)

    cancelled = []
    for task_id in with_its_subtasks(project, cancellation.task_id):
        with suppress(InvalidInputError):
            decisions.decide(project, task_id, cancel)
            cancelled.append(task_id)
    return cancelled


def subtasks_of(project: Project, task_id: str) -> tuple[Subtask, ...]:
    store = project.own_store
    return read_task(store, task_id).definition.subtasks if task_id and store.ids(task_id) else ()


def with_its_subtasks(project: Project, task_id: str) -> list[str]:
    """Return the task's id, and those of its subtasks that this repository's record has."""
    return [task_id, *(each.task_id for each in subtasks_of(project, task_id) if project.own_store.ids(each.task_id))]


def collect_subtasks(project: Project, task_id: str, config: Path | None) -> None:
    for submodule, subtask in _in_submodules(project, task_id, config):
        copy_task(subtask, submodule, project)


def return_subtasks(project: Project, task_id: str, config: Path | None) -> None:
    for submodule, subtask in _in_submodules(project, task_id, config):
        copy_task(subtask, project, submodule)


def copy_task(task_id: str, source: Project, target: Project) -> None:
    if source.own_store.ids(task_id):
        with temporary_folder() as scratch:
            file = scratch / "task.json"
            export_tasks(source, [task_id], file)
            import_tasks(target, file)


def _in_submodules(project: Project, task_id: str, config: Path | None) -> Iterator[tuple[Project, str]]:
    home = project.repository.root
    for subtask in subtasks_of(project, task_id):
        root = home / subtask.path
        if is_checkout(root) and home in root.resolve().parents:
            with open_project(root, config, to_read=True, ci_policy=CiPolicy(may_push=False)) as submodule:
                yield submodule, subtask.task_id

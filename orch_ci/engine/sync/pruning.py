"""Drop tasks from the record, here and on origin."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta, timezone

from orch_ci.engine.project import Project
from orch_ci.engine.sync.sync_report import SyncReport
from orch_ci.engine.tasks.kept_commits import KEPT
from orch_ci.engine.tasks.record import read_task
from orch_ci.engine.tasks.task import now, time_text
from orch_ci.git.commits import delete_reference, references_below
from orch_ci.git.origin import Origin
from orch_ci.store.git_store import FETCHED
from orch_ci.store.protocol import OwnStore, Source, find_id
from orch_ci.store.remote import Remote

_DELETIONS_IN_A_PUSH = 500  # They are arguments, and a command line is only so long.


def prune(project: Project, given: Collection[str], days: int, *, rewrite: bool, dry_run: bool) -> SyncReport:
    """Drop the tasks that are named or, if none is, those that ended or failed ``days`` ago."""
    store, repository, report = project.own_store, project.repository, SyncReport()
    origin = Origin(repository)
    if project.pushes or (rewrite and origin.exists):
        remote = Remote(repository)
        with remote.session():
            ids = sorted({*store.ids("task-"), *remote.ids("task-")})
            report.pruned = _find(given, ids) if given else _old_everywhere(store, remote, ids, days, report)
            if not dry_run:  # Origin first: if it refuses, nothing has changed.
                remote.prune(report.pruned, now(), rewrite=rewrite)
                deletions = [f":{each}" for each in _kept_references(report.pruned, origin.references(f"{KEPT}/*"))]
                for first in range(0, len(deletions), _DELETIONS_IN_A_PUSH):
                    origin.push(deletions[first : first + _DELETIONS_IN_A_PUSH])
    elif given:
        report.pruned = _find(given, store.ids("task-"))
    else:
        report.pruned = [task_id for task_id in store.ids("task-") if _is_old(store, task_id, days, report)]
    if not dry_run:
        _drop_here(project, report.pruned, rewrite=rewrite)
    return report


def _find(given: Collection[str], known: list[str]) -> list[str]:
    return sorted({find_id(lambda start: sorted({i for i in known if i.startswith(start)}), each) for each in given})


def _old_everywhere(store: OwnStore, remote: Remote, ids: list[str], days: int, report: SyncReport) -> list[str]:
    old = []
    for task_id, theirs in sorted(remote.stored_tasks(ids).items()):
        if all(_is_old(copy, task_id, days, report) for copy in (theirs, store.stored(task_id)) if copy.files):
            old.append(task_id)
    return old


def _is_old(source: Source, task_id: str, days: int, report: SyncReport) -> bool:
    """Return whether the task ended or failed ``days`` ago. One that can still be resumed or approved never has."""
    with report.noting_damage(task_id):
        task = read_task(source, task_id)
        cutoff = datetime.now(timezone.utc) - timedelta(days=days)
        return task.has_ended_or_failed and task.updated_at < time_text(cutoff)
    return False


def _drop_here(project: Project, task_ids: Collection[str], *, rewrite: bool) -> None:
    """Drop the tasks from this machine. Their branches stay, since one may be the only copy of someone's work."""
    repository = project.repository
    project.own_store.remove(task_ids)
    for task_id in task_ids:
        project.local.forget(task_id)
    for reference in _kept_references(task_ids, references_below(repository, KEPT)):
        delete_reference(repository, reference)
    if rewrite:
        project.own_store.forget_history()
        delete_reference(repository, FETCHED)


def _kept_references(task_ids: Collection[str], references: list[str]) -> Iterator[str]:
    prefixes = {f"{KEPT}/{task_id}" for task_id in task_ids}
    return (reference for reference in references if reference.rpartition("/")[0] in prefixes)

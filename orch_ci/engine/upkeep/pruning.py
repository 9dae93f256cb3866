"""Drop tasks from the record, here and on origin."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta, timezone

from orch_ci.engine.project import Project
from orch_ci.engine.tasks.record import read_task
from orch_ci.engine.tasks.task import now
from orch_ci.engine.upkeep.commits import KEPT
from orch_ci.engine.upkeep.tally import Tally
from orch_ci.git.origin import Origin
from orch_ci.git.references import delete_reference, references_below
from orch_ci.state.git_store import FETCHED
from orch_ci.state.remote import Remote
from orch_ci.state.store import Source, find_id

_DELETIONS_IN_A_PUSH = 500  # They are arguments, and a command line is only so long.


def prune(project: Project, given: Collection[str], days: int, *, rewrite: bool, dry_run: bool) -> Tally:
    """The tasks that are named, or with none, those that have been at rest for ``days``."""
    store, tally = project.own_store, Tally()
    origin = Origin(project.repository)
    if project.pushes or (rewrite and origin.exists):
        remote = Remote(project.repository)
        with remote.visit():
            if given:
                tally.pruned = _named(given, [*store.ids("task-"), *remote.ids("task-")])
            else:
                tally.pruned = _at_rest_everywhere(project, remote, days, tally)
            if not dry_run:  # Origin first: if it refuses, nothing has changed.
                remote.prune(tally.pruned, now(), rewrite=rewrite)
                _drop_kept_commits(origin, tally.pruned)
    elif given:
        tally.pruned = _named(given, store.ids("task-"))
    else:
        tally.pruned = [task_id for task_id in store.ids("task-") if _is_at_rest(store, task_id, days, tally)]
    if not dry_run:
        _drop_here(project, tally.pruned, rewrite=rewrite)
    return tally


def _named(given: Collection[str], known: list[str]) -> list[str]:
    return sorted({find_id(lambda start: sorted({i for i in known if i.startswith(start)}), each) for each in given})


def _at_rest_everywhere(project: Project, remote: Remote, days: int, tally: Tally) -> list[str]:
    store = project.own_store
    theirs = remote.dossiers({*store.ids("task-"), *remote.ids("task-")})
    return [
        task_id
        for task_id in sorted(theirs)
        if all(
            _is_at_rest(copy, task_id, days, tally) for copy in (theirs[task_id], store.dossier(task_id)) if copy.files
        )
    ]


def _is_at_rest(source: Source, task_id: str, days: int, tally: Tally) -> bool:
    """A task that waits for a person, or for ``resume``, is kept however old it is."""
    with tally.past_damage(task_id):
        task = read_task(source, task_id)
        cutoff = datetime.now(timezone.utc) - timedelta(days=days)
        return task.is_at_rest and task.updated_at < cutoff.strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return False


def _drop_kept_commits(origin: Origin, task_ids: Collection[str]) -> None:
    deletions = [f":{reference}" for reference in _of(task_ids, origin.references(f"{KEPT}/*"))]
    for first in range(0, len(deletions), _DELETIONS_IN_A_PUSH):
        origin.push(deletions[first : first + _DELETIONS_IN_A_PUSH])


def _drop_here(project: Project, task_ids: Collection[str], *, rewrite: bool) -> None:
    """A task's branch stays: it may be the only copy of someone's work."""
    repository = project.repository
    project.own_store.remove(task_ids)
    for task_id in task_ids:
        project.local.forget(task_id)
    for reference in _of(task_ids, references_below(repository, KEPT)):
        delete_reference(repository, reference)
    if rewrite:
        project.own_store.forget_history()
        delete_reference(repository, FETCHED)


def _of(task_ids: Collection[str], references: list[str]) -> Iterator[str]:
    doomed = {f"{KEPT}/{task_id}" for task_id in task_ids}
    return (reference for reference in references if reference.rpartition("/")[0] in doomed)

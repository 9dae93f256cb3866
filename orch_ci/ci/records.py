"""Single tasks, from and to origin. A job starts with no record, and never fetches the whole of it."""

from contextlib import suppress
from itertools import count

from orch_ci.ci.thread.ledger import Entry
from orch_ci.ci.thread.rulings import Ending
from orch_ci.engine.intake.orders import Routed
from orch_ci.engine.project import Project
from orch_ci.engine.tasks import decisions
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.task import Task
from orch_ci.engine.upkeep.exchange import Exchange
from orch_ci.engine.upkeep.tally import Tally
from orch_ci.errors import InvalidInputError, NoSuchTaskError
from orch_ci.git.origin import Origin, OriginError
from orch_ci.routing.task_id import make_task_id, slug_of
from orch_ci.state.remote import Remote
from orch_ci.state.store import find_id


class _WithoutCommits(Exchange):
    def has_commits_to_push(self, task: Task) -> bool:
        return False


def fetch_task(project: Project, given: str) -> str | None:
    """Its whole id, if the record has it here or on origin."""
    if Origin(project.repository).exists:
        exchange = Exchange(project, Remote(project.repository))
        with exchange.remote.visit(), suppress(NoSuchTaskError):
            exchange.take_in([find_id(exchange.remote.ids, given)])
    with suppress(NoSuchTaskError):
        return find_id(project.own_store.ids, given)
    return None


def is_lost(project: Project, entry: Entry) -> bool:
    """Whether the task has yet to end, and a later job would find no record to go on from."""
    if not entry.is_open or project.settings.state.store == "surrealdb":
        return False
    remote = Remote(project.repository)
    with suppress(OriginError), remote.visit():
        return not remote.ids(entry.task)
    return False


def fetch_attempts(routed: Routed) -> None:
    """What this workflow run has recorded of the same work, before its job was run again."""
    for generation in count():
        task_id = make_task_id(routed.fingerprint, slug_of(routed.decision.route.task_id), generation)
        if not fetch_task(routed.project, task_id):
            return


def push_task(project: Project, task_id: str, *, with_commits: bool = True) -> Tally:
    exchange = (Exchange if with_commits else _WithoutCommits)(project, Remote(project.repository))
    with exchange.remote.visit():
        exchange.push([task_id])
    if problem := exchange.tally.problems.get(task_id):
        raise problem
    return exchange.tally


def close_task(project: Project, ending: Ending) -> bool:
    """Record who ended the task, and say whether it had yet to end."""

    def cancel(journal: Journal, *_: str) -> None:
        decisions.cancel(journal, ending.who, ending.reason, verb=ending.verb)

    with suppress(InvalidInputError):
        decisions.decide(project, ending.task_id, cancel)
        return True
    return False

"""Look up what reviewers have said of some work, in any task of this machine's record or of origin's."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import suppress

from msgspec import Struct

from orch_ci.engine.project import Project
from orch_ci.engine.tasks.record import DamagedTaskError, read_task
from orch_ci.engine.tasks.skip_reason import SkipReason
from orch_ci.engine.tasks.task import Event, Task
from orch_ci.git.origin import Origin, OriginError
from orch_ci.outcomes import Judgement
from orch_ci.store.protocol import Source
from orch_ci.system.environment import in_ci

_FRESH_SECONDS = 5.0  # A run looks up several things in a row, and one fetch serves them all.


class PastReview(Struct, frozen=True):
    """A judgement, or the waiver of one, as a task's log has it."""

    judgement: Judgement
    task_id: str
    event: Event

    @property
    def is_waived(self) -> bool:
        """Say whether the task went on despite it, because a person or the stage's keys allowed that."""
        return self.event.skip_reason is SkipReason.EXCUSED


def reviews_in(task: Task) -> Iterator[PastReview]:
    latest: dict[str | None, Judgement] = {}
    verdicts = {(event.stage, event.judgement.diff) for event in task.log if event.judgement}
    for event in task.log:
        unit = task.units.get(event.stage or "")
        if event.judgement and unit and (unit.stage, event.judgement.diff) in verdicts:
            continue  # Its panel has counted this vote.
        if event.judgement:
            latest[event.stage] = event.judgement
            yield PastReview(event.judgement, task.id, event)
        elif event.skip_reason is SkipReason.EXCUSED and event.stage in latest:
            yield PastReview(latest[event.stage], task.id, event)
        elif event.state in ("pending", "running"):
            latest.pop(event.stage, None)


def past_reviews(project: Project, topic: str) -> list[PastReview]:
    """Return the reviews of every task that is listed under the topic, oldest first."""
    tasks = tasks_about(project, topic)
    reviews = {(task.id, each.event.at, each.event.stage): each for task in tasks for each in reviews_in(task)}
    return sorted(reviews.values(), key=lambda review: review.event.at)


def tasks_about(project: Project, topic: str) -> list[Task]:
    """Return the tasks that are listed under the topic. One that is both here and on origin comes twice."""
    own = project.own_store
    return [*_readable((own, task_id) for task_id in own.ids_about(topic)), *_on_origin(project, topic)]


def _on_origin(project: Project, topic: str) -> list[Task]:
    """Read origin's tasks without pulling them. A CI job looks there even if it pushes nothing."""
    if not (project.pushes or in_ci()) or not Origin(project.repository).exists:
        return []
    remote = project.origins_record
    remote.expire(after_seconds=_FRESH_SECONDS)
    try:
        with remote.session():
            stored = remote.stored_tasks(remote.ids_about(topic))
    except OriginError as error:
        logging.getLogger(__name__).debug("origin's reviews are not known: %s", error.reason)
        return []
    return list(_readable((source, task_id) for task_id, source in stored.items()))


def _readable(places: Iterable[tuple[Source, str]]) -> Iterator[Task]:
    for source, task_id in places:
        with suppress(DamagedTaskError):
            yield read_task(source, task_id)

"""What the reviews in the record have cost."""

from collections import defaultdict
from contextlib import suppress
from itertools import islice

from orch_ci.engine.tasks.record import DamagedTaskError, read_task
from orch_ci.engine.tasks.task import Task
from orch_ci.engine.tasks.unit_id import UnitId
from orch_ci.store.protocol import Store

RecordedCosts = dict[str, list[float]]  # The dollars of each review, by back end.
_MOST_TASKS = 200


def recorded_costs(store: Store) -> RecordedCosts:
    """Return the costs of the newest tasks' reviews. One whose cost is not wholly known is left out."""
    costs = defaultdict(list)
    for task_id in islice(store.newest_first(), _MOST_TASKS):
        with suppress(DamagedTaskError):
            for backend, cost in _review_costs(read_task(store, task_id)):
                costs[backend].append(cost)
    return dict(costs)


def _review_costs(task: Task) -> list[tuple[str, float]]:
    """A panel's stage has the verdict, and its members, STAGE#ROLE, have the costs."""
    judges = {event.stage for event in task.log if event.judgement}
    costs = []
    for event in task.log:
        is_vote = event.state == "success" and str(UnitId.parse(event.stage or "").parent) in judges
        usage = event.usage
        if (event.judgement or is_vote) and event.backend and usage and usage.agent_calls and not usage.unpriced_calls:
            costs.append((event.backend, usage.known_usd))
    return costs

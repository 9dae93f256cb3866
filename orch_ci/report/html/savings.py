"""An estimate of what routing saved, against one review of each change."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import fsum

from msgspec import Struct

from orch_ci.outcomes import Usage
from orch_ci.report.html.reviews import ReviewAttempt
from orch_ci.report.html.tasks import ReportTask

_GROUPS = ("no review", "one call", "several calls")


class Price(Struct, frozen=True):
    cost_usd: float | None  # None if no call's cost is known.
    seconds: float  # Of stages, added up even where they ran at once.
    agent_calls: int

    def times(self, count: int) -> "Price":
        cost = None if self.cost_usd is None else round(self.cost_usd * count, 6)
        return Price(cost, round(self.seconds * count, 6), self.agent_calls * count)


class ChangeGroup(Struct, frozen=True):
    """The changes that got no review, one call, or several."""

    name: str
    changes: int
    agent_calls: int
    saved: Price  # Below zero for those that got several.
    tasks: tuple[str, ...]


class StageSaving(Struct, frozen=True):
    """The JSON's ``jobs``: what the reviews that were left out would have cost, before second reviewers come off."""

    name: str
    is_reviewer: bool
    ran: int
    left_out: int
    usual: Price
    saved: Price


class Savings(Struct, frozen=True):
    changes: int
    call: Price  # The mean of the calls that are counted.
    baseline: Price
    spent: Price  # A call of unknown cost counts at the mean.
    saved: Price  # Below zero if routing asked for more than it spared.
    unpriced_calls: int
    groups: tuple[ChangeGroup, ...]
    jobs: tuple[StageSaving, ...]


@dataclass
class _Change:
    """One change, however often it was run."""

    reviews: dict[str, tuple[str, ReviewAttempt]] = field(default_factory=dict)  # Each stage's first, with its task.
    spared_in: str | None = None

    @property
    def calls(self) -> int:
        return sum(review.usage.agent_calls for _, review in self.reviews.values())

    @property
    def tasks(self) -> list[str]:
        if self.spared_in and not self.reviews:
            return [self.spared_in]
        return list(dict.fromkeys(task_id for task_id, _ in self.reviews.values()))


def savings(tasks: Sequence[ReportTask]) -> Savings | None:
    """Compare the calls that routes asked for with one call for each change. Repeats are on neither side."""
    changes = _changes(tasks)
    if not changes:
        return None
    reviews = [review for change in changes for _, review in change.reviews.values()]
    usage = sum((review.usage for review in reviews), Usage())
    priced = usage.agent_calls - usage.unpriced_calls
    seconds = fsum(review.seconds for review in reviews) / (usage.agent_calls or 1)
    call = Price(usage.known_usd / priced if priced else None, seconds, 1)
    groups = [
        _group(name, [change for change in changes if min(change.calls, 2) == calls], call)
        for calls, name in enumerate(_GROUPS)
    ]
    spared = groups[0].changes
    review = StageSaving("review", True, len(changes) - spared, spared, call.times(1), call.times(spared))
    return Savings(
        changes=len(changes),
        call=call.times(1),
        baseline=call.times(len(changes)),
        spent=call.times(usage.agent_calls),
        saved=call.times(len(changes) - usage.agent_calls),
        unpriced_calls=usage.unpriced_calls,
        groups=tuple(group for group in groups if group.changes),
        jobs=(review,) if spared else (),
    )


def _changes(tasks: Sequence[ReportTask]) -> list[_Change]:
    """Return the changes that were reviewed or spared. Any other would not have had the baseline's review either."""
    changes: dict[tuple[str, str], _Change] = {}
    for task in sorted(tasks, key=lambda task: task.row.started):
        if not task.reviews.change:
            continue
        change = changes.setdefault((task.row.repository, task.reviews.change), _Change())
        if task.reviews.was_spared and not change.spared_in:
            change.spared_in = task.row.id
        for attempt in task.reviews.attempts:
            if attempt.has_answer:
                change.reviews.setdefault(attempt.stage, (task.row.id, attempt))
    return [change for change in changes.values() if change.tasks]


def _group(name: str, changes: list[_Change], call: Price) -> ChangeGroup:
    calls = sum(change.calls for change in changes)
    tasks = tuple(task_id for change in changes for task_id in change.tasks)
    return ChangeGroup(name, len(changes), calls, call.times(len(changes) - calls), tasks)

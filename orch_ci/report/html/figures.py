"""Cost, time and failure rates: in all, by pipeline, by back end and by day."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from statistics import median
from typing import TypeVar

from msgspec import Struct

from orch_ci.outcomes import Usage
from orch_ci.report.html.reviewers import ReviewerFigures, reviewers
from orch_ci.report.html.savings import Savings, savings
from orch_ci.report.html.tasks import ReportRow, ReportTask
from orch_ci.report.html.timeline import AttemptSpan

_Item = TypeVar("_Item")
_Key = TypeVar("_Key")
_FEWEST_BARS, _MOST_BARS = 14, 92


class TaskFigures(Struct, frozen=True):
    """Totals for some tasks. Rates and times cover those that passed or failed, and are None if none did."""

    tasks: int
    passed: int
    failed: int  # Those in dead letter too.
    failure_rate: float | None
    median_seconds: float | None
    p90_seconds: float | None
    cost_usd: float | None  # As in ``Usage``.
    unpriced_calls: int = 0


class BackendFigures(Struct, frozen=True):
    attempts: int
    errors: int  # Attempts that gave no usable answer.
    failure_rate: float
    median_seconds: float
    p90_seconds: float
    usage: Usage


class Period(Struct, frozen=True):
    first_day: date
    days: int
    figures: TaskFigures


@dataclass(frozen=True)
class Figures:
    total: TaskFigures
    pipelines: dict[str, TaskFigures]
    backends: dict[str, BackendFigures]
    reviewers: tuple[ReviewerFigures, ...]
    savings: Savings | None
    waiting: tuple[str, ...]
    dead_letters: tuple[str, ...]


def figures(tasks: Sequence[ReportTask]) -> Figures:
    own = _without_parents(tasks)
    rows = [task.row for task in own]
    attempts = (attempt for task in own for attempt in task.details.timeline.attempts if attempt.backend)
    calls = (each for each in attempts if each.usage or each.error_kind)  # The others took over an earlier answer.
    by_backend = _grouped(calls, lambda call: call.backend or "")
    return Figures(
        total=_task_figures(rows),
        pipelines={name: _task_figures(group) for name, group in _grouped(rows, lambda row: row.pipeline).items()},
        backends={name: _backend_figures(group) for name, group in by_backend.items()},
        reviewers=reviewers(own),
        savings=savings(own),
        waiting=tuple(row.id for row in rows if row.state == "waiting"),
        dead_letters=tuple(task.row.id for task in tasks if task.details.awaits_requeue),
    )


def activity(tasks: Sequence[ReportTask]) -> list[Period]:
    """Return the figures by day, oldest first, or by as many weeks as it takes to fit the bar chart."""
    rows = [task.row for task in _without_parents(tasks)]
    if not rows:
        return []
    last = max(row.started for row in rows).date()
    span = (last - min(row.started for row in rows).date()).days + 1
    days = 1 if span <= _MOST_BARS else 7 * math.ceil(span / 7 / _MOST_BARS)
    by_age = _grouped(rows, lambda row: (last - row.started.date()).days // days)
    return [
        Period(last - timedelta(days=(age + 1) * days - 1), days, _task_figures(by_age.get(age, [])))
        for age in reversed(range(max(_FEWEST_BARS, max(by_age) + 1)))
    ]


def _without_parents(tasks: Iterable[ReportTask]) -> list[ReportTask]:
    """Leave out parent tasks, which only mirror their subtasks and would count them twice."""
    return [task for task in tasks if not task.row.subtasks]


def _grouped(items: Iterable[_Item], key: Callable[[_Item], _Key]) -> dict[_Key, list[_Item]]:
    """Group the items by key, the largest group first."""
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(sorted(groups.items(), key=lambda group: -len(group[1])))


def _task_figures(rows: Sequence[ReportRow]) -> TaskFigures:
    times = [row.seconds for row in rows if row.state in ("success", "failed", "dead_letter")]
    passed, unpriced = sum(row.state == "success" for row in rows), sum(row.unpriced for row in rows)
    known = round(math.fsum(row.cost for row in rows), 6)
    cost = None if unpriced and not known else known
    if not times:
        return TaskFigures(len(rows), 0, 0, None, None, None, cost, unpriced)
    return TaskFigures(
        tasks=len(rows),
        passed=passed,
        failed=len(times) - passed,
        failure_rate=round(1 - passed / len(times), 4),
        median_seconds=round(median(times), 3),
        p90_seconds=_p90(times),
        cost_usd=cost,
        unpriced_calls=unpriced,
    )


def _backend_figures(calls: Sequence[AttemptSpan]) -> BackendFigures:
    errors = sum(call.is_error for call in calls)
    times = [call.seconds for call in calls]
    return BackendFigures(
        attempts=len(calls),
        errors=errors,
        failure_rate=round(errors / len(calls), 4),
        median_seconds=round(median(times), 3),
        p90_seconds=_p90(times),
        usage=sum((call.usage for call in calls if call.usage), Usage()),
    )


def _p90(times: Sequence[float]) -> float:
    return sorted(times)[math.ceil(0.9 * len(times)) - 1]

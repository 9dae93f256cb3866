"""What a task may still spend, and the share of it that each agent's attempt gets.

A share is recorded with the attempt's start, and is reserved until its end. An attempt that is interrupted uncounted
may have spent all of it, so one share is always kept back for the work to go on with.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

from msgspec import Struct

from orch_ci.config.models.settings import Budget
from orch_ci.engine.project import Project
from orch_ci.engine.tasks.task import Task
from orch_ci.engine.trust import CiPolicy
from orch_ci.outcomes import Share, Usage

CALLS, DOLLARS, TOKENS, MINUTES = "max_agent_calls", "max_cost_usd", "max_unpriced_tokens", "max_minutes"
_SETTINGS = (CALLS, DOLLARS, TOKENS, MINUTES)
Amounts = Mapping[str, float]  # By the setting that limits each.
_REVIEWERS_SHARE_OF_CALLS = 0.75  # Of those that are free. The rest let a stage that is ready later start at once.


class Limit(Struct, frozen=True):
    """A budget, less what other subtasks or jobs have spent of it or may yet spend."""

    budget: Budget
    ci_policy: CiPolicy
    for_others: Amounts = {}
    covers: Callable[[str], bool] = lambda _: True  # Which stages count. The rest are in ``for_others``.

    def left(self, task: Task) -> Amounts:
        spent, uncovered = _spent(task), _spent_by(task, [name for name in task.stages if not self.covers(name)])
        return {
            name: round(getattr(self.budget, name) - self.for_others.get(name, 0) - spent[name] + uncovered[name], 6)
            for name in _SETTINGS
        }

    def used_up(self, setting: str) -> str:
        budget, earlier = self.budget, self.ci_policy.spent_usd
        value, whole = getattr(budget, setting), budget.max_cost_usd_per_pull_request
        what = "this part's share of the budget" if self.for_others.get(setting) else "the budget"
        if setting == DOLLARS and earlier is not None and value >= whole - earlier:
            setting, value = "max_cost_usd_per_pull_request", whole
        advice = "Raise it on the base branch" if self.ci_policy.trusted_commit else "Raise it"
        return f"{what} is used up: budget.{setting} is {value:.10g}. {advice}, then retry"


class TaskBudget(Struct, frozen=True):
    """All the limits on one runner: its task's own, a parent task's, and its part of them as one job of several."""

    limits: Sequence[Limit]
    runs: Callable[[str], bool]

    def refusal(self, task: Task) -> str | None:
        """Return why no more calls may start, or None if some may."""
        for limit in self.limits:
            for setting, left in limit.left(task).items():
                if left > 0:
                    continue
                if setting == DOLLARS and (assumed := task.usage.assumed_usd):
                    return f"{limit.used_up(setting)} (interrupted calls count as their whole shares, ${assumed:.2f})"
                return limit.used_up(setting)
        return None

    def share(self, task: Task, starting: int, backends: int, *, reviews: bool = False) -> Share | None:
        """Return the share for one of ``starting`` attempts, or None if it should wait for a running one to end."""
        reserved = _reserved(task, filter(self.runs, task.stages))
        lefts = [limit.left(task) for limit in self.limits]
        free = {name: min(left[name] for left in lefts) - reserved[name] for name in _SETTINGS}
        least = min(limit.budget.min_share_usd for limit in self.limits)
        if reserved[CALLS] and (free[DOLLARS] <= 2 * least or free[CALLS] < 1 or free[TOKENS] < 1):
            return None
        dollars = max(free[DOLLARS] / (starting + 1), min(least, free[DOLLARS]))
        tokens = math.ceil(free[TOKENS] * dollars / free[DOLLARS])
        calls = backends
        if reviews:  # It may take several: one for each part of a large diff, and one to verify.
            calls = max(backends, math.ceil(_REVIEWERS_SHARE_OF_CALLS * free[CALLS] / starting))
        return Share(math.floor(round(dollars * 1e6, 3)) / 1e6, tokens, min(calls, math.ceil(free[CALLS])))


def own_limit(project: Project) -> Limit:
    return Limit(project.settings.budget, project.ci_policy)


def subtask_limit(host: Project, subtasks: Mapping[str, Task], name: str, rivals: Sequence[str] = ()) -> Limit:
    """Return the parent's limit on one subtask. ``rivals`` are those that other jobs may be running now."""
    budget = host.settings.budget
    taken = _total(_spent(task) for other, task in subtasks.items() if other != name)
    left = _left(budget, _total(map(_spent, subtasks.values())))
    kept = _for_rivals(left, sorted({name, *rivals}), lambda each: each == name)
    return Limit(budget, host.ci_policy, _total([taken, kept]))


def job_limit(project: Project, task: Task, callers: Sequence[str], runs: Callable[[str], bool]) -> Limit:
    """Return the limit on a job that runs some of ``callers``, the stages that may be calling agents now.

    Jobs need not see each other, so each takes an equal part of what is left for each of its stages.
    """
    budget, others = project.settings.budget, [name for name in task.stages if not runs(name)]
    kept, reserved = _for_rivals(_left(budget, _spent(task)), callers, runs), _reserved(task, others)
    kept = {name: max(kept.get(name, 0), reserved[name]) for name in _SETTINGS}
    return Limit(budget, project.ci_policy, _total([_spent_by(task, others), kept]), runs)


def _for_rivals(left: Amounts, callers: Sequence[str], is_ours: Callable[[str], bool]) -> Amounts:
    """Return the other callers' part of what is left. Calls are dealt in turn, since none can be split."""
    places = [place for place, name in enumerate(callers) if not is_ours(name)]
    if not places:
        return {}
    calls, part = int(left[CALLS]), len(places) / len(callers)
    dealt = sum(len(range(place, calls, len(callers))) for place in places)
    return {CALLS: dealt, DOLLARS: left[DOLLARS] * part, TOKENS: left[TOKENS] * part}


def _left(budget: Budget, spent: Amounts) -> Amounts:
    return {name: max(0, getattr(budget, name) - spent[name]) for name in _SETTINGS}


def _spent(task: Task) -> Amounts:
    return _amounts(task.usage, sum(run.seconds for run in task.stages.values()))


def _spent_by(task: Task, stages: Iterable[str]) -> Amounts:
    return _total(_amounts(task.stages[name].usage, task.stages[name].seconds) for name in stages)


def _reserved(task: Task, stages: Iterable[str]) -> Amounts:
    shares = filter(None, (task.stages[name].share for name in stages))
    return _total({CALLS: share.calls, DOLLARS: share.usd, TOKENS: share.tokens} for share in shares)


def _amounts(usage: Usage, seconds: float) -> Amounts:
    return {CALLS: usage.agent_calls, DOLLARS: usage.charged_usd, TOKENS: usage.unpriced_tokens, MINUTES: seconds / 60}


def _total(parts: Iterable[Amounts]) -> Amounts:
    listed = list(parts)
    return {name: sum(max(0, part.get(name, 0)) for part in listed) for name in _SETTINGS}

"""Replay a history, and add up what each policy would have cost and what it would have let through."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from orch_ci.config.models.configuration import Configuration
from orch_ci.engine.simulation.estimate import Estimator, diff_size
from orch_ci.engine.simulation.later_fixes import blamed_by
from orch_ci.engine.simulation.recorded_costs import RecordedCosts
from orch_ci.engine.simulation.replay import PricedRoute, Replayed, Replayer
from orch_ci.engine.simulation.results import (
    ChangedRoute,
    Comparison,
    FloorTotals,
    RouteTotals,
    SimulatedChange,
    Simulation,
    Totals,
)
from orch_ci.git.past_changes import Landing, PastChange, read_past_changes
from orch_ci.git.repository import Repository
from orch_ci.routing.path_kinds import PathKinds

_COUNTED_ONCE = (
    "Each reviewer is paid once for a change, as it was merged. Further pushes, retries and review.verify cost more, "
    "with routing or without."
)
_BLAME = (
    "A later change whose subject says that it is a fix blames those that wrote the lines of code which it changes. "
    "That overlooks omissions and what is not fixed yet, and blames some innocent changes. A reviewer can miss a "
    "fault too."
)


def simulate(
    repository: Repository,
    landings: Sequence[Landing],
    configuration: Configuration,
    *,
    current: Configuration | None,
    review_cost: float | None,
    recorded: RecordedCosts,
    on_change: Callable[[], None],
) -> Simulation:
    """Simulate ``configuration`` over these landings, newest first, and compare it with ``current`` if given."""
    changes: list[SimulatedChange] = []
    replays: list[Replayed] = []
    current_routes: list[PricedRoute] = []
    fixes = _LaterFixes(repository, PathKinds(configuration.table), landings[-1])
    # What a back end has cost says nothing of it once the proposal gives it another model or price.
    proposed, used = configuration.settings.backends, (current or configuration).settings.backends
    unchanged = {name: costs for name, costs in recorded.items() if proposed.get(name) == used.get(name)}
    replayer = Replayer(configuration, repository, Estimator(configuration.settings, review_cost, unchanged))
    current_replayer = None
    if current:
        current_replayer = Replayer(current, repository, Estimator(current.settings, review_cost, recorded))
    for past in read_past_changes(repository, landings):
        size = diff_size(repository, past)
        replays.append(replayer.replay(past, size))
        changes.append(_change(past, replays[-1], fixes.of(past)))
        fixes.add(past)
        if current_replayer:
            current_routes.append(current_replayer.replay(past, size).configured)
        on_change()
    assumptions = [*replayer.estimator.assumptions()]
    comparison = None
    if current_replayer:
        comparison = Comparison(_totals(changes, current_routes), tuple(_changed(changes, current_routes)))
        others = [each for each in current_replayer.estimator.assumptions() if each not in assumptions]
        assumptions += [f"In the current configuration: {each}" for each in others]
    return Simulation(
        routed=_totals(changes, [each.configured for each in replays]),
        everything=_totals(changes, [each.reviewed_once for each in replays]),
        routes=_by_route(changes),
        floors=tuple(
            FloorTotals(floor, _totals(changes, [each.by_floor[floor] for each in replays]))
            for floor in replayer.floors
        ),
        comparison=comparison,
        assumptions=(*assumptions, _COUNTED_ONCE, _BLAME),
        changes=tuple(changes),
    )


class _LaterFixes:
    """The fixes that blame each commit. Changes are added newest first, so a fix is known before what it blames."""

    def __init__(self, repository: Repository, kinds: PathKinds, oldest: Landing) -> None:
        self._repository, self._kinds = repository, kinds
        self._since = None if oldest.base == repository.empty_tree else oldest.base
        self._by_commit: dict[str, list[str]] = defaultdict(list)

    def add(self, past: PastChange) -> None:
        for blamed in blamed_by(self._repository, past.squashed, self._kinds, self._since):
            self._by_commit[blamed].append(past.landing.sha)

    def of(self, past: PastChange) -> tuple[str, ...]:
        commits = [past.landing.sha, *(commit.sha for commit in past.change.commits)]
        return tuple(dict.fromkeys(fix for sha in commits for fix in self._by_commit.get(sha, ())))


def _change(past: PastChange, replayed: Replayed, fixed_by: tuple[str, ...]) -> SimulatedChange:
    landing, priced = past.landing, replayed.configured
    cost = _dollars([priced.cost_usd])
    return SimulatedChange(
        landing.sha, past.squashed.subject, landing.day, landing.is_merge, replayed.risk, priced.route, cost, fixed_by
    )


def _totals(changes: Sequence[SimulatedChange], routes: Sequence[PricedRoute]) -> Totals:
    unreviewed = [change for change, priced in zip(changes, routes, strict=True) if not priced.route.reviewers]
    return Totals(
        reviewed=len(changes) - len(unreviewed),
        reviews=sum(len(priced.route.reviewers) for priced in routes),
        cost_usd=_dollars(priced.cost_usd for priced in routes),
        missed=tuple(change.sha for change in unreviewed if change.fixed_by),
    )


def _by_route(changes: Sequence[SimulatedChange]) -> tuple[RouteTotals, ...]:
    """Add up the changes of each type and pipeline, the most common first."""
    groups = defaultdict(list)
    for change in changes:
        groups[change.route.task_type, change.route.pipeline].append(change)
    totals = []
    for (task_type, pipeline), group in groups.items():
        reviews = sum(len(change.route.reviewers) for change in group)
        cost = _dollars(change.cost_usd for change in group)
        totals.append(RouteTotals(task_type, pipeline, len(group), reviews, cost))
    return tuple(sorted(totals, key=lambda each: -each.changes))


def _changed(changes: Sequence[SimulatedChange], current_routes: Sequence[PricedRoute]) -> Iterator[ChangedRoute]:
    for change, current in zip(changes, current_routes, strict=True):
        if change.route != current.route:
            yield ChangedRoute(change.sha, change.subject, current.route, change.route)


def _dollars(costs: Iterable[float]) -> float:
    return round(sum(costs), 6)

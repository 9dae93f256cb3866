"""Route a past change under one configuration, at that one's own floor of risk and at others."""

from pathlib import Path

from msgspec import Struct

from orch_ci.config.models.configuration import Configuration
from orch_ci.engine.intake.reviewers import reviewers_of
from orch_ci.engine.intake.route_history import without_unknown_pipeline
from orch_ci.engine.simulation.estimate import Estimator
from orch_ci.engine.simulation.results import SimulatedRoute
from orch_ci.git.past_changes import PastChange
from orch_ci.git.repository import Repository
from orch_ci.routing.classifier import Classifier
from orch_ci.routing.depth import Depth, depth_of, with_depth
from orch_ci.routing.inert.files import FileJudge
from orch_ci.routing.risk import assess
from orch_ci.routing.route import RouteDecision
from orch_ci.routing.router import decide
from orch_ci.routing.work import Work
from orch_ci.system.proposal import Proposal
from orch_ci.values import replace

_USUAL_FLOORS = (0.0, 0.05, 0.1, 0.2, 0.3, 0.5)


class PricedRoute(Struct, frozen=True):
    route: SimulatedRoute
    cost_usd: float


class Replayed(Struct, frozen=True):
    risk: float
    configured: PricedRoute
    by_floor: dict[float, PricedRoute]
    reviewed_once: PricedRoute  # With no routing: the fallback's reviewer, whatever the change is.


class Replayer:
    def __init__(self, configuration: Configuration, repository: Repository, estimator: Estimator) -> None:
        self._configuration, self._review = configuration, configuration.settings.review
        self._classifier = Classifier(configuration.table, configuration.model)
        self._judge = FileJudge(configuration.table, configuration.settings.protected_paths, repository.blob)
        self.estimator = estimator
        self.floors = sorted({*_USUAL_FLOORS, self._review.floor})

    def replay(self, past: PastChange, diff_size: int) -> Replayed:
        work, table = self._work(past), self._configuration.table
        decision = decide(work, self._configuration, "", self._classifier)
        assessment = assess(self._judge, past.change.files, past.diff)
        risk = assessment.risk(has_own_reviewer=bool(decision.demands.always_include))
        policies = [self._review, *(replace(self._review, floor=floor, everything=False) for floor in self.floors)]
        by_depth: dict[Depth, PricedRoute] = {}  # Most floors treat a change alike.
        routes = []
        for policy in policies:
            depth = depth_of(assessment, risk, policy)
            if depth not in by_depth:
                by_depth[depth] = self._priced(work, with_depth(decision, assessment, policy, table), diff_size)
            routes.append(by_depth[depth])
        configured, *at_floors = routes
        role = next(iter(table.fallback.agents), table.agent_resolution.last_resort)
        alone = replace(configured.route, reviewers=(role,), cheaper_backend=None)
        reviewed_once = PricedRoute(alone, self.estimator.cost(role, diff_size))
        return Replayed(risk, configured, dict(zip(self.floors, at_floors, strict=True)), reviewed_once)

    def _priced(self, work: Work, decision: RouteDecision, diff_size: int) -> PricedRoute:
        route, demands = decision.route, decision.demands
        reviewers = reviewers_of(work, decision, self._configuration)
        cheaper = None
        if reviewers and demands.is_low_risk and self._review.low:
            cheaper = self._review.low.backend
        cost = sum(self.estimator.cost(role, diff_size, cheaper) for role in reviewers)
        return PricedRoute(SimulatedRoute(route.task_type, route.pipeline, reviewers, cheaper, demands.approvers), cost)

    def _work(self, past: PastChange) -> Work:
        commits = tuple(
            replace(commit, message=without_unknown_pipeline(commit.message, self._configuration))
            for commit in past.change.commits
        )
        proposal = Proposal(without_unknown_pipeline(past.title, self._configuration))
        return Work(Path(), replace(past.change, commits=commits), proposal=proposal, diff=past.diff)

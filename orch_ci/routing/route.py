"""A route: the pipeline, agents and skill for some work, and the reasons for them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from orch_ci.config.complexity import WEIGHT, Complexity
from orch_ci.routing.classifier import Evidence
from orch_ci.routing.reason import Reason
from orch_ci.routing.skills import SkillChoice
from orch_ci.routing.task_id import make_task_id, slug_of
from orch_ci.values import replace
from orch_ci.wording import series

UNKNOWN_RISK = 0.5  # Of work that has no diff.


@dataclass(frozen=True)
class SecondaryType:
    """A type that was detected, and does not lead."""

    type: str
    confidence: float
    matched_signals: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Route:
    """The fields of ``orch-ci route --format json``."""

    task_id: str
    task_type: str
    confidence: float
    matched_signals: tuple[str, ...]
    secondary_types: tuple[SecondaryType, ...]
    compound_rule_applied: tuple[str, ...] | None
    commit_type: str | None
    pipeline: str | None
    agents: tuple[str, ...]
    skill: str
    requires_plan: bool
    complexity: Complexity
    target_repo: str
    repo_root_path: str = ""
    paths: tuple[str, ...]
    subtasks: "tuple[Route, ...]" = ()  # Quoted whole: Python 3.10 resolves no quotes inside a tuple[].
    team_path: str | None = None
    tech_lead_bootstrapped: bool = False
    routing_reason: str
    participants: tuple[str, ...] = ()  # The roles that run. Routing leaves it empty, since the stages decide it.
    risk: float | None = None  # From 0 to 1. None in a task that was recorded without it.
    reviewers: tuple[str, ...] = ()  # The roles that would review if each had a back end.
    reasons: tuple[Reason, ...] = ()  # What the diff shows, for a review or against one.

    @property
    def types(self) -> tuple[str, ...]:
        return (self.task_type, *(secondary.type for secondary in self.secondary_types))


class WorkKind(Struct, frozen=True):
    """The facts about a type of work that a stage's condition can test."""

    task_type: str
    complexity: Complexity
    requires_plan: bool


class Requirements(Struct, frozen=True):
    """What a route asks of a run, beyond its pipeline."""

    always_include: tuple[str, ...] = ()
    mentioned: tuple[str, ...] = ()
    approvers: tuple[str, ...] = ()
    # Pipelines that an author's own words steered the change away from. What they check is still checked.
    owed_pipelines: tuple[str | None, ...] = ()
    owed_natures: tuple[WorkKind, ...] = ()  # A condition that would have held there still holds.
    nothing_to_check: bool = False
    owed_checks: tuple[str, ...] = ()  # The built-in checks that could fail it under its base's configuration.
    waiver: str = ""  # Why the change needs no review, if it needs none.
    unwaived: tuple[str, ...] = ()  # The roles that review it all the same, besides those that were mentioned.
    panel: tuple[str, ...] = ()  # The roles that its high risk adds.
    is_low_risk: bool = False  # Its reviewers use the back end of review.low.


class RouteDecision(Struct, frozen=True):
    route: Route
    demands: Requirements
    evidence: tuple[Evidence, ...]
    skill: SkillChoice


def parent_route(folder: Path, parts: Mapping[str, Route]) -> Route:
    """Combine the routes of several repositories, given by name. The most complex one leads."""
    routes = tuple(parts.values())
    leading = max(routes, key=lambda route: WEIGHT[route.complexity])
    others = {
        each.type: each
        for route in routes
        for each in (SecondaryType(route.task_type, route.confidence, route.matched_signals), *route.secondary_types)
        if each.type != leading.task_type
    }
    return replace(
        leading,
        task_id=make_task_id(parent_fingerprint(routes), slug_of(leading.task_id)),
        secondary_types=tuple(others.values()),
        agents=tuple(dict.fromkeys(agent for route in (leading, *routes) for agent in route.agents)),
        participants=tuple(dict.fromkeys(role for route in routes for role in route.participants)),
        risk=max(route.risk or 0.0 for route in routes),
        reviewers=tuple(dict.fromkeys(role for route in routes for role in route.reviewers)),
        reasons=tuple(reason.below(name) for name, route in parts.items() for reason in route.reasons),
        requires_plan=any(route.requires_plan for route in routes),
        target_repo=folder.name,
        repo_root_path=str(folder),
        paths=tuple(f"{name}/{path}" for name, route in parts.items() for path in route.paths),
        subtasks=routes,
        team_path=None,
        routing_reason=f"it spans {series(parts)}, so each has a subtask",
    )


def parent_fingerprint(routes: tuple[Route, ...]) -> str:
    return " ".join(route.task_id for route in routes)

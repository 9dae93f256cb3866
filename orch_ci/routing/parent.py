"""The route of work that spans repositories."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from orch_ci.config.models.table import WEIGHT
from orch_ci.routing.route import Route, SecondaryType
from orch_ci.routing.task_id import make_task_id, slug_of
from orch_ci.wording import series


def parent_route(folder: Path, parts: Mapping[str, Route]) -> Route:
    """The weightiest part leads, as among commits. ``parts`` is by the name of each repository."""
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

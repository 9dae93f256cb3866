"""How closely a change is reviewed, given its risk and the ``review`` settings."""

from typing import Literal

from orch_ci.config.models.settings import ReviewSettings
from orch_ci.config.models.table import Table, bundled_table
from orch_ci.routing.risk import Assessment
from orch_ci.routing.route import RouteDecision
from orch_ci.values import replace
from orch_ci.wording import series

Depth = Literal["inert", "below_floor", "only_ci", "low", "usual", "high"]


def depth_of(assessment: Assessment, risk: float, settings: ReviewSettings) -> Depth:
    if assessment.inert_as and not settings.everything:
        return "inert"
    if assessment.weight is None:
        return "usual"
    if risk < settings.floor and not settings.everything:
        return "below_floor"
    if settings.high and risk >= settings.high.at_least:
        return "high"
    if assessment.is_only_ci and not settings.everything:
        return "only_ci"
    if settings.low and risk < settings.low.below:
        return "low"
    return "usual"


def with_depth(
    decision: RouteDecision, assessment: Assessment, settings: ReviewSettings, table: Table
) -> RouteDecision:
    """Give a change's route its risk, and say whether it goes without a review, or has a cheap one or a panel."""
    route, demands = decision.route, decision.demands
    risk = assessment.risk(has_own_reviewer=bool(demands.always_include))
    depth = depth_of(assessment, risk, settings)
    # Whoever names a pipeline gets all of it, and an approver is shown what the reviewers said.
    is_named = any(each.source == "directive" for each in decision.evidence)
    may_waive = not is_named and not demands.approvers
    if depth == "inert" and may_waive:
        unwaived = _own_always_include(route.types, table)
        demands = replace(demands, waiver=f"the change is {assessment.inert_as}", unwaived=unwaived)
    elif depth == "below_floor" and may_waive:
        waiver = f"its risk of {risk} is below the floor of {settings.floor}"
        demands = replace(demands, waiver=waiver, unwaived=demands.always_include)
    elif depth == "only_ci" and may_waive and demands.always_include:
        waiver = f"only CI and the build change, and {series(demands.always_include)} reviews those"
        demands = replace(demands, waiver=waiver, unwaived=demands.always_include)
    elif depth == "high" and settings.high:
        demands = replace(demands, panel=settings.high.panel)
    elif depth == "low" and not demands.always_include:
        demands = replace(demands, is_low_risk=True)
    # The default pipeline for documentation has no reviewer, which is right only for what turns out to be prose.
    is_light = (route.task_type, route.pipeline) == ("documentation", "light")
    if is_light and depth != "inert" and route.paths and not is_named:
        owed = dict.fromkeys([*demands.owed_pipelines, table.fallback.pipeline])
        demands = replace(demands, owed_pipelines=tuple(owed))
    return replace(decision, route=replace(route, risk=risk), demands=demands)


def _own_always_include(types: tuple[str, ...], table: Table) -> tuple[str, ...]:
    """Return the reviewers that the repository's own rules ask for whenever these types are detected."""
    default = bundled_table()
    roles: list[str] = []
    for name, entry in table.task_types.items():
        if name in types and entry != default.task_types.get(name):
            roles += entry.always_include
    for rule in table.compound_rules:
        if set(rule.types) <= set(types) and rule not in default.compound_rules:
            roles += rule.always_include
    return tuple(dict.fromkeys(roles))

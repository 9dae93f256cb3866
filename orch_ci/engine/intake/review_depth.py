"""Complete a route with what the diff says: its risk, the reasons for that, and who would review it."""

from orch_ci.engine.intake.reviewers import reviewers_of
from orch_ci.engine.project import Project
from orch_ci.routing.depth import with_depth
from orch_ci.routing.inert.files import FileJudge
from orch_ci.routing.risk import assess, reasons_for
from orch_ci.routing.route import UNKNOWN_RISK, RouteDecision
from orch_ci.routing.work import Work
from orch_ci.values import replace

_MOST_REASONS = 20


def with_review_depth(project: Project, work: Work, decision: RouteDecision) -> RouteDecision:
    configuration, settings = project.configuration, project.settings
    route = replace(decision.route, risk=UNKNOWN_RISK)
    if work.diff:
        judge = FileJudge(configuration.table, settings.protected_paths, project.repository.blob)
        assessment = assess(judge, work.change.files, work.diff)
        reasons = (*route.reasons, *reasons_for(judge, work.change.files, work.diff))
        decision = with_depth(decision, assessment, settings.review, configuration.table)
        route = replace(decision.route, reasons=reasons[:_MOST_REASONS])
    reviewers = reviewers_of(work, replace(decision, route=route), configuration)
    return replace(decision, route=replace(route, reviewers=reviewers))

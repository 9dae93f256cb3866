"""Find the repositories that a request or a change concerns, and route the work in each."""

import logging
import os
from contextlib import suppress

from msgspec import Struct

from orch_ci import __version__
from orch_ci.engine.graph.build import free_name
from orch_ci.engine.intake.base_checks import with_base_checks
from orch_ci.engine.intake.review_depth import with_review_depth
from orch_ci.engine.intake.split_request import Choose, split_request
from orch_ci.engine.project import Project
from orch_ci.engine.tasks.definition import Options
from orch_ci.engine.workspace import Workspace
from orch_ci.errors import InvalidInputError, UsageError
from orch_ci.git.change import Change
from orch_ci.git.ci_range import ci_event_change
from orch_ci.git.diff import read_diff
from orch_ci.git.history import UnknownRevisionError
from orch_ci.git.repository import Repository
from orch_ci.git.selection import ChangeFlags, default_change, new_change, select_change
from orch_ci.git.submodules import moved_submodules
from orch_ci.routing.request import Request
from orch_ci.routing.route import Route, RouteDecision, parent_route
from orch_ci.routing.router import decision_for
from orch_ci.routing.selection import select
from orch_ci.routing.work import Overrides, Work
from orch_ci.values import replace
from orch_ci.wording import series

# These variables identify one run of a workflow, and stay the same when its jobs are retried.
_WORKFLOW_RUN = ("GITHUB_RUN_ID", "CI_PIPELINE_ID")


class WorkOrder(Struct, frozen=True):
    """What the user asked for: a request, or a change."""

    request: Request | None = None
    selection: ChangeFlags = ChangeFlags()
    overrides: Overrides = Overrides()

    def __post_init__(self) -> None:
        if self.request and self.selection.flags:
            raise UsageError(f"Text makes a request, and {self.selection.flags[0]} names a change. Give one of them.")


class RoutedWork(Struct, frozen=True):
    project: Project
    work: Work
    decision: RouteDecision
    fingerprint: str


def route_order(
    workspace: Workspace, order: WorkOrder, options: Options = Options(), choose: Choose | None = None
) -> dict[str, RoutedWork]:
    """Return the routed work of each repository, keyed by its name."""
    works = []
    if order.request:
        shares = split_request(order.request, workspace, choose)
        if order.request.posted and workspace.home:  # Its author's paths mean nothing on this machine.
            shares = {workspace.home: replace(order.request, files=shares.get(workspace.home, order.request).files)}
        for root, request in shares.items():
            head = workspace.project(root).repository.head_or_empty_tree()
            works.append(Work(root, Change(head, head, (), ()), request, order.overrides))
    else:
        for repository, change, range_note in _changes(workspace, order.selection):
            for each, its_change in [(repository, change), *moved_submodules(repository, change)]:
                works.append(Work(each.root, its_change, None, order.overrides, range_note=range_note))
    routed: dict[str, RoutedWork] = {}
    for work in works:
        name = free_name(workspace.name_of(work.root), routed)
        routed[name] = route_work(workspace.project(work.root), work, options)
    return routed


def route_work(project: Project, work: Work, options: Options, *context: object) -> RoutedWork:
    ci_event = project.ci_policy.ci_event
    if ci_event and not work.request and work.change.head == ci_event.head:
        work = replace(work, proposal=ci_event.proposal)
    if ci_event and ci_event.kind == "deletion" and not work.request and work.change.head == work.change.base:
        work = replace(work, is_deletion=True)
    if not work.request:
        work = replace(work, diff=read_diff(project.repository, work.change.base, work.change.head))
    flags = (options.backend, options.fix, options.strict)  # Not the mode: a person may take over from afk.
    fingerprint = work.fingerprint(project.configuration.digest, flags, __version__, workflow_run(), *context)
    selection = select(work, project.configuration)
    # The task's id is made from the title, and an id is never masked.
    selection = replace(selection, title=project.redactor.masker.mask(selection.title))
    decision = with_base_checks(project, work, decision_for(selection, fingerprint))
    decision = with_review_depth(project, work, decision)
    route = replace(decision.route, team_path=project.instructions.team_path())
    logging.getLogger(__name__).debug("%s takes %s: %s", route.task_id, route.pipeline, route.routing_reason)
    return RoutedWork(project, work, replace(decision, route=route), fingerprint)


def whole_route(workspace: Workspace, parts: dict[str, RoutedWork]) -> Route:
    routes = {name: routed.decision.route for name, routed in parts.items()}
    if len(routes) == 1:
        return next(iter(routes.values()))
    return parent_route(workspace.home or workspace.directory, routes)


def workflow_run() -> str | None:
    return next((os.environ[name] for name in _WORKFLOW_RUN if os.environ.get(name)), None)


def _changes(workspace: Workspace, selection: ChangeFlags) -> list[tuple[Repository, Change, str]]:
    """Return each repository's change, with a note on its range if that is not the usual one."""
    if workspace.home:
        project = workspace.project(workspace.home)
        if project.ci_policy.ci_event and not selection.flags:
            return [(project.repository, *ci_event_change(project.repository, project.ci_policy.ci_event))]
        if not selection.flags:
            return [(project.repository, *default_change(project.repository))]
        return [(project.repository, select_change(project.repository, selection), "")]
    repositories = [Repository.find(root) for root in workspace.roots]
    if not selection.flags:
        # Every repository has a last commit, so that counts as a change only when none has new ones.
        new = [(each, change, "") for each in repositories if (change := new_change(each))]
        if new:
            return new
    found = []
    for repository in repositories:
        with suppress(UnknownRevisionError):
            if selection.staged or repository.resolve("HEAD"):
                change, note = (
                    (select_change(repository, selection), "") if selection.flags else default_change(repository)
                )
                if change.files:
                    found.append((repository, change, note))
    if not found:
        names = series(map(workspace.name_of, workspace.roots), "or")
        raise InvalidInputError(f"There is no such change in {names}. Check what you named, or use orch-ci -C DIR.")
    return found

"""Choose a commit status's name and state. Runs that end at the same commit may have checked different ranges."""

from orch_ci.github.rest.api import GitHub
from orch_ci.github.rest.resources import Pull, Status
from orch_ci.github.thread.conclusion import Conclusion, conclude
from orch_ci.github.thread.ledger import ledger_of
from orch_ci.system.ci_event import CiEvent
from orch_ci.wording import shorten


def context_for(required: str, ci_event: CiEvent | None) -> str:
    """Name the status. Only a pull request or a merge group gets the name that branch protection requires."""
    if ci_event and ci_event.kind == "proposal":
        return required
    if ci_event and ci_event.kind == "push":
        return shorten(f"{required}/push/{(ci_event.branch or '').removeprefix('refs/')}", 255)
    return f"{required}/manual"


def shared_conclusion(github: GitHub, pull: Pull, commit: str, conclusion: Conclusion) -> Conclusion:
    """Replace a pass by another pull request's non-pass at the same commit, whose base may leave more to check."""
    for other in github.open_pulls() if conclusion.state == "success" and conclusion.enforced else ():
        if other.head.sha == commit and other.base.ref != pull.base.ref:
            ledger = ledger_of(github, other.number).for_base(other.base.ref)
            its = conclude(commit, ledger, enforce=True)
            if its.state != "success" and (its.kind != "unknown" or ledger.awaits_new_result(commit)):
                return Conclusion(its.kind, its.state, f"In #{other.number}, at the same commit. {its.headline}")
    return conclusion


def withdraw_pass(github: GitHub, pull: Pull, context: str, url: str | None) -> None:
    """Make a pass pending, unless the bot has published for the base that the pull request has now."""
    pull = github.pull(pull.number)
    if ledger_of(github, pull.number).base == pull.base.ref:
        return
    status = github.status(pull.head.sha, context)
    if status and status.state == "success":
        github.set_status(pull.head.sha, Status(context, "pending", "No result yet for this base", url))

"""Which status a verdict may set. A status belongs to a commit, and runs that end at one commit differ in range."""

from orch_ci.ci.github.api import GitHub
from orch_ci.ci.github.resources import Pull
from orch_ci.ci.thread.ledger import ledger_of
from orch_ci.ci.thread.verdicts import Verdict, judge
from orch_ci.system.occasion import Occasion
from orch_ci.wording import shorten


def context_for(required: str, occasion: Occasion | None) -> str:
    """Only a pull request or a merge group gets the name that branch protection requires."""
    if occasion and occasion.kind == "proposal":
        return required
    if occasion and occasion.kind == "push":
        return shorten(f"{required}/push/{(occasion.branch or '').removeprefix('refs/')}", 255)
    return f"{required}/manual"


def shared_verdict(github: GitHub, pull: Pull, commit: str, verdict: Verdict) -> Verdict:
    """A pass gives way to another pull request at the same commit, whose base may leave more to check."""
    for other in github.open_pulls() if verdict.state == "success" and verdict.enforced else ():
        if other.head.sha == commit and other.base.ref != pull.base.ref:
            ledger = ledger_of(github, other.number).against(other.base.ref)
            its = judge(commit, ledger, enforce=True)
            if its.state != "success" and (its.kind != "unknown" or ledger.awaits_new_result(commit)):
                return Verdict(its.kind, its.state, f"In #{other.number}, at the same commit. {its.headline}")
    return verdict

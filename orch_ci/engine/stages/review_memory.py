"""Use what a reviewer remembers: hand it only what is new, and join its answer to its earlier findings."""

from pathlib import Path
from typing import Any

from orch_ci.agents.replies import FIXED
from orch_ci.engine.reviews.diff_summary import sum_up
from orch_ci.engine.reviews.finding_states import are_dismissed, carry_over, recognise
from orch_ci.engine.reviews.machine_made import MachineMade
from orch_ci.engine.reviews.memory import Memory
from orch_ci.engine.stages.attempt import Attempt, Outcome
from orch_ci.engine.stages.unshown_files import shows_more_than
from orch_ci.git.patch import write_patch
from orch_ci.outcomes import Finding, Judgement
from orch_ci.values import replace
from orch_ci.wording import count, shorten

_CONTEXT_LINES = 10  # More than usual, for a back end that cannot open the files.
_EXCERPT_LINES = 3
_TASK_TEMPLATE = "prompt-task.md.j2"


def write_new_changes(attempt: Attempt, whole: Path) -> Path | None:
    """Write what has changed since the last review beside the whole diff, unless the whole must be reviewed."""
    own_template = attempt.project.instructions.template(_TASK_TEMPLATE)
    if not (attempt.memory and attempt.memory.since) or (own_template and "whole_diff" not in own_template):
        return None
    if attempt.memory.last and shows_more_than(attempt, attempt.memory.last):
        return None
    file = whole.with_name("new-changes.diff")
    write_patch(attempt.project.repository, attempt.memory.since, attempt.task.tip, file, _CONTEXT_LINES)
    lock_files = {path: kind for path, kind in attempt.machine_made.items() if kind is MachineMade.LOCK_FILE}
    sum_up(file, {**lock_files, **attempt.summed_up}, attempt.task.definition.route.reasons)
    if 0 < file.stat().st_size < whole.stat().st_size:
        return file
    file.unlink()
    return None


def earlier_findings(memory: Memory | None) -> dict[str, Any]:
    """Return the part of a reviewer's prompt that lists the open and the dismissed findings."""
    if not memory:
        return {}

    def described(finding: Finding) -> dict[str, Any]:
        fields = {
            "id": finding.id,
            "file": finding.file,
            "line": finding.line,
            "area": finding.area,
            "severity": finding.severity,
            "description": finding.remark,
        }
        if finding.dismissal:
            fields["reason"] = finding.dismissal.reason
        else:
            fields |= {"blocking": finding.blocking, "code_now": memory.code.excerpt(finding, _EXCERPT_LINES)}
        return {name: value for name, value in fields.items() if value}

    return {
        "open_findings": [described(each) for each in memory.own if each.status == "open"],
        "dismissed_findings": [described(each) for each in memory.known if each.status == "dismissed"],
    }


def repeated_pass(attempt: Attempt, memory: Memory, review: Judgement) -> Outcome:
    """Return the outcome of a review that need not be made again."""
    summary = f"the same diff was approved: {review.summary}"
    if review.grounds:
        summary = _dismissed_summary(review.grounds, memory.known)
    return Outcome(summary, _approved(attempt, review.outputs), memory.own, review.warning, grounds=review.grounds)


def with_earlier_findings(attempt: Attempt, outcome: Outcome) -> Outcome:
    """Give a review's findings their ids and add the earlier ones. It passes if all that blocks it is dismissed."""
    memory, approves = attempt.memory, outcome.outputs.get("approved")
    if not memory or attempt.is_on_panel or not isinstance(approves, bool):
        unnamed = (replace(each, id="") if each.is_from_reviewer else each for each in outcome.findings)
        return replace(outcome, findings=tuple(unnamed))
    said = recognise(list(map(memory.code.mark, outcome.findings)), memory.known)
    answers = _answers(attempt, outcome)
    fixed = {name for answer in answers for name in answer.get(FIXED, ())}
    closes = approves and not attempt.lacks_a_reviewer
    carried = carry_over(memory.own, said, fixed, approves=closes, is_changed=memory.is_changed)
    outcome = replace(outcome, findings=(*said, *carried))
    if approves:
        return outcome
    grounds = _grounds(attempt, said, [each for each in carried if each.status == "open"])
    if not are_dismissed(grounds, outcome.findings):
        still_blocks = any(each.blocking and each.status == "open" for each in carried)
        return replace(outcome, grounds=grounds, blocking=outcome.blocking or still_blocks)
    summary, outputs = _dismissed_summary(grounds, outcome.findings), _approved(attempt, outcome.outputs)
    return replace(outcome, summary=summary, outputs=outputs, grounds=grounds, error_kind=None, blocking=False)


def _answers(attempt: Attempt, outcome: Outcome) -> list[dict[str, Any]]:
    if attempt.stage.review:
        return [dict(attempt.context.outputs[unit]) for unit in attempt.graph.units_of(attempt.stage.id)]
    return [outcome.outputs]


def _grounds(attempt: Attempt, said: list[Finding], still_open: list[Finding]) -> tuple[str, ...]:
    """Return the ids that a person must dismiss for the review to pass.

    They are the blocking findings, or all findings if a reviewer refused without marking one as blocking. There are
    none if a reviewer refused and named no issue.
    """
    findings, panel = [*said, *still_open], attempt.stage.review
    blocking = tuple(each.id for each in findings if each.blocking)
    # For each reviewer who objects, whether each of their issues blocks.
    objections = [[each.blocking for each in said]]
    if panel:
        votes = [attempt.context.outputs[unit] for unit in attempt.graph.panel(attempt.stage.id)]
        objections = [
            [bool(issue.get("blocking")) for issue in vote.get("issues", ())]
            for vote in votes
            if "approved" in vote and not (vote["approved"] and (vote.get("score") or 0) >= panel.score_needed)
        ]
    elif not said:
        return blocking
    each_named_a_blocker, each_named_an_issue = all(map(any, objections)), all(objections)
    if each_named_a_blocker:
        return blocking
    if each_named_an_issue:
        return tuple(each.id for each in findings)
    return ()


def _approved(attempt: Attempt, outputs: dict[str, Any]) -> dict[str, Any]:
    """Return the outputs of a review that passes. A declared one may be the verdict under another name."""
    passed = {**outputs, "approved": True}
    for name in attempt.stage.outputs:
        if isinstance(passed.get(name), dict) and "approved" in passed[name]:
            passed[name] = {**passed[name], "approved": True}
    return passed


def _dismissed_summary(ids: tuple[str, ...], findings: tuple[Finding, ...]) -> str:
    people = dict.fromkeys(each.dismissal.by for each in findings if each.dismissal and each.id in ids)
    return shorten(f"{count(len(ids), 'finding')} dismissed by {', '.join(people)}, and nothing else blocks", 200)

"""A task's findings, as every format lists them."""

from collections.abc import Sequence

from orch_ci.engine.tasks.results import TaskResult
from orch_ci.engine.tasks.states import RETRIABLE_STATES
from orch_ci.outcomes import COMMAND_RULE, Finding
from orch_ci.values import replace


def task_findings(task: TaskResult) -> list[Finding]:
    """Return the findings, plus one for each failure or warning without any, so that it never looks clean."""
    own = [_as_notice_if_refuted(each) for each in task.unfolded_findings]
    with_errors = {each.stage for each in own if each.is_error}
    with_warnings = with_errors | {each.stage for each in own if each.rule != COMMAND_RULE}
    findings = [same[0] for same in group_findings(own)]
    for stage in task.stages:
        if stage.state == "failed" and stage.id not in with_errors:
            findings.append(Finding("stage", "high", f"{stage.id}: {stage.summary}"))
        if stage.warning and stage.id not in with_warnings:
            findings.append(Finding("stage", "medium", stage.named_warning))
    if task.state in RETRIABLE_STATES and not any(each.is_error for each in findings):
        findings.append(Finding("task", "high", task.summary))
    return findings


def _as_notice_if_refuted(finding: Finding) -> Finding:
    if not finding.refutation:
        return finding
    return replace(finding, severity="info", message=f"{finding.message} ({finding.trust_note})")


def group_findings(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Group the findings that have the same place and words. The first of each group is its most severe."""
    groups: dict[tuple[str, str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.place, finding.message), []).append(finding)
    return list(groups.values())

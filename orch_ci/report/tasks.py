"""A task as text."""

import json
from collections.abc import Iterable, Iterator, Sequence
from textwrap import indent

from orch_ci.agents.replies import FIXED, REMARKS
from orch_ci.engine.tasks.merged_outputs import Digest, Remark
from orch_ci.engine.tasks.results import StageResult, TaskResult
from orch_ci.engine.tasks.skip_reason import SkipReason
from orch_ci.engine.tasks.states import IN_PROGRESS_STATES, is_deferred
from orch_ci.engine.tasks.unit_id import UnitId
from orch_ci.outcomes import Finding
from orch_ci.report.findings import group_findings
from orch_ci.report.routes import route_line
from orch_ci.report.stages import Fold, fold_stages, withholds_approval
from orch_ci.report.style import paint
from orch_ci.routing.task_id import short_id
from orch_ci.wording import count, shorten

_MARKS = {
    "success": "✓",
    "failed": "✗",
    "cancelled": "✗",
    "skipped": "-",
    "waiting": "?",
    "running": "…",
    "retrying": "…",
}
_BRIEFS = {"handoff": "Handoff", "uat": "To check by hand"}
FINDINGS_SHOWN = 20


def heading(task: TaskResult) -> str:
    size = [count(task.commits, "commit")] if task.commits else []
    size += [count(len(task.paths), "file")] if task.paths and task.kind == "change" else []
    return "\n".join([" · ".join(filter(None, [paint(task.task_id, "bold"), ", ".join(size)])), route_line(task)])


def stage_label(stage: StageResult) -> str:
    who = ", ".join(filter(None, [None if UnitId.parse(stage.id).name == stage.agent else stage.agent, stage.backend]))
    return f"{stage.id} ({who})" if who else stage.id


def attempts_text(stage: StageResult) -> str:
    """Say how often the stage has started. Attempts are named only if rounds of feedback do not account for them."""
    # Each run looks again whether a skipped stage has something to do.
    if stage.state == "skipped" and stage.skip_reason is not SkipReason.EXCUSED:
        return ""
    parts = [f"round {stage.rounds}"] if stage.rounds > 1 else []
    if stage.attempts > stage.rounds:
        parts.append(f"{stage.attempts} attempts")
    return ", ".join(parts)


def stage_line(stage: StageResult, width: int, mark: str = "") -> str:
    state = "failed" if withholds_approval(stage) else stage.state
    meaning = "warning" if stage.warning else state
    mark = mark or ("!" if stage.warning and state == "success" else _MARKS.get(state, "·"))
    time = f"{stage.seconds:.1f} s" if stage.attempts else ""
    notes = [stage.summary, stage.warning if stage.warning != stage.summary else "", attempts_text(stage)]
    note = shorten("; ".join(filter(None, notes)).replace(".; ", "; "), 160)
    note = paint(note, "dim" if meaning in ("skipped", "pending") else "")
    return f"  {paint(mark, meaning)} {paint(f'{stage_label(stage):{width}}')} {time:>8}   {note}".rstrip()


def _fold_line(fold: Fold, width: int) -> str:
    """Line the reason up with the stages' notes. The names may take the column of the times too."""
    return f"  {paint('-', 'skipped')} {paint(f'{fold.names:{width + 9}}')}   {paint(fold.reason, 'dim')}"


def task_text(task: TaskResult, *, whole: bool = False) -> str:
    """Render a task. With ``whole``, no stage, finding or output is left out."""
    return f"{task_body(task, whole=whole)}\n\n{_status_line(task, whole)}"


def forecast_text(task: TaskResult) -> str:
    return f"{task_body(task, whole=True)}\n\nA dry run: nothing was run or recorded."


def task_body(task: TaskResult, *, whole: bool = False) -> str:
    if not task.subtasks:
        return _joined([*_own_sections(task, whole), *_digest(task.merged)])
    parts = [
        [f"{paint(part.target_repo, 'bold')}: {_joined(_own_sections(part, whole))}", "", _status_line(part, whole)]
        for part in task.subtasks
    ]
    indented = ([indent("\n".join(lines), "  ")] for lines in parts)
    return _joined([[heading(task)], *indented, *_digest(task.merged)])


def _joined(sections: Iterable[list[str]]) -> str:
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _own_sections(task: TaskResult, whole: bool) -> list[list[str]]:
    stages, folds = (list(task.stages), []) if whole else fold_stages(task)
    width = max((len(stage_label(stage)) for stage in stages), default=0)
    of_stages = {stage.named_warning for stage in task.stages}
    return [
        [heading(task)],
        [*(stage_line(stage, width) for stage in stages), *(_fold_line(fold, width) for fold in folds)],
        _open_lines(task, whole),
        _closed_lines(task, whole),
        *(_outputs(stage) for stage in stages if whole),
        *(
            _quoted(title, str(stage.outputs.get(name, "")).splitlines())
            for stage in stages
            for name, title in _BRIEFS.items()
        ),
        *(_log(stage, whole) for stage in stages if stage.state == "failed" and _log_says_more(stage, task)),
        [f"{paint('warning', 'warning')}: {paint(each)}" for each in task.warnings if each not in of_stages],
    ]


def _digest(merged: Digest) -> list[list[str]]:
    def line(remark: Remark) -> str:
        return f"{remark.text} ({', '.join(remark.sources)})"

    risks = [f"{each.severity}: {line(each)}{each.mitigation and ' -> ' + each.mitigation}" for each in merged.risks]
    return [
        _quoted("Risks", risks),
        _quoted("Recommendations", list(map(line, merged.recommendations))),
        _quoted("Conflicts requiring review", [f"{line(one)}  vs  {line(other)}" for one, other in merged.conflicts]),
    ]


def finding_lines(findings: Sequence[Finding], most: int | None) -> Iterator[str]:
    for finding in findings[:most]:
        message = paint(shorten(finding.message, 300 if most else 5000))
        if finding.trust_note:
            message = f"{message}  {paint(f'({shorten(finding.trust_note, 300 if most else 5000)})', 'dim')}"
        if finding.is_from_reviewer and finding.id:  # Only a reviewer's can be dismissed, which takes its id.
            message = f"{message}  {paint(f'[{finding.id}]', 'dim')}"
        yield f"{paint(finding.place or finding.stage, 'bold')}  {paint(finding.severity, finding.severity)}  {message}"
    if most and findings[most:]:
        yield f"and {count(len(findings) - most, 'more finding')}"


def _open_lines(task: TaskResult, whole: bool) -> list[str]:
    if whole:
        return list(finding_lines([same[0] for same in group_findings(task.open_findings)], None))
    lines = list(finding_lines([same[0] for same in group_findings(task.unfolded_findings)], FINDINGS_SHOWN))
    if folded := len(group_findings(task.folded_findings)):
        lines.append(paint(f"{count(folded, 'finding')} folded: nits, or on code that the change did not touch", "dim"))
    return lines


def _closed_lines(task: TaskResult, whole: bool) -> list[str]:
    """List the findings that are fixed or dismissed. Unless ``whole``, only those that were open last time."""
    lines = []
    for finding in task.findings:
        if finding.status != "open" and (whole or finding.previous_status == "open"):
            how = f"dismissed by {finding.dismissal.by}: {finding.dismissal.reason}" if finding.dismissal else "fixed"
            about = f"{finding.place or finding.stage}  {shorten(finding.message, 80)}  [{finding.id}]"
            lines.append(paint(f"{about}  {shorten(how, 200)}", "dim"))
    return lines


def _outputs(stage: StageResult) -> list[str]:
    shown_elsewhere = (*REMARKS, *_BRIEFS, "approved", "score", "proved", FIXED)
    shown = {name: value for name, value in stage.outputs.items() if name not in shown_elsewhere}
    lines = [f"{name}: {_on_one_line(value)}" for name, value in shown.items() if value not in (None, "", [])]
    return _quoted(f"{stage.id} gave", "\n".join(lines).splitlines())


def _on_one_line(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _log_says_more(stage: StageResult, task: TaskResult) -> bool:
    """Say whether the log adds anything. A reviewer's log is its reply, which its findings already give."""
    return not (stage.agent and any(finding.stage == stage.id for finding in task.open_findings))


def _log(stage: StageResult, whole: bool) -> list[str]:
    return _quoted(f"{stage.id} printed", (stage.log if whole else stage.short_log).splitlines())


def _quoted(title: str, lines: list[str]) -> list[str]:
    return [paint(f"{title}:", "bold"), *(f"  {paint('│', 'dim')} {paint(line)}" for line in lines)] if lines else []


def _status_line(task: TaskResult, whole: bool) -> str:
    short, parts = short_id(task.task_id), []
    state: str = task.state
    if task.state in ("waiting", "cancelled"):
        parts.append(task.summary)
    if task.warnings:
        parts.append(count(len(task.warnings), "warning"))
    parts += ["no review needed"] if task.review_waiver else []
    parts += task.caveats
    parts.append(task.usage.cost_text)
    if whole and task.usage.agent_calls:
        parts.append(count(task.usage.agent_calls, "agent call"))
    if task.branch and task.kind == "change" and task.state == "success" and task.merged.code_changes:
        parts.append(f"only with the fixes: git merge {task.branch}")
    elif task.branch:
        parts.append(f"branch {task.branch}")
    if not whole:
        parts.append(f"orch-ci show {short}")
    if task.state == "waiting":
        parts.append(f"orch-ci approve {short}, then orch-ci resume {short}")
    if task.tried_again_as:
        parts.append(f"tried again: orch-ci show {short_id(task.tried_again_as)}")
    elif task.state == "dead_letter":
        parts.append(f"orch-ci retry {short}")
    elif is_deferred(task.state, (stage.state for stage in task.stages)):
        state = "deferred"
        parts.append(f"orch-ci resume {short}, or orch-ci matrix {short}")
    elif task.state in IN_PROGRESS_STATES:
        parts.append(f"if its runner is gone: orch-ci resume {short}")
    return " · ".join([paint(state, state), *map(paint, filter(None, parts))])

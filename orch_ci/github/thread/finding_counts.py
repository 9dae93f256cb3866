"""What has become of a pull request's findings since the push before."""

from collections.abc import Sequence

import msgspec
from msgspec import Struct

from orch_ci.engine.tasks.results import TaskResult
from orch_ci.report.findings import group_findings

_MOST_BYTES = 6000  # Some 300 findings. The comment has no room to remember more, so the next push gets no tally.


class Push(msgspec.Struct, frozen=True):
    """The findings that were open at one commit: by id, the stage of a tool's, and "" for a reviewer's."""

    head: str
    findings: dict[str, str]


class Tally(Struct, frozen=True):
    """Each field but the first holds ids."""

    since: str
    new: frozenset[str]
    fixed: frozenset[str]
    dismissed: frozenset[str]
    still_open: frozenset[str]
    unchecked: frozenset[str]  # Their stages gave no answer this time, so nobody knows.


def answered_stages(task: TaskResult) -> set[str]:
    """Return the stages that have said all that they find. A tool's finding that one of them lacks is gone."""
    with_findings = {finding.stage for finding in task.findings}
    answered = {
        stage.id
        for stage in task.stages
        if stage.state == "success" or (stage.id in with_findings and stage.error_kind != "timeout")
    }
    for stage, subtask in zip(task.stages, task.subtasks, strict=False):
        if stage.state in ("success", "failed") and task.state != "waiting":
            answered |= {f"{stage.id}/{each}" for each in answered_stages(subtask)}
    return answered


def tally_of(task: TaskResult, head: str, pushes: Sequence[Push]) -> tuple[Tally | None, tuple[Push, ...]]:
    """Compare the task with the push before. Return that, and the pushes to remember in place of these."""
    firsts = [same[0] for same in group_findings(task.open_findings)]
    now = {each.id: "" if each.is_from_reviewer else each.stage for each in firsts}
    earlier = [push for push in pushes if push.head != head][-1:]
    tally = None
    if earlier:
        tally = _compare(earlier[0], frozenset(now), task)
        now |= {name: earlier[0].findings[name] for name in sorted(tally.unchecked)}
    if len(msgspec.json.encode(now)) > _MOST_BYTES:
        return tally, ()
    return tally, (*earlier, Push(head, now))


def _compare(before: Push, now: frozenset[str], task: TaskResult) -> Tally:
    statuses = {finding.id: finding.status for finding in task.findings}
    answered = answered_stages(task)
    absent = before.findings.keys() - statuses.keys()
    gone = {name for name in absent if before.findings[name] in answered}
    return Tally(
        before.head,
        new=now.difference(before.findings),
        fixed=frozenset(name for name in before.findings if name in gone or statuses.get(name) == "fixed"),
        dismissed=frozenset(name for name in before.findings if statuses.get(name) == "dismissed"),
        still_open=now.intersection(before.findings),
        unchecked=frozenset(absent - gone),
    )

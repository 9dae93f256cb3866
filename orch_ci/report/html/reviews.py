"""What a task's reviewers were paid for, and which of them made each finding."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from msgspec import Struct

from orch_ci.agents.similarity import alike_pairs, may_be_one_file, one_to_one
from orch_ci.engine.tasks.results import StageOutput, TaskResult
from orch_ci.engine.tasks.same_work import work_of
from orch_ci.engine.tasks.skip_reason import SkipReason
from orch_ci.engine.tasks.task import Task
from orch_ci.engine.tasks.unit_id import UnitId
from orch_ci.outcomes import Finding, Status, Usage
from orch_ci.report.html.timeline import Timeline

_LEFT_OUT_BY_THE_ROUTE = (SkipReason.ALREADY_MADE, SkipReason.CONDITION, SkipReason.NO_REVIEW_NEEDED)


class Reviewer(NamedTuple):
    role: str
    backend: str


class ReviewAttempt(Struct, frozen=True):
    stage: str
    reviewer: Reviewer
    usage: Usage
    seconds: float
    has_answer: bool


class ReviewFinding(Struct, frozen=True):
    id: str
    status: Status
    made_by: tuple[Reviewer, ...]  # Empty if the task only carries it over.


class Reviews(Struct, frozen=True):
    branch: str  # The same for all the tasks that a finding can last through.
    change: str | None = None  # The same for every run of one change. None for a request, or a run with --fix.
    was_spared: bool = False  # It passed, and its route asked for no reviewer.
    attempts: tuple[ReviewAttempt, ...] = ()
    findings: tuple[ReviewFinding, ...] = ()


def reviews_of(task: Task, result: TaskResult, ran: Timeline, output_of: Callable[[str], StageOutput]) -> Reviews:
    definition, change = task.definition, None
    if not definition.request and not definition.options.fix:
        change = f"{definition.base}..{definition.start}"
    agents = [stage for stage in result.stages if stage.agent]
    judging = _judging_stages(task, result)
    roles = {stage.id: UnitId.parse(stage.agent or "").base for stage in agents if change or stage.id in judging}
    attempts = tuple(_attempts(ran, roles))
    made_by = _makers(task, result, attempts, output_of)
    findings = {each.id: each.status for each in result.findings if each.is_from_reviewer}
    has_no_reviewer = all(stage.skip_reason in _LEFT_OUT_BY_THE_ROUTE for stage in agents)
    is_a_change_that_passed = task.state == "success" and bool(result.paths) and not definition.demands.nothing_to_check
    return Reviews(
        branch=definition.branch_topic or work_of(definition),
        change=change,
        was_spared=is_a_change_that_passed and has_no_reviewer,
        attempts=attempts,
        findings=tuple(ReviewFinding(name, status, tuple(made_by.get(name, ()))) for name, status in findings.items()),
    )


def _panels(result: TaskResult) -> dict[str, str]:
    """Return the stage that gives the verdict for each member of a panel."""
    return {member: stage.id for stage in result.stages if stage.kind == "review" for member in stage.needs}


def _judging_stages(task: Task, result: TaskResult) -> set[str]:
    """Tell the reviewers from the agents that plan and edit, in a task that has those too."""
    with_a_verdict = (stage.id for stage in result.stages if "approved" in stage.outputs)
    return {*_panels(result), *with_a_verdict, *(event.stage for event in task.log if event.stage and event.judgement)}


def _attempts(ran: Timeline, roles: dict[str, str]) -> Iterator[ReviewAttempt]:
    for each in ran.attempts:
        if each.stage in roles and each.backend and each.usage and each.usage.agent_calls:
            has_answer = each.state in ("success", "failed") and not each.is_error
            reviewer = Reviewer(roles[each.stage], each.backend)
            yield ReviewAttempt(each.stage, reviewer, each.usage, each.seconds, has_answer)


def _makers(
    task: Task, result: TaskResult, attempts: tuple[ReviewAttempt, ...], output_of: Callable[[str], StageOutput]
) -> dict[str, list[Reviewer]]:
    """Return the reviewers who made each finding in this task, by its id."""
    answers = {(each.stage, each.reviewer.backend): each.reviewer for each in attempts if each.has_answer}
    said = [(event.stage, event.backend, event.judgement.findings) for event in task.log if event.judgement]
    said += [(each.id, each.backend, output_of(each.id).findings) for each in result.stages if each.backend]
    panels, reviewed = _panels(result), [each for each in result.findings if each.is_from_reviewer]
    makers: dict[str, dict[str, Reviewer]] = {}
    for stage, backend, findings in said:
        if not (stage and backend and (stage, backend) in answers):
            continue
        verdict = panels.get(stage, stage)
        # A closed finding is listed once, under any of the stages that made it.
        listed = [each for each in reviewed if each.stage in (stage, verdict) or each.status != "open"]
        for name in _ids_of([each for each in findings if each.previous_status is None], listed):
            makers.setdefault(name, {}).setdefault(stage, answers[stage, backend])
    return {name: list(dict.fromkeys(by_stage.values())) for name, by_stage in makers.items()}


def _ids_of(said: list[Finding], listed: list[Finding]) -> list[str]:
    """Return the ids under which the task lists what a reviewer said. A panel joins and renames its members' issues."""
    ids = {each.id for each in listed}
    named, others = [each.id for each in said if each.id in ids], [each for each in said if each.id not in ids]
    quoted = [
        (one, other)
        for one, issue in enumerate(others)
        for other, finding in enumerate(listed)
        if finding.message == issue.message or finding.message.startswith(f"{issue.message} (")
    ]
    alike = alike_pairs([each.message for each in others], [each.message for each in listed])
    pairs = [(one, other) for one, other in [*quoted, *alike] if may_be_one_file(others[one].file, listed[other].file)]
    return [*named, *(listed[at].id for at in one_to_one(pairs).values())]

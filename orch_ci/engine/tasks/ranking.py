"""Put a task's findings in the order in which to read them. One that two reviewers made is more often right."""

from functools import lru_cache
from itertools import combinations

from orch_ci.agents.similarity import alike_pairs, may_be_one_file, one_to_one
from orch_ci.engine.tasks.finding_ids import with_ids
from orch_ci.engine.tasks.task import Task
from orch_ci.outcomes import SEVERITIES, Finding
from orch_ci.values import replace


def listed_findings(findings: list[Finding], task: Task) -> tuple[Finding, ...]:
    """Return the findings with their ids and the task's dismissals, in the order in which to read them."""
    dismissed = {event.dismissed.id: event.dismissed for event in task.log if event.dismissed}
    listed = [each.dismissed_like(dismissed[each.id]) if each.id in dismissed else each for each in with_ids(findings)]
    if not task.definition.subtasks:  # Each of those has counted its own reviewers.
        listed = list(with_agreement(tuple(listed)))
    listed.sort(key=reading_order)
    # Two stages can share a finding. It is closed only if both have closed it, and blocks if either has it so.
    still_open = [each for each in listed if each.status == "open"]
    open_ids, blocking_ids = {each.id for each in still_open}, {each.id for each in still_open if each.blocking}
    closed = {each.id: each for each in listed if each.id not in open_ids}
    return (*(each for each in still_open if each.blocking or each.id not in blocking_ids), *closed.values())


@lru_cache(maxsize=8)  # A task is described at every transition.
def with_agreement(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """Add to each finding the reviewers of other stages who made it too. A panel has counted its own."""
    reviews: dict[str, list[int]] = {}
    for at, finding in enumerate(findings):
        if finding.is_from_reviewer and finding.status == "open" and not finding.refutation:
            reviews.setdefault(finding.stage, []).append(at)
    reviewers = [finding.reviewers for finding in findings]
    for first, second in combinations(reviews.values(), 2):
        ones, others = [findings[at] for at in first], [findings[at] for at in second]
        pairs = alike_pairs([each.remark for each in ones], [each.remark for each in others])
        in_one_file = ((one, other) for one, other in pairs if may_be_one_file(ones[one].file, others[other].file))
        for one, other in one_to_one(in_one_file).items():
            if ones[one].raised_by and ones[one].raised_by == others[other].raised_by:
                continue  # One panel's refusal, which stands in the stage of each role that refused.
            reviewers[first[one]] += others[other].reviewers
            reviewers[second[other]] += ones[one].reviewers
    return tuple(replace(finding, reviewers=number) for finding, number in zip(findings, reviewers, strict=True))


def reading_order(finding: Finding) -> tuple[bool | int, ...]:
    is_a_checks_error = not finding.is_from_reviewer and finding.is_error
    return (
        finding.status != "open",
        bool(finding.folded),
        bool(finding.refutation),
        not (finding.blocking or is_a_checks_error),
        finding.severity != "critical",
        -finding.reviewers,
        SEVERITIES.index(finding.severity),
    )

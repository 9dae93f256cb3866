"""The life of a finding: which earlier one it is, and whether it is open, fixed or dismissed. Pure functions."""

from collections.abc import Collection, Iterable, Sequence
from itertools import product

from orch_ci.agents.similarity import MOST_COMPARED, alike_pairs, are_alike, likeness, may_be_one_file, one_to_one
from orch_ci.engine.tasks.finding_ids import with_ids
from orch_ci.outcomes import Finding
from orch_ci.values import replace

_NEAR_LINES = 10
_MOST_FIXED = 50


def recognise(said: Sequence[Finding], known: Sequence[Finding]) -> list[Finding]:
    """Give each finding of a review the id of the known one that it is, or a new id. No two get the same."""
    alike = alike_pairs([each.remark for each in said], [each.remark for each in known])
    numbers = {each.id: at for at, each in enumerate(known)}
    all_pairs = product(range(len(said[:MOST_COMPARED])), range(len(known[:MOST_COMPARED])))
    pairs = [  # The surest first.
        *((new, numbers[each.id]) for new, each in enumerate(said) if each.id in numbers),
        *((new, old) for new, old in alike if _lines_overlap(said[new], known[old])),
        *((new, old) for new, old in all_pairs if _has_same_lines_and_area(said[new], known[old])),
        *((new, old) for new, old in alike if _may_have_moved(said[new], known[old])),
    ]
    same = one_to_one((new, old) for new, old in pairs if not _is_graver_than_when_dismissed(said[new], known[old]))
    findings = [_continued(each, known[same[at]] if at in same else None) for at, each in enumerate(said)]
    return with_ids(findings, taken=(each.id for each in known))


def carry_over(
    earlier: Iterable[Finding], said: Iterable[Finding], fixed: Collection[str], *, approves: bool, is_changed: bool
) -> list[Finding]:
    """Return what becomes of the earlier findings that a review has not made again."""
    repeated, carried = {each.id for each in said}, []
    for finding in earlier:
        if finding.id in repeated:
            continue
        if finding.status == "open" and (finding.id in fixed or (approves and is_changed)):
            finding = replace(finding, status="fixed", replacement=None)
        elif finding.status == "open" and approves:
            finding = replace(finding, blocking=False, reviewers=0)  # Or its approval would count as agreement.
        carried.append(replace(finding, carried=finding.status == "open"))
    long_fixed = [each for each in carried if each.status == "fixed"][_MOST_FIXED:]
    return [each for each in carried if each not in long_fixed]


def are_dismissed(ids: Collection[str], findings: Iterable[Finding]) -> bool:
    """Say whether there are such findings, and every one is dismissed."""
    return bool(ids) and {each.id for each in findings if each.status == "dismissed"}.issuperset(ids)


def _continued(new: Finding, old: Finding | None) -> Finding:
    if not old:
        return replace(new, id="", status="open", dismissal=None, previous_status=None)
    if old.status == "dismissed":  # It stays what the person saw, so that it cannot drift into another fault.
        return replace(old, blocking=new.blocking)
    if not new.file:
        new = replace(new, file=old.file, line=old.line, code=old.code)
    return replace(new, id=old.id, status="open", dismissal=None, previous_status=old.previous_status)


def _is_graver_than_when_dismissed(new: Finding, old: Finding) -> bool:
    return old.status == "dismissed" and new.is_graver_than(old)


def _has_same_lines_and_area(new: Finding, old: Finding) -> bool:
    if not _lines_overlap(new, old) or new.area.casefold() != old.area.casefold():
        return False
    if old.status == "open":
        return True
    # One line can have two faults. A mistake here would hide the second, or reopen the wrong one.
    return bool(new.area) and new.code == old.code and likeness(new.remark, old.remark) > 0


def _may_have_moved(new: Finding, old: Finding) -> bool:
    if not may_be_one_file(new.file, old.file):
        return False
    if old.status == "open":
        return True
    is_near = not (new.line and old.line) or abs(new.line - old.line) <= _NEAR_LINES
    return is_near and are_alike(new.remark, old.remark)  # Or it is the same mistake, made somewhere else.


def _lines_overlap(new: Finding, old: Finding) -> bool:
    if not (new.line and old.line and new.file == old.file):
        return False
    return new.line <= (old.end_line or old.line) and old.line <= (new.end_line or new.line)

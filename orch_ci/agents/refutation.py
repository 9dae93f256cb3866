"""Have a second call try to refute a review's blocking issues."""

import msgspec

from orch_ci.agents.json_in_text import find_objects
from orch_ci.agents.prompts import Brief
from orch_ci.agents.replies import REFUTED, Reply, Verdict, clean_reply, read_reply
from orch_ci.markup import render
from orch_ci.model_words import means_none
from orch_ci.outcomes import StageError
from orch_ci.values import replace
from orch_ci.wording import printable

_SCORE = "score"


class _Refutation(msgspec.Struct, frozen=True):
    number: int
    reason: str


class _Answer(msgspec.Struct, frozen=True):
    refuted: list[_Refutation]
    score: float = 0


def brief_to_refute(brief: Brief, review: Reply) -> Brief:
    findings = [
        {"number": number, "place": issue.as_finding().place, "description": issue.description}
        for number, issue in enumerate(review.issues, 1)
        if issue.blocking
    ]
    return replace(
        brief,
        goal=render("refute.md.j2", {"needs_score": brief.needs_score}).strip(),
        aims=(),
        focus="",
        reviews=False,
        outputs=(REFUTED, _SCORE) if brief.needs_score else (REFUTED,),
        data={"findings_to_verify": findings, **brief.data},
    )


def with_refutations(review: Reply, text: str) -> Reply:
    """Return the review with the issues that ``text`` refutes no longer blocking. Raise if it is unclear."""
    answer = _read(text)
    reasons = {each.number: printable(each.reason).strip() for each in answer.refuted}
    issues = list(review.issues)
    for number, issue in enumerate(review.issues, 1):
        reason = reasons.get(number)
        if issue.blocking and reason and not means_none(reason):
            issues[number - 1] = replace(issue, blocking=False, refutation=reason, replacement=None)
    blocking = sum(issue.blocking for issue in issues)
    verified = replace(review, issues=tuple(issues))
    if not review.verdict or blocking == review.verdict.blocking:
        return verified
    if blocking:
        return verified.with_verdict(replace(review.verdict, blocking=blocking))
    # The reviewer's own score was given in the belief that the faults were real.
    score = answer.score if 0 < answer.score <= 10 else review.verdict.score
    summary = "all that blocked it was refuted"
    return replace(verified, summary=summary).with_verdict(Verdict(True, score, 0))


def _read(text: str) -> _Answer:
    read_reply(text, [REFUTED], reviews=False)  # It raises if the reply is empty, broken or reports an error.
    written, broken = find_objects(clean_reply(text))
    answers = [each.data for each in written if REFUTED in each.data and not each.is_quoted]
    if len(answers) != 1 or any(f'"{REFUTED}"' in each.text for each in broken):
        raise StageError("partial_failure", f'the reply does not have exactly one "{REFUTED}"')
    try:
        return msgspec.convert(answers[0], _Answer, strict=False)
    except msgspec.ValidationError as error:
        raise StageError("partial_failure", f"the reply is not of the form that was asked for: {error}") from None

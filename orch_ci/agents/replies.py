"""Read an agent's reply: the JSON object in it, its outputs, and a reviewer's verdict."""

import json
import re
from collections.abc import Collection, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from orch_ci.agents.json_in_text import Broken, Found, find_objects, merge_pairs
from orch_ci.agents.review_issues import ReviewIssue, read_fixed, read_issues
from orch_ci.model_words import BOOLEANS, means_none, snake_case, text_of
from orch_ci.outcomes import StageError, Usage
from orch_ci.planning.plan import PLAN
from orch_ci.system.text import normalize_whitespace
from orch_ci.values import replace
from orch_ci.wording import printable, shorten

REMARKS = ("summary", "risks", "recommendations")
FIXED = "fixed_findings"  # The output that lists the ids of the findings that a reviewer says are fixed.
REFUTED = "refuted"  # The key under which a second call lists the findings that it holds to be wrong.
_OUR_KEYS = {*REMARKS, "findings", "approved", "unchanged"}
_WRAPPERS = ("review", "verdict")
_SCORE = re.compile(r"(\d+(?:\.\d+)?)(?: ?(?:/|out of) ?10)?")
_REFUSAL = re.compile(r"""\bapproved["'*]{0,2}\s?[:=]\s?["']?(false|no)\b""", re.I)  # Valid JSON or not.
_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_TEXT_VALUE = re.compile(rf"[:,[]\s*({_STRING.pattern})")
_CODE = re.compile(r"`[^`]*`|\bapproved ?= ?\w+")
_ONLY_IN_A_VERDICT = re.compile(r'"(approved|blocking_?issues)"', re.I)
_ALSO_IN_A_VERDICT = re.compile(r'"(assessment|score|issues|concerns|blockers)"', re.I)
_AGAINST = re.compile(r"\W*(reject|den[iy]|fail|block|not\b|(request|need)\w*.changes|changes)", re.I)
_THINKING = re.compile(r"\A\s*<think>.*?(</think>|\Z)", re.S)
# Where the chat template opens the block, only its end is in the reply. In mid-line the tag is only mentioned.
_END_OF_THINKING = re.compile(r"^[ \t]*</think>|</think>[ \t]*$", re.M)
_EMPTY_OBJECT = re.compile(r"```\w*\s*\{\}\s*```|^\{\}$", re.M)
_DONE = re.compile(r"(?<!\w)TASK_COMPLETE(?!\w)")
_DENIAL = re.compile(r"(?:\b(?:not|cannot|never|unable|without)|n['’]t)\b[^.!;:\n\"]*\Z", re.I)


class Verdict(Struct, frozen=True):
    approved: bool
    score: float | None
    blocking: int

    @property
    def passes(self) -> bool:
        return self.approved and not self.blocking

    def __str__(self) -> str:
        outcome = "approved" if self.approved else "not approved"
        if self.blocking:
            outcome = f"{self.blocking} blocking"
        return outcome if self.score is None else f"{self.score:g}/10, {outcome}"


class PipelineChoice(Struct, frozen=True):
    """A planner's request to switch to another pipeline."""

    pipeline: str
    reason: str


class Reply(Struct, frozen=True):
    outputs: dict[str, Any]
    summary: str
    issues: tuple[ReviewIssue, ...] = ()
    verdict: Verdict | None = None
    unchanged: str | None = None  # Why the agent found nothing to edit.
    pipeline_choice: PipelineChoice | None = None

    def with_verdict(self, verdict: Verdict) -> "Reply":
        """Return the reply with another verdict, also in each declared output that is the verdict by another name."""
        said = {"approved": verdict.passes, "score": verdict.score}
        copies = {name: each for name, each in self.outputs.items() if isinstance(each, dict) and "approved" in each}
        outputs = {**self.outputs, **{name: each | said for name, each in copies.items()}, **said}
        return replace(self, outputs=outputs, verdict=verdict)


class _Reported(Struct, frozen=True):
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None


def read_reply(text: str, wanted: Collection[str], *, reviews: bool) -> Reply:
    """Parse a reply. Raise ``StageError`` if it is empty, an error, or unclear: none of those is an approval."""
    if not (text := clean_reply(text)):
        raise _unreadable("is empty")
    written, broken = find_objects(text)
    found = [replace(each, data=_normalize_keys(each.data, wanted, reviews)) for each in written]
    _raise_reported_error(found, wanted, reviews)
    answers = [each.data for each in found if _is_answer(each.data, wanted)]
    complete = [answer for answer in answers if answer.keys() >= set(wanted)]
    verdicts = [each for each in found if reviews and _is_verdict(each.data, wanted)]
    for each in broken:
        if (reviews and _may_be_the_verdict(each, verdicts)) or (not complete and _mentions(each, wanted)):
            raise _unreadable(f"is not valid JSON: {each.why}")
    if not answers and not wanted and not reviews:  # The diff is this agent's answer.
        return Reply({}, shorten(_EMPTY_OBJECT.sub("", text), 300))
    if not answers:
        raise _unreadable("holds no JSON object with what was asked for")
    answer = verdicts[-1].data if verdicts else (complete or answers)[-1]
    verdict = _final_verdict(verdicts, wanted, text) if reviews and (verdicts or not wanted) else None
    outputs = {name: answer[name] for name in (*wanted, *REMARKS) if answer.get(name) is not None}
    if verdict:  # A review's verdict is whatever the stage calls its output.
        outputs = {**dict.fromkeys(wanted, answer), **outputs, "approved": verdict.passes, "score": verdict.score}
    if verdict and (fixed := read_fixed(answer)):
        outputs[FIXED] = fixed
    summary = text_of(answer.get("summary") or answer.get("assessment"))
    return Reply(outputs, summary, _issues(answer, wanted), verdict, _why_unchanged(answer), _pipeline_choice(answer))


def clean_reply(text: str) -> str:
    """Remove terminal escapes, and the leading <think> block in which a model drafts its answers."""
    text, blocks = _THINKING.subn("", printable(normalize_whitespace(text)))
    end = None if blocks else _END_OF_THINKING.search(text)
    if end and "<think>" not in text[: end.start()] and text.count("```", 0, end.start()) % 2 == 0:
        text = text[end.end() :]
    return text.strip()


def says_complete(text: str) -> bool:
    """Tell whether the last TASK_COMPLETE is a claim, and not part of "I cannot say TASK_COMPLETE"."""
    *earlier, _ = _DONE.split(clean_reply(text))
    return bool(earlier) and not _DENIAL.search(earlier[-1][-200:])


def reported_usage(text: str) -> Usage:
    """Return what the reply reports under ``usage``, even if the rest is unusable. No cost is a cost of None."""
    try:
        reports = [each.data["usage"] for each in find_objects(clean_reply(text))[0] if "usage" in each.data]
        usage = msgspec.convert(reports[-1] if reports else {}, _Reported, strict=False)
    except (StageError, msgspec.ValidationError):
        usage = _Reported()
    read, written = (min(max(0, each), 10**12) for each in (usage.input_tokens, usage.output_tokens))
    cost = None if usage.cost_usd is None else min(max(0.0, usage.cost_usd), 1e9)
    return Usage(0, read, written, cost)


def _mentions(broken: Broken, keys: Collection[str]) -> bool:
    return any(f'"{key}"' in broken.text for key in keys)


def _may_be_the_verdict(broken: Broken, verdicts: Sequence[Found]) -> bool:
    """Tell whether a broken object may be the real verdict, so that a quoted example must not replace it."""
    is_last = not verdicts or broken.at > verdicts[-1].at
    return bool(_ONLY_IN_A_VERDICT.search(broken.text) or (is_last and _ALSO_IN_A_VERDICT.search(broken.text)))


def _raise_reported_error(found: Sequence[Found], wanted: Collection[str], reviews: bool) -> None:
    """Raise if the reply reports an error of its own. An error with an answer after it is only a quotation."""
    error = None
    for each in found:
        data, is_answer = each.data, _is_answer(each.data, wanted)
        message = text_of(data.get("error") or data.get("result"))
        if each.is_quoted and not (is_answer or reviews):
            continue
        if data.get("is_error") is True or (data.get("error") and "error" not in wanted and not means_none(message)):
            error = message
            if data.get("is_error") is True and not each.is_quoted:
                break
        elif is_answer:
            error = None
    if error is not None:
        raise _unreadable(f"reports an error: {shorten(error, 200)}")


def _normalize_keys(written: dict[str, Any], wanted: Collection[str], reviews: bool) -> dict[str, Any]:
    """Spell each key as it was asked for, put a bare plan under its name, and lift a nested verdict to the top."""
    asked = {snake_case(name): name for name in wanted}
    pairs = [
        (key if key in wanted else asked.get(snake_case(key), snake_case(key)), value) for key, value in written.items()
    ]
    answer = merge_pairs(pairs)
    if PLAN in wanted and PLAN not in answer and answer.keys() & {"tasks", "phases"}:
        return {**answer, PLAN: written}
    wrapped = (answer[name] for name in (*_WRAPPERS, *wanted) if reviews and isinstance(answer.get(name), dict))
    inner = (_normalize_keys(each, (), reviews=False) for each in wrapped)
    return merge_pairs([*(pair for each in inner if _is_verdict(each, ()) for pair in each.items()), *pairs])


def _is_answer(data: dict[str, Any], wanted: Collection[str]) -> bool:
    return bool(data.keys() & {*_OUR_KEYS, *wanted} or _blocking(data, wanted))


def _is_verdict(answer: dict[str, Any], wanted: Collection[str]) -> bool:
    return "approved" in answer or bool(_blocking(answer, wanted))


def _issues(answer: dict[str, Any], wanted: Collection[str]) -> tuple[ReviewIssue, ...]:
    """Return the answer's issues. ``blockers`` is left out if the stage has an output of that name."""
    return read_issues({key: value for key, value in answer.items() if key != "blockers" or key not in wanted})


def _blocking(answer: dict[str, Any], wanted: Collection[str]) -> int:
    return sum(issue.blocking for issue in _issues(answer, wanted))


def _final_verdict(verdicts: Sequence[Found], wanted: Collection[str], text: str) -> Verdict:
    """Return the last verdict. An approval after a refusal is an error, since either could be a quotation."""
    if not verdicts:
        raise _unreadable('has no "approved"')
    verdict = _verdict(verdicts[-1].data, wanted)
    if not verdict.passes:
        return verdict
    label, said = verdicts[-1].data.get("verdict"), _without_quoted_code(text, verdicts[-1].data)
    is_denied = _REFUSAL.search(said) or (isinstance(label, str) and _AGAINST.match(label))
    if is_denied or not all(_verdict(each.data, wanted).passes for each in verdicts):
        raise _unreadable("holds verdicts that disagree")
    if all(each.is_quoted for each in verdicts):
        raise _unreadable("only quotes an approval; give the verdict on lines of its own")
    return verdict


def _without_quoted_code(text: str, answer: dict[str, Any]) -> str:
    """Remove the code that the answer's own remarks quote. The work may well have a field named "approved"."""
    remarks = set(_STRING.findall(json.dumps(answer) + json.dumps(answer, ensure_ascii=False)))
    return _TEXT_VALUE.sub(lambda value: _CODE.sub("", value[0]) if value[1] in remarks else value[0], text)


def _verdict(answer: dict[str, Any], wanted: Collection[str]) -> Verdict:
    approved, score = answer.get("approved", False), answer.get("score")
    if isinstance(approved, str):
        approved = BOOLEANS.get(approved.strip().lower())
    if not isinstance(approved, bool):
        raise _unreadable('has an "approved" that is neither true nor false')
    if isinstance(score, str) and (written := _SCORE.fullmatch(score.strip())):
        score = float(written[1])
    if score is not None and (type(score) not in (int, float) or not 0 <= score <= 10):
        raise _unreadable('has a "score" that is not a number from 1 to 10')
    return Verdict(approved, score, _blocking(answer, wanted))


def _why_unchanged(answer: dict[str, Any]) -> str | None:
    reason = text_of(answer.get("unchanged"))
    return reason if reason and not means_none(reason) else None


def _pipeline_choice(answer: dict[str, Any]) -> PipelineChoice | None:
    route = answer.get("route")
    if not isinstance(route, dict) or not route.get("pipeline"):
        return None
    return PipelineChoice(text_of(route["pipeline"]), text_of(route.get("reason")))


def _unreadable(fault: str) -> StageError:
    return StageError("partial_failure", f"the reply {fault}")

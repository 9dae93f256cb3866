"""Read an agent's reply: the JSON object in it, its outputs, and a reviewer's verdict."""

import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from orch_ci.outcomes import Severity, StageError, Usage, severity_of
from orch_ci.wording import shorten

REMARKS = ("summary", "risks", "recommendations")
_OUR_KEYS = {*REMARKS, "findings", "approved", "blocking_issues", "unchanged", "error", "is_error"}
_ISSUE_LISTS = ("issues", "concerns", "findings")
_NOTHING = ("none", "no", "false", "n/a")
_OBJECT_START = re.compile(r'\{\s*["}]')
_REFUSAL = re.compile(r"""\bapproved["'*]{0,2}\s?[:=]\s?["']?(false|no)\b""", re.I)  # Valid JSON or not.
_BLOCKING_KEY = re.compile(r"block(ers|ing([_ -]?(issues?|concerns|findings))?)", re.I)
_BLOCKING_WORD = re.compile(r"block(er|ing)|true", re.I)
_EMPTY_OBJECT = re.compile(r"```\w*\s*\{\}\s*```|^\{\}$", re.M)
_DONE = re.compile(r"(?<!\w)TASK_COMPLETE(?!\w)")
_DENIAL = re.compile(r"(?:\b(?:not|cannot|never|unable|without)|n['’]t)\b[^.!;:\n\"]*\Z", re.I)
_MOST_FALSE_STARTS = 200


@dataclass(frozen=True)
class Verdict:
    approved: bool
    score: float | None
    blocking: int

    @property
    def passes(self) -> bool:
        return self.approved and not self.blocking

    def __str__(self) -> str:
        parts = [
            f"{self.score:g}/10" if self.score is not None else "",
            f"{self.blocking} blocking" if self.blocking else "approved" if self.approved else "not approved",
        ]
        return ", ".join(filter(None, parts))


@dataclass(frozen=True)
class Issue:
    description: str
    severity: Severity
    file: str | None = None
    line: int | None = None
    area: str = ""
    blocking: bool = False


@dataclass(frozen=True)
class Detour:
    """A planner's wish for another pipeline."""

    pipeline: str
    reason: str


@dataclass(frozen=True)
class Reply:
    outputs: dict[str, Any]
    summary: str
    issues: tuple[Issue, ...] = ()
    verdict: Verdict | None = None
    unchanged: str | None = None  # Why the agent found nothing to edit.
    detour: Detour | None = None


def read_reply(text: str, wanted: Collection[str], *, reviews: bool) -> Reply:
    """Raises ``StageError`` for a reply that is empty, an error, or unclear. None of those is an approval."""
    if not text.strip():
        raise _unreadable("is empty")
    objects = [_in_our_spelling(found, wanted) for found in _objects(text)]
    answers = [found for found in objects if not found.keys().isdisjoint({*_OUR_KEYS, *wanted})]
    if not answers and not wanted and not reviews:  # The diff is this agent's answer.
        return Reply({}, shorten(_EMPTY_OBJECT.sub("", text), 300))
    if not answers:
        raise _unreadable("holds no JSON object with what was asked for")
    for answer in answers:
        if answer.get("is_error") is True or (answer.get("error") and "error" not in wanted):
            raise _unreadable(f"reports an error: {shorten(_text(answer.get('error') or answer.get('result')), 200)}")
    verdicts = [answer for answer in answers if "approved" in answer or answer.get("blocking_issues")]
    answer = (verdicts if reviews and verdicts else answers)[-1]
    verdict = _own_verdict(verdicts, text) if reviews and (verdicts or not wanted) else None
    outputs = {name: answer[name] for name in (*wanted, *REMARKS) if answer.get(name) is not None}
    if verdict:  # A review's verdict is whatever the stage calls its output.
        outputs = {
            **dict.fromkeys(wanted, answer),
            "approved": verdict.passes,
            "score": verdict.score,
            **outputs,
        }
    summary = _text(answer.get("summary") or answer.get("assessment"))
    unchanged = _text(answer.get("unchanged")) or None
    return Reply(outputs, summary, tuple(_issues(answer)), verdict, unchanged, _detour(answer))


def says_complete(text: str) -> bool:
    """Whether the last TASK_COMPLETE is a claim, and not part of "I cannot say TASK_COMPLETE"."""
    *earlier, _ = _DONE.split(text)
    return bool(earlier) and not _DENIAL.search(earlier[-1][-200:])


def reported_usage(text: str) -> Usage:
    """What the reply says that it cost, under ``usage``, whether or not the rest of it is of use."""
    try:
        reports = [found["usage"] for found in _objects(text) if "usage" in found]
        usage = msgspec.convert(reports[-1], Usage, strict=False) if reports else Usage()
    except (StageError, msgspec.ValidationError):
        return Usage()
    return Usage(0, max(0, usage.input_tokens), max(0, usage.output_tokens), min(max(0.0, usage.cost_usd), 1e9))


def _objects(text: str) -> Iterator[dict[str, Any]]:
    """Each outermost JSON object in the text, whether it stands bare, in a fence or in prose."""
    decoder = json.JSONDecoder(strict=False, parse_constant=str)
    position = false_starts = 0
    while match := _OBJECT_START.search(text, position):
        try:
            found, position = decoder.raw_decode(text, match.start())
        except (ValueError, RecursionError) as error:
            position = max(getattr(error, "pos", 0), match.start() + 1)
            false_starts += 1
            # A verdict that is broken, or cut short, must not leave a quoted example as the last word.
            if '"approved"' in text[match.start() : position] or false_starts > _MOST_FALSE_STARTS:
                raise _unreadable(f"is not valid JSON: {error}") from None
        else:
            # Escapes can spell half a character, which nothing could store.
            yield json.loads(json.dumps(found, ensure_ascii=False).encode(errors="replace"), parse_constant=str)


def _in_our_spelling(answer: dict[str, Any], wanted: Collection[str]) -> dict[str, Any]:
    """With all that the agent calls blocking, however it says so, under ``blocking_issues``."""
    lists = [value for key, value in answer.items() if _BLOCKING_KEY.fullmatch(key) and key not in wanted]
    named = [item for value in lists for item in listed(value) if str(item).strip().lower() not in _NOTHING]
    marked = [
        item
        for key in _ISSUE_LISTS
        for item in listed(answer.get(key))
        if isinstance(item, dict)
        and any(_BLOCKING_WORD.fullmatch(str(item.get(at))) for at in ("severity", "blocking"))
    ]
    said = {_issue(item, blocking=True).description for item in named}
    more = [item for item in marked if _issue(item, blocking=True).description not in said]
    return {**answer, "blocking_issues": [*named, *more]} if lists or more else answer


def _own_verdict(answers: list[dict[str, Any]], text: str) -> Verdict:
    """The last is the reviewer's own, if it refuses. An approval after a refusal could be either's quotation."""
    if not answers:
        raise _unreadable('has no "approved"')
    verdict = _verdict(answers[-1])
    if verdict.passes and (_REFUSAL.search(text) or not all(_verdict(answer).passes for answer in answers)):
        raise _unreadable("holds verdicts that disagree")
    return verdict


def _verdict(answer: dict[str, Any]) -> Verdict:
    approved, score = answer.get("approved", False), answer.get("score")
    if isinstance(approved, str):
        approved = {"true": True, "false": False}.get(approved.strip().lower())
    if not isinstance(approved, bool):
        raise _unreadable('has an "approved" that is neither true nor false')
    if isinstance(score, str) and (written := re.fullmatch(r"\s*(\d+(?:\.\d+)?)\s*(?:/\s*10)?\s*", score)):
        score = float(written[1])
    if score is not None and (type(score) not in (int, float) or not 0 <= score <= 10):
        raise _unreadable('has a "score" that is not a number from 1 to 10')
    return Verdict(approved, score, len(listed(answer.get("blocking_issues"))))


def _issues(answer: dict[str, Any]) -> Iterator[Issue]:
    """One that is listed as blocking and again among the others is given once, with its place."""
    blocking = [_issue(item, blocking=True) for item in listed(answer.get("blocking_issues"))]
    others = [_issue(item, blocking=False) for key in _ISSUE_LISTS for item in listed(answer.get(key))]
    twins = {issue.description: issue for issue in others if issue.file}
    for at, issue in enumerate(blocking):
        if (twin := twins.get(issue.description)) and issue.file in (None, twin.file):
            blocking[at] = replace(issue if issue.file else twin, blocking=True)
            others = [other for other in others if other != twin]
    yield from dict.fromkeys([*blocking, *others])


def _issue(item: Any, *, blocking: bool) -> Issue:
    given = item if isinstance(item, dict) else {"description": item}
    line = re.match(r"[1-9]\d{0,8}", str(given.get("line")))
    return Issue(
        description=_text(given.get("description") or given.get("message") or item),
        severity=severity_of(given.get("severity"), "high" if blocking else "medium"),
        file=_text(given.get("file")).removeprefix("./") or None,
        line=int(line[0]) if line else None,
        area=_text(given.get("area")),
        blocking=blocking,
    )


def _detour(answer: dict[str, Any]) -> Detour | None:
    route = answer.get("route")
    if not isinstance(route, dict) or not route.get("pipeline"):
        return None
    return Detour(_text(route["pipeline"]), _text(route.get("reason")).strip())


def listed(value: Any) -> list[Any]:
    """A list, whether the agent wrote one, a single item or nothing."""
    return [item for item in (value if isinstance(value, list) else [value]) if item]


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) if value else ""


def _unreadable(fault: str) -> StageError:
    return StageError("partial_failure", f"the reply {fault}")

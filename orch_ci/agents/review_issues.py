"""Parse the issues that a reviewer raises, in whatever shape it lists them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from orch_ci.model_words import as_list, means_none, snake_case, text_of
from orch_ci.outcomes import REVIEW_RULE, SEVERITIES, Finding, Fold, Severity, severity_of
from orch_ci.values import replace

_LISTS = ("issues", "concerns", "findings")
_BLOCKING_KEY = re.compile(r"block(ers|ing(_?(issues?|concerns|findings))?)")
_BLOCKING_WORD = re.compile(r"block(er|ing)|true|yes", re.I)
_DESCRIPTION = ("description", "message", "issue", "concern", "problem", "comment", "details", "title")
_FILE = ("file", "path", "file_path", "filename", "location")
_LINE = ("line", "line_number", "start_line", "line_start", "lines")
_NIT = re.compile(r"\W{0,3}nit(pick)?(\W{0,3}$|\W{0,3}[:)\]])", re.I)  # As a label, such as "Nit:".
_PLACE = re.compile(r"(.*?)(?:(?::|#L)(\d+(?:[-–]L?\d+)?)(?::\d+)?)?", re.S)
_RANGE = re.compile(r"\d\s*(?:-|–|\.\.|to)\s*L?(\d+)")


class ReviewIssue(Struct, frozen=True):
    description: str
    severity: Severity
    file: str | None = None
    line: int | None = None
    area: str = ""
    blocking: bool = False
    id: str = ""  # Of the earlier finding that the reviewer says this is.
    end_line: int | None = None
    replacement: str | None = None
    folded: Fold | None = None
    refutation: str | None = None

    def as_finding(self) -> Finding:
        return Finding(
            REVIEW_RULE,
            self.severity,
            self.description,
            self.file,
            self.line,
            id=self.id,
            area=self.area,
            blocking=self.blocking,
            end_line=self.end_line,
            replacement=self.replacement,
            reviewers=1,
            folded=self.folded,
            refutation=self.refutation,
        )


def read_issues(answer: Mapping[str, Any]) -> tuple[ReviewIssue, ...]:
    """Return the issues, blocking ones first, and each once. A critical issue blocks in whichever list it stands."""
    issues = [
        _issue(item, blocking=key not in _LISTS or bool(_BLOCKING_KEY.fullmatch(group)))
        for key, value in answer.items()
        if key in _LISTS or _BLOCKING_KEY.fullmatch(key)
        for group, item in _items(value)
    ]
    placed = {issue.description: issue for issue in issues if issue.file}
    blocking = [
        issue if issue.file else replace(placed.get(issue.description, issue), blocking=True)
        for issue in issues
        if issue.blocking
    ]
    others = [issue for issue in issues if not issue.blocking]
    distinct: dict[object, ReviewIssue] = {}
    for issue in [*blocking, *others]:
        key = (issue.description, issue.file, issue.line)
        first = distinct.get(key, issue)
        distinct[key] = replace(first, severity=min(first.severity, issue.severity, key=SEVERITIES.index))
    return tuple(distinct.values())


def read_fixed(answer: Mapping[str, Any]) -> list[str]:
    """Return the ids of the earlier findings that the reviewer says are fixed."""
    return [text_of(each.get("id") if isinstance(each, dict) else each) for each in as_list(answer.get("fixed"))]


def _items(value: Any) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each issue with its group's name, from a plain list or from lists grouped by severity."""
    has_lists = isinstance(value, dict) and any(isinstance(each, list) for each in value.values())
    is_grouped = has_lists and {*_DESCRIPTION, *_FILE, *_LINE, "severity"}.isdisjoint(map(snake_case, value))
    for group, items in value.items() if is_grouped else [("", value)]:
        for item in as_list(items):
            if isinstance(item, dict):
                yield snake_case(group), {"severity": group} | {snake_case(key): each for key, each in item.items()}
            elif not means_none(str(item)):
                yield snake_case(group), {"severity": group, "description": item}


def _issue(item: dict[str, Any], *, blocking: bool) -> ReviewIssue:
    def first(*keys: str) -> str:
        return next(filter(None, (text_of(item.get(key)) for key in keys)), "")

    severity = first("severity").strip("*.[]")
    blocking = blocking or any(map(_BLOCKING_WORD.fullmatch, [severity, first("blocking", "is_blocking")]))
    place = _PLACE.fullmatch(first(*_FILE).strip("`").replace("\\", "/").removeprefix("./"))
    file, line_in_file = place.groups("") if place else ("", "")
    lines = first(*_LINE) or line_in_file
    line, end_line = _line_number(lines), _line_number(first("end_line", "line_end") or _end_of_range(lines))
    replacement = item.get("replacement")
    # A list such as [2, 5] may be a range, or two places.
    is_unclear = end_line < line if line and end_line else len(re.findall(r"\d+", lines)) > 1
    if not line or not isinstance(replacement, str) or is_unclear:
        replacement = None
    if not line or (end_line and end_line <= line):
        end_line = None
    description = first(*_DESCRIPTION)
    if description == first("details") and first("title"):  # Details only add to a title.
        description = f"{first('title')}: {description}"
    description = description or text_of({key: value for key, value in item.items() if value})
    level = severity_of(severity, "high" if blocking else "medium")
    blocking = blocking or level == "critical"
    if level in ("medium", "low") and not blocking and any(map(_NIT.match, [severity, description])):
        level = "info"
    path = file if file and not means_none(file) else None
    area = first("area", "category")
    return ReviewIssue(description, level, path, line, area, blocking, first("id"), end_line, replacement)


def _line_number(text: str) -> int | None:
    number = re.search(r"(?<![\d-])[1-9]\d{0,8}", text)
    return int(number[0]) if number else None


def _end_of_range(text: str) -> str:
    ends = _RANGE.findall(text)
    return ends[0] if len(ends) == 1 and "," not in text else ""

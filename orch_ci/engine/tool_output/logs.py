"""Read findings from a command's log, by the formats of ``configurations/tool-output.yml``."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import Struct

from orch_ci.bundled import bundled_data
from orch_ci.engine.tool_output.source_files import SourceFiles
from orch_ci.outcomes import Finding, Severity
from orch_ci.wording import printable

if TYPE_CHECKING:
    import regex

_LONGEST_LINE = 1000


class _Format(Struct, frozen=True):
    block: str
    place: str = ""
    message: str = ""
    take: Literal["first", "last", "all", "none"] = "first"
    after: str = ""


class _Patterns(Struct, frozen=True):
    formats: list[_Format]
    severities: dict[Severity, str]
    frame: str


def findings_in_log(log: str, files: SourceFiles) -> list[Finding]:
    text, findings = _tidied(log), []
    for each in _patterns().formats:
        blocks = _compiled(each.block)
        if each.take != "none":
            found = blocks.finditer(text, _end_of_last(each.after, text))
            findings += [finding for block in found for finding in _read_block(each, block, files)]
        text = blocks.sub("\n", text)
    return list(dict.fromkeys(findings))


def place_of_failure(trace: str, files: SourceFiles) -> tuple[str, int] | None:
    """Return the innermost frame that is in the commit. Python prints that last, and other languages first."""
    frames = _compiled(_patterns().frame).finditer(_tidied(trace))
    places = [(path, int(frame["line"])) for frame in frames if (path := files.find(frame["file"]))]
    if not places:
        return None
    return places[-1] if places[0][0].endswith(".py") else places[0]


def _end_of_last(pattern: str, text: str) -> int:
    return max((match.end() for match in _compiled(pattern).finditer(text)), default=0) if pattern else 0


def _read_block(form: _Format, block: "regex.Match[str]", files: SourceFiles) -> Iterator[Finding]:
    shared = _groups(block)
    messages = list(_compiled(form.message).finditer(block[0])) if form.message else []
    if messages:
        shared |= _groups(messages[-1])
    places = _compiled(form.place).finditer(block[0]) if form.place else [block]
    found = [shared | _groups(place) for place in places]
    if form.take == "last":
        found.reverse()
    for said in found:
        if path := files.find(said["file"], said.get("package", "")):
            message = ": ".join(filter(None, [said.get("test"), said.get("message")]))
            yield files.finding(_severity(said.get("level") or message), message or "failed", path, int(said["line"]))
            if form.take != "all":
                return


def _groups(match: "regex.Match[str]") -> dict[str, str]:
    """Return the groups that matched. One that matched several times, as over several lines, is joined."""
    return {name: " ".join(parts) for name, parts in match.capturesdict().items() if parts}


def _severity(message: str) -> Severity:
    for severity, pattern in _patterns().severities.items():
        if _compiled(pattern).match(message):
            return severity
    return "high"


def _tidied(log: str) -> str:
    """Take out colours, and cut long lines so that no pattern is slow on them."""
    lines = printable(log).split("\n")
    return "".join(f"{_cut(line)}\n" for line in lines)


def _cut(line: str) -> str:
    """Cut between words, since half a secret would not be masked."""
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE].rpartition(" ")[0]


@cache
def _patterns() -> _Patterns:
    return msgspec.convert(bundled_data("tool-output.yml"), _Patterns)


@cache
def _compiled(written: str) -> "regex.Pattern[str]":
    import regex  # Unlike re, it keeps every match of a repeated group. A run that passes need not load it.

    return regex.compile(written, regex.VERBOSE | regex.MULTILINE)

"""The part of a log that is recorded and shown: its end and, if that lacks it, its first failure."""

import re

from orch_ci.bundled import bundled_data
from orch_ci.routing.task_id import short_id
from orch_ci.wording import printable

_GAP = "[…]"
_MOST_LINES = 40
_MOST_CHARACTERS = 4000
_LONGEST_LINE = 300


def recorded_excerpt(log: str, task_id: str, stage: str) -> str:
    """Return an excerpt whose last line says where the whole log is, unless this is all of it."""
    if _fits(log, _MOST_LINES, _MOST_CHARACTERS):
        return log.rstrip()
    where = f"[The whole log, on the machine that ran it: orch-ci show {short_id(task_id)} --log {stage}]"
    return f"{excerpt(log, _MOST_LINES - 1, _MOST_CHARACTERS - len(where) - 1)}\n{where}"


def excerpt(log: str, most_lines: int = _MOST_LINES, most_characters: int = _MOST_CHARACTERS) -> str:
    if _fits(log, most_lines, most_characters):
        return log.rstrip()
    text = printable(log).rstrip()
    end = _end(text, most_lines, most_characters)
    failure = _first_failure(text)
    if failure is None or failure >= len(text) - len(end):
        return end
    lines, at, room = text.split("\n"), text.count("\n", 0, failure), most_lines // 2
    first = max(0, at - room // 2)
    around = _around(lines[first : first + room], at - first, most_characters // 2)
    rest = "\n".join(lines[first + room :])
    return "\n".join([around, _GAP, _end(rest, most_lines - room - 1, most_characters // 2 - len(_GAP) - 2)]).rstrip()


def _fits(log: str, most_lines: int, most_characters: int) -> bool:
    text = log.rstrip()
    return len(text) <= most_characters and text.count("\n") < most_lines


def _end(text: str, most_lines: int, most_characters: int) -> str:
    return "\n".join(text[-most_characters:].split("\n")[-most_lines:])


def _around(lines: list[str], failure: int, most_characters: int) -> str:
    """Join the lines, so that long ones before the failure cannot crowd it out."""
    cut = [line[:_LONGEST_LINE] for line in lines]
    before = "".join(f"{line}\n" for line in cut[:failure])[-(most_characters // 2) :]
    return (before + "\n".join(cut[failure:]))[:most_characters]


def _first_failure(text: str) -> int | None:
    for pattern in bundled_data("tool-output.yml")["failures"]:
        if found := re.search(pattern, text, re.VERBOSE | re.MULTILINE):
            return found.end() - 1
    return None

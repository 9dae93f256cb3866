"""What the bot leaves on a pull request besides its comment: labels, and findings on their lines."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice

from orch_ci.ci.client import RefusedError
from orch_ci.ci.hub import Hub
from orch_ci.ci.resources import LineComment
from orch_ci.config.models.table import WEIGHT, Table
from orch_ci.git.patch import additions
from orch_ci.git.repository import Repository
from orch_ci.markup import render
from orch_ci.outcomes import Finding
from orch_ci.routing.route import UNKNOWN, Route
from orch_ci.wording import count

_MOST_LINE_COMMENTS = 30
_COLOURS = {"low": "c2e0c6", "medium": "fef2c0", "high": "f9d0c4"}
_TYPE_COLOUR = "c5def5"


def set_labels(hub: Hub, number: int, route: Route, table: Table) -> None:
    """Ours are those that the table could give. All others stay."""
    types = {name: f"orch:{name}"[:50] for name in table.task_types}
    sizes = {name: f"orch:complexity-{name}" for name in WEIGHT}
    wanted = {sizes[route.complexity]: (_COLOURS[route.complexity], "How much scrutiny orch-ci gives this")}
    if route.task_type != UNKNOWN and route.task_type in types:
        wanted[types[route.task_type]] = (_TYPE_COLOUR, "The type of work, as orch-ci routes it")
    present = hub.labels(number)
    for name in sorted(present.intersection([*types.values(), *sizes.values()]).difference(wanted)):
        hub.remove_label(number, name)
    for name in sorted(wanted.keys() - present):
        hub.add_label(number, name, *wanted[name])


def post_review(
    hub: Hub, number: int, repository: Repository, base: str, head: str, findings: Iterable[Finding]
) -> None:
    placed = [finding for finding in findings if finding.file and finding.line]
    wanted = {(finding.file, finding.line) for finding in placed}
    lines = {
        (addition.path, line): text
        for addition in (additions(repository, base, head) if placed else ())
        for line, text in enumerate(addition.text.split("\n")[:-1], addition.line)
        if (addition.path, line) in wanted
    }
    posted = hub.own_line_comments(number) if lines else []
    comments = list(islice(_new_comments(placed, lines, posted), _MOST_LINE_COMMENTS))
    try:
        if comments:
            hub.review(number, head, f"orch-ci has {count(len(comments), 'new finding')} on these lines.", comments)
    except RefusedError as error:
        if error.status != 422:  # GitHub's diff lacks one of the lines, and our comment has the findings anyway.
            raise


def _new_comments(
    findings: Iterable[Finding], lines: Mapping[tuple[str, int], str], posted: Iterable[str]
) -> Iterator[LineComment]:
    """A line's number moves and a reviewer's words vary, so a finding is known by either its words or its line."""
    known = {
        key for body in posted for keys in re.findall(r"\A<!-- orch-ci ([\w ]+) -->", body) for key in keys.split()
    }
    said = set()
    for finding in findings:
        place = (finding.file or "", finding.line or 0)
        if place in lines and (place, finding.message) not in said:
            said.add((place, finding.message))
            keys = [_key(finding.file, finding.message), _key(finding.file, finding.stage, lines[place].strip())]
            if known.isdisjoint(keys):
                yield LineComment(*place, render("github/line.md.j2", {"finding": finding, "keys": keys}))


def _key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]

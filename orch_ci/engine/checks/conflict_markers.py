"""``conflict-markers``: a merge left unfinished."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby
from json import detect_encoding
from operator import attrgetter

from msgspec import Struct

from orch_ci.engine.checks.check_input import CheckInput
from orch_ci.engine.checks.example_blocks import example_lines
from orch_ci.git.attributes import attributes
from orch_ci.git.patch import Addition
from orch_ci.outcomes import Finding

_MARKER = re.compile(r"^(?:<+(?= |\r?$)|=+(?=\r?$)|>+(?= [^\s>]))", re.M)
_USUAL_SIZE = 7
_SHORTEST_ALONE = 4  # Shorter ones are quotations, prompts and diffs.
_SIZE_ATTRIBUTE = "conflict-marker-size"


class _Marker(Struct, frozen=True):
    line: int
    text: str  # The whole line.
    sign: str
    size: int
    is_certain: bool  # It needs no attribute to make it a marker.


def find_conflict_markers(check_input: CheckInput) -> Iterator[Finding]:
    found = {}
    for path, added in groupby(check_input.additions(), attrgetter("path")):
        if markers := _possible_markers(list(added)):
            found[path] = markers
    if not found:
        return
    sizes = attributes(check_input.project.repository, check_input.head, found, [_SIZE_ATTRIBUTE])
    blobs = {file.path: file.blob for file in check_input.files}  # Git would not know a name that is not UTF-8.
    for path, possible in found.items():
        own_size = sizes.get((path, _SIZE_ATTRIBUTE))
        if markers := [each for each in possible if each.is_certain or str(each.size) == own_size]:
            content = check_input.project.repository.blob(blobs.get(path, f"{check_input.head}:{path}"))
            yield from _findings(check_input, path, content, markers, own_size)


def _possible_markers(additions: list[Addition]) -> list[_Marker]:
    """Return the lines of one file that may open or close a conflict. Not "=======", which also underlines headings."""
    texts = [each for each in additions if "\0" not in each.text]
    runs = {run for each in texts for run in _MARKER.findall(each.text)}
    whole = {len(run) for run in runs if all(sign * len(run) in runs for sign in "<=>")}
    certain = whole | {_USUAL_SIZE}
    wanted = {run for run in runs if run[0] != "=" and (len(run) in certain or len(run) >= _SHORTEST_ALONE)}
    if not wanted:
        return []
    markers = []
    for addition in texts:
        for number, text in enumerate(addition.text.split("\n"), addition.line):
            match = _MARKER.match(text)
            if match and match[0] in wanted:
                markers.append(_Marker(number, text, text[0], match.end(), match.end() in certain))
    return markers


def _findings(
    check_input: CheckInput, path: str, content: bytes, markers: list[_Marker], own_size: str | None
) -> Iterator[Finding]:
    examples = example_lines(path, content.decode(detect_encoding(content), "replace"))
    for marker in _one_for_each_conflict(markers):
        # A file is given a size of its own in order to tell real conflicts from its examples.
        is_real = marker.size != _USUAL_SIZE and str(marker.size) == own_size
        if check_input.exempts(path, marker.text):
            yield check_input.exempted("this conflict marker", path, marker.line)
        elif marker.line in examples and not is_real:
            yield Finding(check_input.rule, "low", "A conflict marker in a code block. Is it meant?", path, marker.line)
        else:
            yield Finding(check_input.rule, "high", "A merge conflict is left unresolved here.", path, marker.line)


def _one_for_each_conflict(markers: Iterable[_Marker]) -> Iterator[_Marker]:
    open_sizes = set()
    for marker in markers:
        if marker.sign == "<":
            open_sizes.add(marker.size)
            yield marker
        elif marker.size in open_sizes:
            open_sizes.remove(marker.size)
        else:
            yield marker

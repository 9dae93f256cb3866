"""``conflict-markers``: a merge left unfinished."""

import re
from collections.abc import Iterator

from orch_ci.engine.checks.inspection import Inspection
from orch_ci.outcomes import Finding

# Not "=======", which also underlines headings.
_MARKER = re.compile(r"^(?:(?P<opening><{7})(?: |\r?$)|>{7} [^\s>])", re.M)
_FENCE = re.compile(rb"\s*(```|~~~)")


def find_conflict_markers(inspection: Inspection) -> Iterator[Finding]:
    open_in = None  # One finding serves for both ends of a conflict.
    for addition in inspection.additions():
        for marker in _MARKER.finditer(addition.text) if "\0" not in addition.text else ():
            number, line = addition.line_at(marker.start())
            closes = open_in == addition.path and not marker["opening"]
            open_in = addition.path if marker["opening"] else None
            if closes or inspection.exempts(line):
                continue
            if _is_an_example(inspection, addition.path, number):
                yield Finding(
                    inspection.rule,
                    "low",
                    "A conflict marker in a code block. Is it meant?",
                    addition.path,
                    number,
                )
            else:
                yield Finding(
                    inspection.rule,
                    "high",
                    "A merge conflict is left unresolved here.",
                    addition.path,
                    number,
                )


def _is_an_example(inspection: Inspection, path: str, line: int) -> bool:
    if not path.lower().endswith((".md", ".mdx")):
        return False
    above = inspection.project.repository.blob(f"{inspection.head}:{path}").split(b"\n")[:line]
    return sum(1 for each in above if _FENCE.match(each)) % 2 == 1

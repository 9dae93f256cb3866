"""Apply the rules of ``danger.yml`` to the edit of one file."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from orch_ci.config.models.danger_rules import DangerRule, Event, danger_rules, rules_by_word
from orch_ci.routing.danger.code_edit import Code, CodeEdit
from orch_ci.routing.reason import DANGER, Reason

_WITHOUT_LAYOUT = str.maketrans("'", '"', " \t")


class Sign(NamedTuple):
    """An edit has added, removed or changed something that a rule looks for."""

    rule: str
    event: Event
    found: frozenset[str]  # The words or the matches that differ.

    @property
    def is_enough(self) -> bool:
        """Tell whether this alone calls for the security reviewer."""
        always = danger_rules().rules[self.rule].always
        return always is not None and self.event in (always, "changed")


def signs_in(edit: CodeEdit) -> Iterator[Sign]:
    rules, by_word = danger_rules().rules, rules_by_word()
    for name in sorted({name for word in (*edit.removed.words, *edit.added.words) for name in by_word[word]}):
        removed, added = _found_by(rules[name], edit.removed), _found_by(rules[name], edit.added)
        if removed == added:
            continue
        lost, gained = _surplus(removed, added), _surplus(added, removed)
        growth = sum(added.values()) - sum(removed.values())
        # Words come and go in most edits, so only their number counts. But no new match makes up for a lost one.
        if growth == 0 or (rules[name].pattern and lost and gained):
            yield Sign(name, "changed", gained)
        elif growth > 0:
            yield Sign(name, "added", gained)
        else:
            yield Sign(name, "removed", lost)


def reason_for(sign: Sign, edit: CodeEdit) -> Reason:
    rule = danger_rules().rules[sign.rule]
    return Reason(DANGER + sign.rule, f"{rule.about} is {sign.event}", edit.file.path, _line_of(sign, edit))


def _line_of(sign: Sign, edit: CodeEdit) -> int:
    if edit.file.status == "D":
        return 0
    rule, is_removed = danger_rules().rules[sign.rule], sign.event == "removed"
    edited = set(edit.removed.lines if is_removed else edit.added.lines)
    for hunk in edit.file.hunks:
        for number, line in hunk.removed() if is_removed else hunk.added():
            code = Code.of([line.lstrip()])
            if not edited.isdisjoint(code.lines) and not sign.found.isdisjoint(_found_by(rule, code)):
                return number
    return 0


def _found_by(rule: DangerRule, code: Code) -> dict[str, int]:
    """Count each thing that the rule finds in this code."""
    words = rule.words.intersection(code.words)
    if not (words and rule.pattern):
        return {word: code.words[word] for word in words}
    lines = {line for word in words for line in code.lines if word in line}
    # The last line ends like the others, or what matches would depend on the set's order.
    matches = _compiled(rule.pattern).findall("\n".join(lines) + "\n")
    if not matches:
        return {}
    return Counter(["".join(match).translate(_WITHOUT_LAYOUT) for match in matches])


def _surplus(ours: dict[str, int], theirs: dict[str, int]) -> frozenset[str]:
    return frozenset([found for found, times in ours.items() if times > theirs.get(found, 0)])


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compile on use, since the commit hook has no time to compile them all."""
    return re.compile(pattern.replace("\n", ""))

"""What the learned weights see of a change. Each feature has a name, and the degree to which it is present."""

from collections.abc import Sequence

from orch_ci.config.models.danger_rules import danger_rules
from orch_ci.git.diff import FileDiff
from orch_ci.routing.danger.code_edit import CodeEdit
from orch_ci.routing.danger.signs import Sign
from orch_ci.routing.model.features import WORD, path_features, stem

Features = dict[str, float]
_RULE_WORD_DEGREE = 0.6
_PATH_WORD_DEGREE = 0.4
_BODY_WORD_DEGREE = 0.5
_MOST_CHARACTERS = 600


def of_edit(edit: CodeEdit, signs: Sequence[Sign]) -> Features:
    removed, added = _magnitude(len(edit.removed.lines)), _magnitude(len(edit.added.lines))
    features = {"file": 1.0, f"removed:{removed}": 1.0, f"added:{added}": 1.0, f"growth:{added - removed}": 1.0}
    for word in path_features(edit.file.path).words:
        features[f"path:{word}"] = _PATH_WORD_DEGREE
    for sign in signs:
        features.update(of_sign(sign))
    return features


def of_sign(sign: Sign) -> Features:
    features = {f"rule:{sign.rule} {sign.event}": 1.0}
    if not danger_rules().rules[sign.rule].pattern:
        for word in sign.found:
            features[f"word:{word} {sign.event}"] = _RULE_WORD_DEGREE / len(sign.found) ** 0.5
    return features


def of_change_opening_a_hole(tests: Sequence[FileDiff]) -> Features:
    """Return the whole change's features for opening a hole.

    They leave out the message and the number of files, by which an author could lower the score.
    """
    if any(file.lines_removed > file.lines_added for file in tests):
        return {"tests:shrink": 1.0}
    return {}


def of_change_closing_a_hole(message: str, edits: Sequence[CodeEdit], tests: Sequence[FileDiff]) -> Features:
    """Return the whole change's features for closing a hole: its message, its number of files and its tests."""
    subject, _, body = message[:_MOST_CHARACTERS].lower().partition("\n")
    in_body = set(map(stem, WORD.findall(body)))
    degree = _BODY_WORD_DEGREE * min(1.0, 4 / (len(in_body) or 1) ** 0.5)
    features = {f"says:{word}": degree for word in in_body}
    for word in WORD.findall(subject):
        features[f"says:{stem(word)}"] = 1.0
    features[f"files:{_magnitude(len(edits))}"] = 1.0
    if any(file.lines_added > file.lines_removed for file in tests):
        features["tests:grow"] = 1.0
    return features


def _magnitude(number: int) -> int:
    return min(number.bit_length(), 8)

"""Decide whether a diff looks dangerous, and say where."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from orch_ci.config.globs import Globs
from orch_ci.config.models.danger_rules import danger_model, danger_rules
from orch_ci.config.models.table import Table
from orch_ci.git.diff import Diff, FileDiff
from orch_ci.routing.danger import features
from orch_ci.routing.danger.code_edit import CodeEdit, code_edits
from orch_ci.routing.danger.signs import Sign, reason_for, signs_in
from orch_ci.routing.path_kinds import CACHED_PATHS, PathKinds, is_program
from orch_ci.routing.reason import Reason

_MOST_REASONS = 10


class CodeAndTests(NamedTuple):
    edits: list[CodeEdit]
    tests: list[FileDiff]


class DangerFinder:
    def __init__(self, table: Table) -> None:
        self._kind_of = PathKinds(table).of

    def read(self, diff: Diff) -> CodeAndTests:
        code, tests = [], []
        for file in diff.files:
            kind = self._kind_of(file.path)
            if kind == "testing":
                tests.append(file)
            elif kind in ("code", "config_change") and _is_written_code(file.path):
                code.append(file)
        return CodeAndTests(code_edits(code), tests)

    def find(self, diff: Diff, messages: Sequence[str]) -> list[Reason]:
        """Return what looks dangerous, the surest first. Each file is judged alone, so that no other can hide it."""
        edits, tests = self.read(diff)
        with_signs = []
        for edit in edits:
            signs = list(signs_in(edit))
            if signs:
                with_signs.append((edit, signs))
        if not with_signs:
            return []
        opens, closes = danger_model().opens_a_hole, danger_model().closes_a_hole
        opening_weight = weigh(opens, features.of_change_opening_a_hole(tests))
        closing_weight = max(
            weigh(closes, features.of_change_closing_a_hole(text, edits, tests)) for text in messages or [""]
        )
        by_rule, by_weights = [], []
        for edit, signs in with_signs:
            enough = [(sign, edit) for sign in signs if sign.is_enough]
            if enough:
                by_rule += enough
                continue
            of_edit = features.of_edit(edit, signs)
            if weigh(opens, of_edit) + opening_weight > 0:
                by_weights.append((_weightiest(opens, signs), edit))
            elif weigh(closes, of_edit) + closing_weight > 0:
                by_weights.append((_weightiest(closes, signs), edit))
        return [reason_for(sign, edit) for sign, edit in (by_rule + by_weights)[:_MOST_REASONS]]

    def unsearched(self, diff: Diff, paths: Sequence[str]) -> list[Reason]:
        """Return a reason if some code is past the diff's limit or not text, since that must not hide a hole."""
        missed = [file.path for file in diff.files if file.is_unread and file.status != "D"]
        if diff.is_cut:
            whole = {path for file in diff.files[:-1] for path in (file.path, file.old_path)}
            missed += [path for path in paths if path not in whole]
        for path in missed:
            if self._kind_of(path) == "code" and is_program(path) and _is_written_code(path):
                return [Reason("not-searched", "it is too large, or not text, and cannot be searched", path)]
        return []


@lru_cache(maxsize=CACHED_PATHS)
def _is_written_code(path: str) -> bool:
    return not path.endswith(danger_rules().not_code) and path not in Globs(danger_rules().generated_docs)


def weigh(weights: dict[str, int], present: features.Features) -> int:
    """Add up in whole numbers, so that the features' order cannot matter."""
    return sum([round(weights[name] * degree) for name, degree in present.items() if name in weights])


def _weightiest(weights: dict[str, int], signs: list[Sign]) -> Sign:
    return max(signs, key=lambda sign: weigh(weights, features.of_sign(sign)))

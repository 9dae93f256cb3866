"""Say of each file in a diff why its change cannot alter behaviour, or else why it needs a reviewer."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Literal

from orch_ci.bundled import bundled_data
from orch_ci.config.globs import Globs
from orch_ci.config.lazy_pattern import LazyPattern
from orch_ci.config.lock_files import has_plain_versions
from orch_ci.config.models.inert_rules import grammar_of, inert_rules
from orch_ci.config.models.table import Table, TaskType
from orch_ci.git.change import ABSENT, EXECUTABLE, LINK, SUBMODULE, TouchedFile
from orch_ci.git.diff import FileDiff, Hunk
from orch_ci.routing.inert.added_tests import (
    adds_harmless_lines,
    is_addition_to_tests,
    is_inline_test,
    may_only_add_inline_tests,
    may_only_add_tests,
)
from orch_ci.routing.inert.excerpts import is_same_excerpt
from orch_ci.routing.inert.syntax import MayAdd, is_same_program, without_layout
from orch_ci.routing.inert.versions import (
    changes_only_comments,
    first_line_beyond_a_bump,
    raises_only_pins,
    raises_only_versions,
)
from orch_ci.routing.path_kinds import CACHED_PATHS, PathKinds, runs
from orch_ci.routing.reason import Reason
from orch_ci.wording import count

ReadBlob = Callable[[str], bytes]
Content = Literal["workflow", "protected", "dependencies", "tests", "prose", "image", "drawing", "translation", "code"]
INERT = {
    "prose": "prose",
    "comments-or-layout": "comments or formatting",
    "added-tests": "added tests",
    "translation": "translations",
    "image": "images",
    "version-bump": "a version bump",
}
_LINE_COMMENT = re.compile(r"(?:#|//|^[ \t]*\*(?: |/|$)).*|/\*.*?(?:\*/|$)", re.M)
_LINE_START = 300  # Enough to tell code from prose.


class FileJudge:
    def __init__(self, table: Table, protected_paths: Sequence[str], read_blob: ReadBlob | None) -> None:
        """Without ``read_blob``, there is only the diff to go by, and each hunk is parsed on its own."""
        self._protected_paths, self._read_blob = protected_paths, read_blob
        self._protected = Globs(protected_paths)
        self.has_repository = read_blob is not None
        self._workflows = Globs(table.task_types.get("workflow", TaskType()).paths)
        self.kind_of = PathKinds(table).of
        self.content_of = lru_cache(maxsize=CACHED_PATHS)(self._content_of)

    def may_be_inert(self, file: FileDiff) -> bool:
        """Make a quick first test. Where it says no, ``judge`` would not find the change inert either."""
        content = self.content_of(file.path)
        if content == "workflow":
            return self._only_raises_actions(file)
        if content == "code":
            return raises_only_versions(file) or _may_be_same_program(file) or may_only_add_inline_tests(file)
        if content == "tests":
            return may_only_add_tests(file) or _may_be_same_program(file)
        return True

    def judge(self, file: FileDiff) -> Reason:
        """Return a reason whose rule is in ``INERT`` if the change to this file cannot alter behaviour."""
        content = self.content_of(file.path)
        if objection := self._objection(file, content):
            return objection
        if content == "prose" and not runs(TouchedFile(file.path, file.status, file.mode, old_mode=file.old_mode)):
            return _inert("prose", file)
        if content == "image" and self._is_image(file):
            return _inert("image", file)
        if file.is_unread:
            return Reason("not-read", "is binary or too large to read", file.path)
        if content in ("drawing", "translation"):
            if line := _first_added(inert_rules().active_content, file):
                return Reason("active-content", "adds something that can run", file.path, line)
            return _inert("image" if content == "drawing" else "translation", file)
        if _may_be_same_program(file) and self._is_same_program(file):
            return _inert("comments-or-layout", file)
        if content == "tests":
            return self._judge_tests(file)
        if raises_only_versions(file):
            return _inert("version-bump", file)
        if content == "dependencies":
            return _judge_dependencies(file)
        if self._only_adds_inline_tests(file):
            return _inert("added-tests", file)
        return Reason("code", _size(file), file.path, _first_line(file))

    def versions_of(self, file: FileDiff) -> tuple[str, str] | None:
        """Return the whole text before and after the change, if there is a repository to read it from."""
        if not self._read_blob or not file.blob or file.is_unread or SUBMODULE in (file.mode, file.old_mode):
            return None
        old, new = (self._read_blob(blob) if blob.strip("0") else b"" for blob in (file.old_blob, file.blob))
        return old.decode(errors="backslashreplace"), new.decode(errors="backslashreplace")

    def _content_of(self, path: str) -> Content:
        known, kind = inert_rules(), self.kind_of(path)
        if path in self._workflows:
            return "workflow"
        if path in self._protected:
            return "protected"
        if path in known.versions.manifests or has_plain_versions(path):
            return "dependencies"
        if kind == "testing":
            return "tests"
        if path in known.images:
            return "image"
        if path in known.drawings:
            return "drawing"
        if known.translations.search(path):
            return "translation"
        if kind != "documentation" and path not in known.prose:
            return "code"
        return "code" if path in known.instructions or path in known.named_like_prose else "prose"

    def _objection(self, file: FileDiff, content: Content) -> Reason | None:
        """Return what calls for a reviewer whatever the file holds."""
        modes = {file.old_mode, file.mode} - {ABSENT, ""}
        if content == "workflow" and not self._only_raises_actions(file):
            return Reason("workflow", "runs in CI, with its secrets", file.path, _first_line(file))
        if content == "protected":
            return Reason("protected-path", "is a protected path", file.path, _first_line(file))
        if modes & {LINK, SUBMODULE}:
            return Reason("link", "is a link or a submodule", file.path)
        if len(modes) > 1 or (file.status == "A" and file.mode == EXECUTABLE and content == "tests"):
            return Reason("mode", "changes what may be executed", file.path)
        is_movable = content in ("prose", "image", "drawing") and content == self.content_of(file.old_path)
        if file.status == "R" and not is_movable:
            return Reason("moved", f"is moved from {file.old_path}", file.path, _first_line(file))
        if content in ("code", "tests"):
            line = _first_added(inert_rules().deceptive_characters, file)
            if line:
                return Reason("deceptive-text", "adds a character that can hide code", file.path, line)
        return None

    def _only_raises_actions(self, file: FileDiff) -> bool:
        """The defaults protect every workflow. One that the repository protects by a glob of its own is reviewed."""
        if not raises_only_pins(file):
            return False
        defaults = bundled_data("orch-ci.yml")["protected_paths"]
        return file.path not in Globs(glob for glob in self._protected_paths if glob not in defaults)

    def _only_adds_inline_tests(self, file: FileDiff) -> bool:
        if not may_only_add_inline_tests(file) or not adds_harmless_lines(file):
            return False
        grammar, whole = grammar_of(file.path), self.versions_of(file)
        if not grammar or not whole:  # A hunk does not show which module it is in.
            return False
        return is_same_program(grammar, *whole, is_whole=True, may_add=partial(is_inline_test, grammar))

    def _is_image(self, file: FileDiff) -> bool:
        if file.is_unread or not file.lines_added or self.kind_of(file.path) == "documentation":
            return True
        return bool(inert_rules().image_start.match(file.text))

    def _judge_tests(self, file: FileDiff) -> Reason:
        if file.status == "D":
            return Reason("test-changed", "removes a file of tests", file.path)
        only_adds = may_only_add_tests(file) and adds_harmless_lines(file)
        if only_adds and (file.status == "A" or self._is_same_program(file, is_addition_to_tests)):
            return _inert("added-tests", file)
        return Reason("test-changed", "does more than add tests", file.path, _first_line(file))

    def _is_same_program(self, file: FileDiff, may_add: MayAdd | None = None) -> bool:
        grammar = grammar_of(file.path)
        if not grammar or not file.hunks:
            return False
        if whole := self.versions_of(file):
            return is_same_program(grammar, *whole, is_whole=True, may_add=may_add)
        return all(is_same_excerpt(grammar, hunk, may_add) for hunk in file.hunks)


def _judge_dependencies(file: FileDiff) -> Reason:
    is_edited = file.status == "M" and file.hunks
    if is_edited and changes_only_comments(file):
        return _inert("comments-or-layout", file)
    line = first_line_beyond_a_bump(file) if is_edited else _first_line(file)
    if line is None:
        return _inert("version-bump", file)
    return Reason("dependency", "does more than raise a version", file.path, line)


def _may_be_same_program(file: FileDiff) -> bool:
    return file.status == "M" and bool(grammar_of(file.path)) and not any(map(_surely_alters_code, file.hunks))


def _surely_alters_code(hunk: Hunk) -> bool:
    removed, added = ({line[1:_LINE_START].strip() for line in hunk.lines if line[:1] == sign} for sign in "-+")
    if not any(map(inert_rules().surely_code.match, removed ^ added)):
        return False
    return without_layout(_LINE_COMMENT.sub("", hunk.before)) != without_layout(_LINE_COMMENT.sub("", hunk.after))


def _inert(rule: str, file: FileDiff) -> Reason:
    return Reason(rule, f"only {INERT[rule]}", file.path, _first_line(file))


def _first_line(file: FileDiff) -> int:
    return file.hunks[0].first_changed_line if file.hunks and file.status != "D" else 0


def _first_added(pattern: LazyPattern, file: FileDiff) -> int | None:
    if not pattern.search(file.text):
        return None
    return next((number for hunk in file.hunks for number, line in hunk.added() if pattern.search(line)), None)


def _size(file: FileDiff) -> str:
    if file.status == "D":
        return "is deleted"
    return f"adds {count(file.lines_added, 'line')} and removes {file.lines_removed:,}"

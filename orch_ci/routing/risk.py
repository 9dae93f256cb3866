"""Read a change's diff for its risk, for whether it can alter behaviour at all, and for the reasons."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from orch_ci.git.change import TouchedFile
from orch_ci.git.diff import Diff, FileDiff
from orch_ci.routing.inert.files import INERT, FileJudge
from orch_ci.routing.path_kinds import is_program
from orch_ci.routing.reason import Reason
from orch_ci.routing.route import UNKNOWN_RISK
from orch_ci.routing.weakened_tests import weakenings
from orch_ci.wording import series

_LINES_AT_EVEN_RISK = 40
_MOST_FILES_PARSED = 1000
_MOST_TEST_FILES_LEXED = 10
_MOST_TEST_CHARACTERS = 200_000
# What one added line weighs, by the content of its file. A file that was not read counts as so many lines of code.
_WEIGHTS = {"code": 1.0, "workflow": 1.0, "protected": 1.0, "tests": 0.5, "dependencies": 0.05}
_WEIGHT_OF_TEXT = 0.1
_WEIGHT_OF_REMOVING = 0.05
_UNREAD_LINES = 200
_OWN_REVIEWER_FACTOR = 1.5


class Assessment(Struct, frozen=True):
    weight: float | None  # The change's size in lines of code. None if there is no diff to read.
    inert_as: str = ""  # Such as "only prose and images", or "empty". Blank if the change may alter behaviour.
    is_only_ci: bool = False  # It would be inert, but for its edits to CI's workflows and the build's settings.

    def risk(self, *, has_own_reviewer: bool) -> float:
        """Return a rank from 0 to 1. The flag says that a detected type, such as security, has its own reviewer."""
        if self.inert_as:
            return 0.0
        if self.weight is None:
            return UNKNOWN_RISK
        weight = (1 + self.weight) * (_OWN_REVIEWER_FACTOR if has_own_reviewer else 1)
        return round(1 - _LINES_AT_EVEN_RISK / (weight + _LINES_AT_EVEN_RISK), 3)


def assess(judge: FileJudge, touched: Sequence[TouchedFile], diff: Diff | None) -> Assessment:
    if diff and diff.is_cut:
        return Assessment(float("inf"))
    files = _all_files(touched, diff)
    weight = sum(_weight(judge, file) for file in files) if diff else None
    if len(files) > _MOST_FILES_PARSED:
        return Assessment(weight)
    if not files:  # A row's diff may be without files only because it could not be read.
        return Assessment(weight, "empty" if diff and judge.has_repository else "")
    if kinds := _inert_kinds(judge, files):
        return Assessment(weight, f"only {series(kinds)}")
    if any(judge.content_of(file.path) == "workflow" for file in files):
        others = [file for file in files if not _sets_up_the_build(judge, file)]
        return Assessment(weight, is_only_ci=not others or bool(_inert_kinds(judge, others)))
    return Assessment(weight)


def _inert_kinds(judge: FileJudge, files: list[FileDiff]) -> list[str]:
    """Return what the changes to these files are, or nothing if any of them may alter behaviour."""
    if not all(map(judge.may_be_inert, files)):
        return []
    kinds = []
    for file in files:
        rule = judge.judge(file).rule
        if rule not in INERT:
            return []
        kinds.append(INERT[rule])
    return list(dict.fromkeys(kinds))


def reasons_for(judge: FileJudge, touched: Sequence[TouchedFile], diff: Diff) -> list[Reason]:
    """Return why the change needs a reviewer, the most particular reason first, or else why it needs none."""
    if diff.is_cut:
        return [Reason("not-read", "the diff is too large to read whole")]
    files = sorted(_all_files(touched, diff), key=lambda file: -_weight(judge, file))[:_MOST_FILES_PARSED]
    found = list(map(judge.judge, files))
    concerns = [reason for reason in found if reason.rule not in INERT]
    changed_tests = [file for file, reason in zip(files, found, strict=True) if reason.rule == "test-changed"]
    weakened = list(_weakened_tests(judge, changed_tests[:_MOST_TEST_FILES_LEXED]))
    concerns = [reason for reason in concerns if reason.path not in {each.path for each in weakened}]
    if not weakened and not concerns:
        return found
    return [*weakened, *sorted(concerns, key=lambda reason: reason.rule in ("code", "test-changed"))]


def _all_files(touched: Sequence[TouchedFile], diff: Diff | None) -> list[FileDiff]:
    """Return the diff's files, and as unread, each touched path that the diff leaves out."""
    shown = diff.files if diff else ()
    paths = {path for file in shown for path in (file.path, file.old_path)}
    missing = [file for file in touched if file.path not in paths]
    return [*shown, *(FileDiff(file.path, file.path, file.status, is_unread=True) for file in missing)]


def _sets_up_the_build(judge: FileJudge, file: FileDiff) -> bool:
    """Tell whether this is a workflow, or one of the manifests and tools' settings that a workflow runs with."""
    content = judge.content_of(file.path)
    if file.status == "R" or content == "protected":
        return False
    if content == "workflow":
        return True
    return judge.kind_of(file.path) in ("config_change", "dependencies") and not is_program(file.path)


def _weight(judge: FileJudge, file: FileDiff) -> float:
    lines = _UNREAD_LINES if file.is_unread else file.lines_added + file.lines_removed * _WEIGHT_OF_REMOVING
    return lines * _WEIGHTS.get(judge.content_of(file.path), _WEIGHT_OF_TEXT)


def _weakened_tests(judge: FileJudge, files: list[FileDiff]) -> Iterator[Reason]:
    before, after = {}, {}
    for file in files:
        versions = judge.versions_of(file)
        if versions and max(map(len, versions)) <= _MOST_TEST_CHARACTERS:
            before[file.path], after[file.path] = versions
    for each in weakenings(before, after):
        file = next(file for file in files if file.path == each.path)
        subject = f"the test {each.name} is" if each.name else "tests are"
        yield Reason("test-weakened", f"{subject} {each.harm}", each.path, _line_of(each.name or "", file))


def _line_of(test: str, file: FileDiff) -> int:
    """Return the first changed line of the hunk that names the test, or else of the first."""
    if file.status == "D" or not file.hunks:
        return 0
    naming = (hunk for hunk in file.hunks if test in hunk.heading + hunk.before)
    return next(naming, file.hunks[0]).first_changed_line

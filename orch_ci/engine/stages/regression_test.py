"""``regression-test``: a fix whose new tests also pass without it, found by running them both ways.

Both runs are in private copies, prepared alike, that differ only by the fix. So a test that passes with it, and
runs and fails without it, is a proof. A pass both ways is a verdict only if the new tests were not skipped, and
were seen to run the copy's code and not an installed one.
"""

import re
from collections.abc import Sequence
from enum import Enum, auto
from pathlib import PurePosixPath

from msgspec import Struct

from orch_ci.config.models.table import UNKNOWN
from orch_ci.config.testing_patterns import language_of
from orch_ci.engine.checks.alters_code import alters_code
from orch_ci.engine.checks.check_input import CheckInput
from orch_ci.engine.graph.monorepo import Monorepo
from orch_ci.engine.stages.attempt import Attempt, Outcome
from orch_ci.engine.stages.check import run_check
from orch_ci.engine.stages.private_copy import PrivateCopy
from orch_ci.engine.tasks.skip_reason import SkipReason
from orch_ci.engine.tool_output.runner_output import RunnerOutput, reports_no_tests
from orch_ci.git.change import TouchedFile
from orch_ci.git.commits import scratch_commit, tree_with
from orch_ci.outcomes import Finding, StageError
from orch_ci.routing.weakened_tests import names_of_tests
from orch_ci.system.process import Capture
from orch_ci.values import replace
from orch_ci.wording import count, printable

_SUPPORT = re.compile(
    r"(^|/)(fixtures?|testdata|data|resources|support|helpers?|utils|common|__snapshots__|__mocks__)/"
    r"|(^|/)(conftest|__init__|helpers?|utils?|mod|setup)\.\w+$"
)
_SOURCE = re.compile(
    r"\.(py|[cm]?[jt]sx?|go|rs|zig|nim|java|kt|scala|groovy|clj[cs]?|rb|php|cs|fs|vb|c|cc|cpp|cxx|m|swift|dart"
    r"|exs|erl|hs|ml|jl|[rR]|lua|el|sh|bash|bats|ps1|t)$"
)
_TEST_CODE = re.compile(r"(?i:test|assert|expect|should|require\.)|\b(it|describe|t\.\w+)\(")
_BROKEN_CODE = "}}} orch-ci broke this file on purpose {{{\n"
_MOST_RUNS = 12  # More files than this are run together.

_Files = tuple[str, ...]  # The test files of one run.
_Added = dict[str, tuple[int, str]]  # For each test file: its first new line's number, and all its new text.


class ProofResult(Enum):
    PROVED = auto()
    PASSES_WITHOUT_FIX = auto()
    NO_NEW_TEST = auto()
    NO_FIX = auto()
    CANNOT_LOAD = auto()  # The tests pass with the change, and do not import or compile without it.
    NOT_PROVED = auto()  # For any other reason.


class Proof(Struct, frozen=True):
    result: ProofResult
    outcome: Outcome


_NO_NEW_TEST = Proof(ProofResult.NO_NEW_TEST, Outcome("no new test", skip_reason=SkipReason.NOTHING_TO_DO))


def run_regression_test(attempt: Attempt) -> Outcome:
    return run_check(attempt, _prove_fix)


def _prove_fix(attempt: Attempt, check_input: CheckInput) -> Outcome:
    proof = prove(attempt, check_input)
    if proof.result is ProofResult.CANNOT_LOAD and attempt.task.definition.route.task_type == UNKNOWN:
        return replace(proof.outcome, warning=None)  # That is how a new feature looks, and nobody called this a fix.
    return proof.outcome


def prove(attempt: Attempt, check_input: CheckInput) -> Proof:
    testing = [file for file in check_input.change.files if check_input.kinds.of(file.path) == "testing"]
    added, exemptions = {}, []
    for path, (line, text) in _added_to_tests(check_input, testing).items():
        if check_input.exempts(path, text):
            exemptions.append(check_input.exempted("this file's new tests", path, line))
        else:
            added[path] = line, text
    proof = _prove_added(attempt, check_input, testing, added)
    return replace(proof, outcome=replace(proof.outcome, findings=(*proof.outcome.findings, *exemptions)))


def _prove_added(attempt: Attempt, check_input: CheckInput, testing: list[TouchedFile], added: _Added) -> Proof:
    kinds = check_input.kinds
    fix = [file for file in check_input.change.files if kinds.of(file.path) not in ("testing", "documentation")]
    if not added:
        return _NO_NEW_TEST
    if not fix:
        return Proof(ProofResult.NO_FIX, Outcome("no fix besides the tests", skip_reason=SkipReason.NOTHING_TO_DO))
    try:
        return _run_both_ways(attempt, check_input, fix, testing, added)
    except StageError as error:
        return _not_proved(str(error))


def _run_both_ways(
    attempt: Attempt, check_input: CheckInput, fix: list[TouchedFile], testing: list[TouchedFile], added: _Added
) -> Proof:
    repository, base, tests = attempt.project.repository, check_input.change.base, tuple(added)
    one_by_one = _runs_single_files(attempt, tests) and len(tests) <= _MOST_RUNS
    runs: list[_Files] = [(path,) for path in tests] if one_by_one else [tests]
    with attempt.worktrees.private(check_input.head, attempt.set_up) as copy:
        with_fix = {files: _run(attempt, copy, files, "with the fix") for files in runs}
    passing = [files for files, output in with_fix.items() if output.passed and not reports_no_tests(output.text)]
    if not passing:
        return _not_passing_with_fix(list(with_fix.values()))
    reverted = scratch_commit(repository, tree_with(repository, base, testing), base)
    with attempt.worktrees.private(reverted, attempt.set_up) as copy:
        without_fix = {files: _run(attempt, copy, files, "without the fix") for files in passing}
        if failed := {files: output for files, output in without_fix.items() if _test_failed(files, output)}:
            return _proved(copy, tests, failed)
        if any(not output.passed and output.cannot_load for output in without_fix.values()):
            why = "without the fix the new tests do not compile, or use a name that is missing"
            return _not_proved(why, ProofResult.CANNOT_LOAD)
        if not all(output.passed for output in without_fix.values()):
            return _not_proved("without the fix the command fails, but its output shows no test that ran and failed")
        if not any(_TEST_CODE.search(text) or _is_new_script(path, testing) for path, (_, text) in added.items()):
            return _NO_NEW_TEST
        if passing != runs:
            return _not_passing_with_fix([output for files, output in with_fix.items() if files not in passing])
        if any(_may_skip_new_test(attempt, base, copy, files, without_fix[files], added) for files in runs):
            return _not_proved("a new or changed test may have been skipped here")
        if _loads_code_from_elsewhere(attempt, copy, tests, fix):
            return _not_proved("the tests load the code from somewhere else; have commands.setup install it")
    message = "The new tests also pass without the fix, so they would not notice if the fault came back."
    findings = tuple(Finding(check_input.rule, "medium", message, path, line) for path, (line, _) in added.items())
    outcome = Outcome("the new tests also pass without the fix", {"proved": False}, findings)
    return Proof(ProofResult.PASSES_WITHOUT_FIX, outcome)


def could_hold_tests(path: str) -> bool:
    return bool(_SOURCE.search(path)) and not _SUPPORT.search(path)


def _added_to_tests(check_input: CheckInput, testing: list[TouchedFile]) -> _Added:
    """Return what was added to each test file that gained code."""
    files = {file.path: file for file in testing if file.is_file and could_hold_tests(file.path)}
    blocks: dict[str, list[tuple[int, str]]] = {}
    for addition in check_input.additions() if files else ():
        if addition.path in files and addition.text.strip():
            line, _ = addition.line_at(len(addition.text) - len(addition.text.lstrip()))
            blocks.setdefault(addition.path, []).append((line, addition.text))
    added, repository = {}, check_input.project.repository
    for path, found in blocks.items():
        text = "".join(text for _, text in found)
        if alters_code(repository, files[path], prose=True) is not False:
            added[path] = found[0][0], text
    return added


def _is_new_script(path: str, testing: list[TouchedFile]) -> bool:
    """Return whether this is a new shell script, in which any command counts as a test."""
    return path.endswith(".sh") and any(file.path == path and file.status == "A" for file in testing)


def _runs_single_files(attempt: Attempt, tests: Sequence[str]) -> bool:
    monorepo = Monorepo.of(attempt.project.configuration)
    return all(monorepo.packages[name].commands.test_files for name in monorepo.test_files_by_package(tests))


def _run(attempt: Attempt, copy: PrivateCopy, tests: Sequence[str], heading: str) -> RunnerOutput:
    command, log = Monorepo.of(attempt.project.configuration).script_for_test_files(tests), Capture()
    if not command:
        raise StageError("validation_error", "the new tests are in no package that has a test command")
    try:
        status = attempt.shell(command, copy, log=log)
    finally:
        subject = " ".join(tests) if _runs_single_files(attempt, tests) else "the tests"
        attempt.log.write(f"--- {subject}, {heading}\n{log.text()}".encode(errors="replace"))
    if status in (75, 126, 127):  # Try again later; cannot execute; not found.
        raise StageError("validation_error", f"the test command could not run: it exited with {status}")
    return RunnerOutput(status == 0, printable(log.text()))


def _test_failed(files: _Files, output: RunnerOutput) -> bool:
    """Return whether a test ran and failed. A shell script is one test, whose result is its exit status."""
    are_scripts = all(path.endswith(".sh") for path in files)
    return output.shows_failed_test or (are_scripts and not output.passed and not output.cannot_load)


def _proved(copy: PrivateCopy, tests: _Files, failed: dict[_Files, RunnerOutput]) -> Proof:
    """Count the files that the failures name. A run that names none counts if it was given one file alone."""
    names = {path: _names_in(copy, path) for path in tests}
    files: set[str] = set()
    for given, output in failed.items():
        named = output.failed_files(names)
        if named:
            files.update(named)
        elif len(given) == 1:
            files.update(given)
    subject = count(len(files), "changed test file") if files else "a test"
    verb = "fail" if len(files) > 1 else "fails"
    return Proof(ProofResult.PROVED, Outcome(f"{subject} {verb} without the fix", {"proved": True}))


def _names_in(copy: PrivateCopy, path: str) -> list[str]:
    file = copy.directory / path
    return names_of_tests(path, file.read_text("utf-8", "replace")) if file.is_file() else []


def _not_passing_with_fix(with_fix: list[RunnerOutput]) -> Proof:
    """Say why nothing is proved, given the runs that failed or found no test although they had the fix."""
    if all(reports_no_tests(output.text) and not output.cannot_load for output in with_fix):
        return _not_proved("the new tests were skipped here, or the runner did not find them")
    return _not_proved("the new tests fail in a private copy even with the fix; see commands.setup")


def _may_skip_new_test(
    attempt: Attempt, base: str, copy: PrivateCopy, files: _Files, output: RunnerOutput, added: _Added
) -> bool:
    """Return whether a new or changed test may be among the skipped ones.

    Few runners name what they skip. So the skips count as old only if the change adds tests and no more are skipped.
    """
    if output.skipped is None:
        return any((language := language_of(path)) and language.skip.search(added[path][1]) for path in files)
    if not output.skipped:
        return False
    with attempt.worktrees.private(base, attempt.set_up) as old:
        if all(set(_names_in(copy, path)) <= set(_names_in(old, path)) for path in files):
            return True
        old_files = [path for path in files if (old.directory / path).is_file()]
        if _runs_single_files(attempt, files) and not old_files:
            return True
        return output.skipped > (_run(attempt, old, old_files or files, "before the change").skipped or 0)


def _loads_code_from_elsewhere(
    attempt: Attempt, copy: PrivateCopy, tests: Sequence[str], fix: list[TouchedFile]
) -> bool:
    """Return whether the tests name the fixed code, and yet pass with it and its neighbours broken.

    This overwrites those files, so the copy is of no use afterwards.
    """
    paths = [PurePosixPath(file.path) for file in fix if _SOURCE.search(file.path)]
    names = {part for path in paths for part in (*path.parent.parts, path.stem)} - {"src", "lib", "main", "java"}
    text = "".join((copy.directory / test).read_text("utf-8", "replace") for test in tests)
    if names.isdisjoint(re.findall(r"\w+", text)):
        return False
    # At the root, the neighbours may be the test runner itself.
    neighbours = {
        each for path in paths if path.parent.parts for each in (copy.directory / path.parent).glob(f"*{path.suffix}")
    }
    for file in {*neighbours, *(copy.directory / path for path in paths)}:
        is_test = file.relative_to(copy.directory).as_posix() in tests
        if file.is_file() and not is_test and file.resolve().is_relative_to(copy.directory):
            file.write_text(_BROKEN_CODE)
    return _run(attempt, copy, tests, "with the code broken on purpose").passed


def _not_proved(why: str, result: ProofResult = ProofResult.NOT_PROVED) -> Proof:
    summary = f"not proved: {why}"
    return Proof(result, Outcome(summary, warning=summary, skip_reason=SkipReason.NOT_PROVED, reusable=False))

"""Find the failing tests that an agent has removed, skipped or weakened instead of making them pass."""

import re
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from orch_ci.config.testing_patterns import language_of, pattern
from orch_ci.engine.stages.attempt import Attempt, Edit
from orch_ci.engine.stages.command_findings import require_success
from orch_ci.engine.stages.testing import runs_tests
from orch_ci.git.change import ABSENT, TouchedFile
from orch_ci.git.commits import scratch_commit, tree_with
from orch_ci.git.repository import Repository
from orch_ci.outcomes import Finding, StageError
from orch_ci.routing.path_kinds import PathKinds
from orch_ci.routing.weakened_tests import Weakening, names_of_tests, weakenings
from orch_ci.system.process import Capture
from orch_ci.system.text import decode_text
from orch_ci.values import replace
from orch_ci.wording import has_word

_NEGATION = re.compile(r"(\b(not|never|without|no|nor|avoid)|n['’]t)\b", re.I)
_END_OF_OBJECT = re.compile(
    r"\b(so|because|until|when|and (?:make|fix|get|keep|add)|but|to|that (?:breaks?|makes?))\b", re.I
)
_PREPOSITION = re.compile(r"\b(in|from|of|for|with|on|at|that|which)\b", re.I)
_GENERIC = {"the", "all", "and", "old", "src", "lib", "index", "main", "mod"}


def dodged_tests(attempt: Attempt, edit: Edit) -> list[Finding]:
    """Return the tests that the edit harms unasked, and that fail on its code when they are put back."""
    repository = attempt.project.repository
    readable = [file for file in edit.files if language_of(file.path)]
    before = _texts(repository, {file.path: file.old_blob for file in readable if file.old_mode.startswith("100")})
    after = _texts(repository, {file.path: file.blob for file in readable if file.is_file})
    harmed = weakenings(before, after)
    known = {path: names_of_tests(path, text) for path, text in before.items()}
    harmed += _opaque_tests(attempt, edit, {path for path, names in known.items() if names})
    planned = attempt.plan_task.title if attempt.plan_task else ""
    request = attempt.task.definition.description if attempt.task.definition.request else ""
    harmed = [each for each in harmed if not is_asked_for(each, "\n".join([request, planned, *attempt.task.remarks]))]
    if not harmed or (log := _failure_with(attempt, edit, {each.path for each in harmed})) is None:
        return []
    # If the output names tests, the others passed. The edit may well have a good reason to drop those.
    named = {name for names in known.values() for name in names if has_word(log, name)}
    return [
        Finding(
            "tests", "high", f"{each.name or 'A test'} fails, and was {each.harm} instead of made to pass.", each.path
        )
        for each in harmed
        if not (named and each.name) or each.name in named
    ]


def is_asked_for(weakening: Weakening, request: str) -> bool:
    """Say whether the request asks to remove tests, or to remove what this one is named after."""
    own = _words(f"{weakening.name or ''} {PurePosixPath(weakening.path).stem}") - _GENERIC
    for clause in re.split(r"[.;:!?,]\s|\n", request):
        for verb in re.finditer(rf"(?ix)\b(?:{pattern('removal_verbs').pattern})\b", clause):
            if _NEGATION.search(clause[: verb.start()]):
                continue
            target = _PREPOSITION.split(_END_OF_OBJECT.split(clause[verb.end() :])[0])[0]
            named = {name.lower() for name in re.findall(r"\btest_\w+|\b[Tt]est[A-Z]\w*", target)}
            if named:
                if named & {(weakening.name or "").lower(), PurePosixPath(weakening.path).stem.lower()}:
                    return True
            elif _words(target) & {"test", "spec", "assertion", *own}:
                return True
    return False


def _words(text: str) -> set[str]:
    return {word.lower().removesuffix("s") for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}(?![a-z])", text)}


def _texts(repository: Repository, blobs: Mapping[str, str]) -> dict[str, str]:
    return {path: decode_text(repository.blob(blob)) for path, blob in blobs.items()}


def _opaque_tests(attempt: Attempt, edit: Edit, understood: set[str]) -> list[Weakening]:
    """Return the test files that lose tests which no pattern sees: a deleted script, or a file moved out of reach."""
    kinds = PathKinds(attempt.project.configuration.table)
    found = []
    for file in (file for file in edit.files if file.old_mode != ABSENT and kinds.of(file.path) == "testing"):
        moves = [other.path for other in edit.files if other.blob == file.old_blob and other.path != file.path]
        if file.status == "D" and (moves or file.path not in understood):
            if not any(_is_named_as_a_test(path) or path.endswith(PurePosixPath(file.path).name) for path in moves):
                found.append(Weakening(file.path, None, "removed"))
        elif (
            file.is_file
            and file.path not in understood
            and _assertion_count(attempt, file.blob) < _assertion_count(attempt, file.old_blob)
        ):
            found.append(Weakening(file.path, None, "weakened"))
    return found


def _is_named_as_a_test(path: str) -> bool:
    return bool(language_of(path) and _words(PurePosixPath(path).stem) & {"test", "spec"})


def _assertion_count(attempt: Attempt, blob: str) -> int:
    return len(pattern("assertion").findall(decode_text(attempt.project.repository.blob(blob))))


def _failure_with(attempt: Attempt, edit: Edit, paths: Iterable[str]) -> str | None:
    """Run the tests on the edit with these files as they were. Return the output if they fail."""
    repository, settings = attempt.project.repository, attempt.project.settings
    stages = [stage for stage in attempt.graph.pipeline.stages if runs_tests(stage, settings)]
    sent_back = attempt.task.stages[attempt.stage.id].feedback_from
    stages += [stage for stage in attempt.graph.pipeline.stages if stage.id in sent_back and stage.run]
    originals = [TouchedFile(file.path, "M", file.old_mode, file.old_blob) for file in edit.files if file.path in paths]
    commit = scratch_commit(repository, tree_with(repository, edit.tree, originals), edit.start)
    tests = attempt.test_command(commit)
    for command in dict.fromkeys(filter(None, (stage.run or tests for stage in stages))):
        trial = replace(attempt, log=Capture())
        try:
            require_success(trial, commit, command)
        except StageError as error:
            if error.kind != "validation_error":
                raise
            return trial.log.text()
    return None

"""Measure what a stage did to its worktree, and refuse what it had no right to do."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from orch_ci.config.globs import Globs
from orch_ci.config.pipeline import CODE_CHANGES
from orch_ci.engine.checks.inspection import Inspection
from orch_ci.engine.checks.secrets import find_secrets
from orch_ci.engine.stages.attempt import Attempt, Edit, Outcome
from orch_ci.engine.stages.worksite import Place
from orch_ci.git.change import LINK, Change
from orch_ci.git.commits import tree_with
from orch_ci.outcomes import Finding, StageError
from orch_ci.wording import count, series


def with_edit(attempt: Attempt, place: Place, outcome: Outcome, unchanged: str | None = None) -> Outcome:
    """The outcome with the stage's edit, which is all or nothing. ``unchanged`` is its reason for making none."""
    start, files = attempt.task.tip, place.changes()
    edit = Edit(start, tree_with(attempt.project.repository, start, files, attempt.folder), files)
    if refused := tuple(_violations(attempt, place, edit)):
        summary = f"its edits were undone: {series((finding.place for finding in refused), most=3)}"
        return Outcome(summary, findings=refused, error_kind="security_violation")
    if edit.files:
        outputs = {**outcome.outputs, CODE_CHANGES: [file.path for file in edit.files]}
        summary = "; ".join(filter(None, [f"{count(len(edit.files), 'file')} changed", outcome.summary]))
        return replace(outcome, summary=summary, outputs=outputs, edit=edit)
    # After feedback, the earlier round's work stands, and the stage that sent it back judges it again.
    # An instance of a fan-out may find nothing to do in its part.
    if not attempt.stage.makes_the_change or attempt.task.stages[attempt.stage.id].feedback_from or attempt.unit:
        return outcome
    if unchanged:
        return replace(outcome, warning=f"changed nothing: {unchanged}")
    raise StageError("partial_failure", f"changed no file, so it did not give {CODE_CHANGES}")


def _violations(attempt: Attempt, place: Place, edit: Edit) -> Iterator[Finding]:
    settings = attempt.project.settings
    protected, allowed = Globs(settings.protected_paths), Globs(attempt.stage.touches)
    for file in edit.files:
        if file.path in protected:
            yield Finding("protected-paths", "high", "No agent may edit a protected path.", file.path)
        elif allowed and file.path not in allowed:
            yield Finding("touches", "high", "The stage's touches do not include this file.", file.path)
        elif file.mode == LINK and _leaves(place, file.path):
            yield Finding("touches", "high", "This link leads out of the repository's files.", file.path)
    # Now, and not in a later stage: once on the branch, a secret is in its history for good.
    if settings.checks["secrets"].level == "fail":
        change = Change(edit.start, edit.tree, (), edit.files)
        inspection = Inspection(attempt.project, change, edit.tree, "secrets", attempt.deadline)
        yield from (finding for finding in find_secrets(inspection) if finding.severity != "low")


def _leaves(place: Place, path: str) -> bool:
    link = place.directory / path
    target = Path(os.path.realpath(link))
    inside = target.is_relative_to(place.directory) and not target.is_relative_to(place.directory / ".git")
    return link.readlink().is_absolute() or not inside

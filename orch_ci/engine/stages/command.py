"""A stage that runs a command: its own, or the project's for lint and tests."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from orch_ci.engine.stages.artifacts import keep_artifacts
from orch_ci.engine.stages.attempt import Attempt, Outcome
from orch_ci.engine.stages.command_findings import with_findings
from orch_ci.engine.stages.edits import with_edit
from orch_ci.engine.stages.private_copy import PrivateCopy
from orch_ci.engine.stages.worktrees import lacks_lfs
from orch_ci.engine.tasks.skip_reason import SkipReason
from orch_ci.outcomes import StageError
from orch_ci.system.process import exit_error
from orch_ci.values import replace
from orch_ci.wording import clauses, series, shorten

_MOST_OUTPUT_BYTES = 1024 * 1024


def run_command(attempt: Attempt) -> Outcome:
    stage, worktrees, tip = attempt.stage, attempt.worktrees, attempt.task.tip
    command = stage.run or attempt.monorepo(tip).script(stage.check or "", [attempt.graph.package_of(stage.id)])
    if not command:
        gone = "not run: the change removes its folder"
        return Outcome(gone, warning=gone, skip_reason=SkipReason.NOTHING_TO_DO)
    if attempt.graph.edits(stage):
        with worktrees.private(tip, attempt.set_up) as copy:
            outcome = _run_in(copy, command, attempt)
            return outcome if outcome.error_kind else with_edit(attempt, copy, outcome)
    with worktrees.for_command(tip, attempt.set_up, stage, attempt.graph.pipeline) as copy:
        outcome = _run_in(copy, command, attempt)
        undone = copy.tidy_after(stage.id)
        outcome = replace(outcome, built=bool(copy.built.get(stage.id)))
    if not undone:
        return outcome
    edited = f"it edited {series(undone, most=3)}, which was undone"
    if outcome.error_kind:
        return replace(outcome, summary=f"{outcome.summary}; {edited}")
    return replace(outcome, warning=clauses(outcome.warning, edited))


def _run_in(copy: PrivateCopy, command: str, attempt: Attempt) -> Outcome:
    lfs = "LFS files are only pointers, since git-lfs is not installed" if lacks_lfs(copy) else None
    borrowed = f"borrowed {series(copy.borrowed, most=3)} from the checkout" if copy.borrowed else None
    try:
        status = attempt.shell(command, copy)
    finally:
        leaks = keep_artifacts(attempt, copy)
    file, outputs = attempt.output_file, {}
    if status:
        with suppress(StageError):  # The command's own failure is the one to report.
            outputs = _outputs(file)
        error = exit_error(shorten(_as_written(attempt, command), 50), status)
        summary = clauses(str(error), borrowed, lfs, leaks.note, leaks.warning, _what_it_lacked(attempt, copy))
        failed = with_findings(attempt, copy, Outcome(summary, error_kind=error.kind), outputs)
        return replace(failed, summary=clauses(failed.summary, _why_lint_may_be_old(attempt, failed)))
    outputs = _outputs(file)
    said = outputs["summary"] if isinstance(outputs.get("summary"), str) else None
    passed = Outcome(clauses(said, borrowed, leaks.note), outputs, warning=clauses(lfs, leaks.warning) or None)
    return with_findings(attempt, copy, passed, outputs)


def _as_written(attempt: Attempt, script: str) -> str:
    """Return a package's command as the settings have it, without what prepares for it. Any other is as it runs."""
    if not attempt.package:
        return script
    return str(getattr(attempt.package.commands, attempt.stage.check or ""))


def _why_lint_may_be_old(attempt: Attempt, failed: Outcome) -> str | None:
    """Hint that the base may fail as well. The stage still fails: a lint that stops early has not seen the change."""
    files = {finding.file for finding in failed.findings}
    if attempt.stage.check == "lint" and files and files.isdisjoint([None, *attempt.change.paths]):
        return "its findings are all in files that the change leaves alone, so the base may fail too"
    return None


def _what_it_lacked(attempt: Attempt, copy: PrivateCopy) -> str | None:
    """Name the earlier stages whose files were built on another machine, for another commit, or in an ended run."""
    earlier, runs = attempt.graph.pipeline.ancestors[attempt.stage.id], attempt.task.stages
    gone = [
        name for name, run in runs.items() if name in earlier and run.last and run.last.built and name not in copy.built
    ]
    return f"it ran without the files that {series(gone, most=3)} made in another copy" if gone else None


def _outputs(file: Path) -> dict[str, Any]:
    if not file.is_file() or file.is_symlink():  # A link could lead to what the command may not read.
        return {}
    if file.stat().st_size > _MOST_OUTPUT_BYTES:
        raise StageError("partial_failure", "ORCH_OUTPUT is over 1 MiB; give a file's path in place of its content")
    try:
        return msgspec.json.decode(file.read_text("utf-8-sig", "replace").strip() or "{}", type=dict[str, Any])
    except (msgspec.DecodeError, RecursionError) as error:
        raise StageError("partial_failure", f"ORCH_OUTPUT is not a JSON object: {error}") from None

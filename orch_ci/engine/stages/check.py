"""A stage that runs a built-in check, at the level that the settings give it."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from orch_ci.engine.checks.configuration import find_bad_configuration
from orch_ci.engine.checks.conflict_markers import find_conflict_markers
from orch_ci.engine.checks.declared_type import find_contradicted_labels
from orch_ci.engine.checks.inspection import Inspection
from orch_ci.engine.checks.protected_paths import find_protected_paths
from orch_ci.engine.checks.regression_test import prove_fix
from orch_ci.engine.checks.secrets import find_secrets
from orch_ci.engine.stages.attempt import Attempt, Outcome
from orch_ci.outcomes import Finding
from orch_ci.wording import count

# These only read the change. They run none of the project's code.
READING_CHECKS: dict[str, Callable[[Inspection], Iterable[Finding]]] = {
    "secrets": find_secrets,
    "conflict-markers": find_conflict_markers,
    "configuration": find_bad_configuration,
    "protected-paths": find_protected_paths,
    "declared-type": find_contradicted_labels,
}


def run_check(attempt: Attempt) -> Outcome:
    name = attempt.stage.check or ""
    inspection = Inspection(attempt.project, attempt.change, attempt.task.tip, name, attempt.deadline)
    if name in READING_CHECKS:
        outcome = Outcome(findings=tuple(READING_CHECKS[name](inspection)))
    else:
        outcome = prove_fix(attempt, inspection)
    if not outcome.findings:
        return outcome
    summary = outcome.summary or count(len(outcome.findings), "finding")
    # A low finding is one that the check itself doubts, and never fails a run.
    if attempt.project.settings.checks[name].level == "fail" and any(
        each.severity != "low" for each in outcome.findings
    ):
        return replace(
            outcome,
            summary=summary,
            error_kind="security_violation" if name == "secrets" else "validation_error",
        )
    return replace(outcome, summary=summary, warning=summary)

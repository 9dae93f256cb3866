"""Run a stage of any kind, and hold it to what holds for all of them."""

from dataclasses import replace

from orch_ci.config.expressions import ExpressionError
from orch_ci.config.pipeline import CODE_CHANGES
from orch_ci.engine.stages.agent import ask_agent
from orch_ci.engine.stages.attempt import Attempt, Outcome
from orch_ci.engine.stages.check import run_check
from orch_ci.engine.stages.command import command_of, run_command
from orch_ci.engine.stages.join import join_instances
from orch_ci.outcomes import StageError
from orch_ci.wording import series


def perform(attempt: Attempt) -> Outcome:
    stage = attempt.stage
    try:
        if stage.agent:
            outcome = ask_agent(attempt)
        elif stage.builtin:
            outcome = join_instances(attempt)
        elif command := command_of(stage, attempt.project.settings):
            outcome = run_command(attempt, command)
        else:
            outcome = run_check(attempt)
    except StageError as error:
        return Outcome(str(error), error_kind=error.kind)
    outcome = replace(outcome, findings=tuple(replace(finding, stage=stage.id) for finding in outcome.findings))
    if outcome.error_kind or outcome.skipped:
        return outcome
    try:
        _hold_to_its_word(attempt, outcome)
    except StageError as error:
        return replace(outcome, summary=str(error), error_kind=error.kind, edit=None)
    return outcome


def _hold_to_its_word(attempt: Attempt, outcome: Outcome) -> None:
    stage = attempt.stage
    if missing := [name for name in stage.outputs if name != CODE_CHANGES and name not in outcome.outputs]:
        raise StageError("partial_failure", f"did not give its declared output {series(missing)}")
    facts = replace(attempt.facts, outputs={**attempt.facts.outputs, stage.id: outcome.outputs})
    for criterion in stage.success_criteria:
        try:
            if not facts.holds(criterion):
                raise StageError("validation_error", f"success_criteria is false: {criterion}")
        except ExpressionError as error:
            raise StageError("validation_error", f"success_criteria cannot be decided: {error}") from None

"""Run a stage of any kind, and hold it to what holds for all of them."""

from dataclasses import replace

from orch_ci.agents.backend import UnfitError
from orch_ci.config.expressions import ExpressionError
from orch_ci.config.models.pipeline import CODE_CHANGES
from orch_ci.engine.stages.agent import ask_agent
from orch_ci.engine.stages.attempt import Attempt, Outcome
from orch_ci.engine.stages.check import run_check
from orch_ci.engine.stages.command import command_of, run_command
from orch_ci.engine.stages.completion import complete
from orch_ci.engine.stages.discovery import discover
from orch_ci.engine.stages.discussion import write_context
from orch_ci.engine.stages.gate import weigh_reviews
from orch_ci.engine.stages.join import join_units
from orch_ci.engine.stages.plans import with_checked_plan
from orch_ci.engine.stages.trial import try_draft
from orch_ci.outcomes import StageError
from orch_ci.planning.plan import PLAN
from orch_ci.wording import series

_BUILT_IN = {
    "discovery": discover,
    "discussion": write_context,
    "completion": complete,
    "join": join_units,
    "trial": try_draft,
}


def perform(attempt: Attempt) -> Outcome:
    stage = attempt.stage
    try:
        outcome = _by_kind(attempt)
    except StageError as error:
        attempt.usage += error.usage
        unfit = isinstance(error, UnfitError)
        outcome = Outcome(str(error), error_kind=error.kind, retry_after=error.retry_after, unfit=unfit)
    if attempt.course.gives_the_plan(stage) and PLAN in outcome.outputs and not outcome.error_kind:
        outcome = with_checked_plan(attempt, outcome)
    if outcome.error_kind and attempt.job == "onboarding":
        outcome = replace(outcome, summary=f"{outcome.summary}. To write a team by hand, run orch-ci init --team")
    outcome = replace(outcome, findings=tuple(replace(finding, stage=stage.id) for finding in outcome.findings))
    if outcome.error_kind or outcome.skipped:
        return outcome
    try:
        _hold_to_its_word(attempt, outcome)
    except StageError as error:
        return replace(outcome, summary=str(error), error_kind=error.kind, edit=None)
    return outcome


def _by_kind(attempt: Attempt) -> Outcome:
    stage = attempt.stage
    if stage.agent:
        return ask_agent(attempt)
    if stage.review:
        return weigh_reviews(attempt, stage.review)
    if stage.builtin:
        return _BUILT_IN[stage.builtin](attempt)
    command = command_of(stage, attempt.project.settings)
    return run_command(attempt, command) if command else run_check(attempt)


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

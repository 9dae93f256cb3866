"""Run one attempt at a stage of any kind, and hold its result to the rules that every stage must keep."""

import json

from orch_ci.agents.backend import UnfitError
from orch_ci.config.criteria import as_expression, named_values
from orch_ci.config.expressions import ExpressionError
from orch_ci.config.models.pipeline import CODE_CHANGES
from orch_ci.engine.stages.attempt import Attempt, Outcome, as_output
from orch_ci.engine.stages.registry import kind_of
from orch_ci.engine.stages.review_memory import repeated_pass, with_earlier_findings
from orch_ci.outcomes import Finding, StageError
from orch_ci.planning.plan import PLAN
from orch_ci.values import replace
from orch_ci.wording import clauses, count, series


def run_attempt(attempt: Attempt) -> Outcome:
    stage = attempt.stage
    if stage.run or stage.is_lint_or_test:
        attempt.start_launcher()
    try:
        if attempt.memory and attempt.memory.standing_pass:
            outcome = repeated_pass(attempt, attempt.memory, attempt.memory.standing_pass)
        else:
            outcome = with_earlier_findings(attempt, kind_of(stage).run(attempt))
    except StageError as error:
        attempt.usage += error.usage
        unfit = isinstance(error, UnfitError)
        outcome = Outcome(
            str(error), {}, error.findings, error_kind=error.kind, retry_after=error.retry_after, unfit=unfit
        )
    if outcome.error_kind and attempt.last_sandbox and (denial := attempt.last_sandbox.explain(attempt.log.text())):
        outcome = replace(outcome, summary=f"{outcome.summary}; {denial}")
    if attempt.graph.writes_plan(stage) and PLAN in outcome.outputs and not outcome.error_kind:
        outcome = _with_checked_plan(attempt, outcome)
    if outcome.error_kind and attempt.unit_kind == "onboarding":
        outcome = replace(outcome, summary=f"{outcome.summary}. To write a team by hand, run orch-ci init --team")
    outcome = replace(outcome, findings=tuple(replace(finding, stage=stage.id) for finding in outcome.findings))
    if outcome.state != "success":
        return outcome
    try:
        _require_outputs_and_criteria(attempt, outcome)
    except StageError as error:
        return replace(outcome, summary=str(error), error_kind=error.kind, edit=None)
    return outcome


def _require_outputs_and_criteria(attempt: Attempt, outcome: Outcome) -> None:
    stage = attempt.stage
    if missing := [name for name in stage.outputs if name != CODE_CHANGES and name not in outcome.outputs]:
        raise StageError("partial_failure", f"did not give its declared output {series(missing)}")
    context = replace(attempt.context, outputs={**attempt.context.outputs, stage.id: outcome.outputs})
    for criterion in stage.success_criteria:
        # The stage that joins a stage's units has neither its inputs nor its agent.
        written = attempt.graph.templates.get(stage.id, stage)
        given = {**attempt.context.inputs(written), **outcome.outputs}
        values = named_values(criterion, {name: given.get(name) for name in written.criteria_names})
        try:
            if not context.holds(as_expression(criterion), values):
                raise StageError("validation_error", f"success_criteria is false: {criterion}")
        except ExpressionError as error:
            raise StageError("validation_error", f"success_criteria cannot be decided: {error}") from None


def _with_checked_plan(attempt: Attempt, outcome: Outcome) -> Outcome:
    """Run ``plan check`` on the stage's plan. A faulty plan is asked for again, like any unusable reply."""
    from orch_ci.planning.checking import check_plan

    plan = outcome.outputs[PLAN]
    is_json = isinstance(plan, str) and plan.lstrip().startswith(("{", "["))  # Models escape an object into a string.
    written = (plan if is_json else json.dumps(plan, ensure_ascii=False)).encode()
    protected, project = attempt.project.settings.protected_paths, attempt.task.definition.options.folder
    checked = check_plan("plan.json", written, protected, project)
    if checked.plan:
        summary = clauses(count(len(checked.plan.tasks), "task"), outcome.summary)
        return replace(outcome, summary=summary, outputs={**outcome.outputs, PLAN: as_output(checked.plan)})
    faults = tuple(Finding(each.rule, "high", each.message.replace("\n", ". ")) for each in checked.validation.errors)
    summary = f"the plan has {count(len(faults), 'fault')}: {faults[0].message}"
    return replace(outcome, summary=summary, findings=faults, error_kind="partial_failure", edit=None)

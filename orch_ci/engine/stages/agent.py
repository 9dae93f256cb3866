"""A stage in which an agent plans, edits or reviews."""

from msgspec.structs import asdict

from orch_ci.agents.backend import Backend, Call, UnfitError
from orch_ci.agents.issue_places import with_checked_place
from orch_ci.agents.panel import assign_backends
from orch_ci.agents.prompts import Brief, reply_schema, write_prompt
from orch_ci.agents.refutation import brief_to_refute, with_refutations
from orch_ci.agents.replies import Reply, read_reply, says_complete
from orch_ci.engine.budget import CALLS, DOLLARS, TOKENS
from orch_ci.engine.stages.attempt import Attempt, Outcome
from orch_ci.engine.stages.edits import with_edit
from orch_ci.engine.stages.minor_findings import with_folds
from orch_ci.engine.stages.private_copy import PrivateCopy
from orch_ci.engine.stages.prompt_context import brief_for, skill_name
from orch_ci.engine.stages.review_parts import briefs_for_parts, join_replies
from orch_ci.engine.stages.unshown_files import unshown_note, with_unshown
from orch_ci.engine.tasks.running_usage import save_usage
from orch_ci.outcomes import Share, StageError, Usage
from orch_ci.values import replace
from orch_ci.wording import clauses, series


def ask_agent(attempt: Attempt) -> Outcome:
    """Try the role's back ends in turn. One that is unfit gives way to the next, which starts from a clean tree."""
    *preferred, last = _backends(attempt)
    backend_errors: list[str] = []
    for backend in preferred:
        try:
            return _run_with(backend, attempt, backend_errors)
        except UnfitError as error:
            attempt.usage += error.usage
            backend_errors.append(str(error))
            attempt.log.write(f"{error}\n".encode())
    return _run_with(last, attempt, backend_errors)


def _run_with(backend: Backend, attempt: Attempt, backend_errors: list[str]) -> Outcome:
    edits = attempt.graph.edits(attempt.stage)
    _share_left(attempt)
    _save_usage(attempt, attempt.usage)
    with attempt.worktrees.private(attempt.start, attempt.set_up if edits else None, for_agent=True) as copy:
        brief = brief_for(attempt, copy.directory)
        warnings = list(backend_errors)
        parts = briefs_for_parts(attempt, brief, backend.name, _share_left(attempt).calls)
        reply = join_replies([_reply_to(part, backend, attempt, copy) for part in parts])
        if brief.diff and attempt.graph.judges(attempt.stage):
            reply = with_folds(reply, attempt.diff)
        if not brief.skill:
            warnings.append(f"the skill {skill_name(attempt)} was not found")
        if not edits and (dropped := copy.worktree.changes()):
            paths = series((file.path for file in dropped), most=3)
            warnings.append(f"it may only read; its edits to {paths} were dropped")
        outcome = replace(_outcome(reply, attempt, brief), warning="; ".join(warnings) or None)
        if brief.reviews:
            outcome = with_unshown(attempt, outcome)
        return with_edit(attempt, copy, outcome, reply.unchanged) if edits else outcome


def _reply_to(brief: Brief, backend: Backend, attempt: Attempt, copy: PrivateCopy) -> Reply:
    reply = _parse_reply(_ask(backend, attempt, brief, copy), attempt, brief)
    reply = replace(reply, issues=tuple(with_checked_place(issue, brief.workspace) for issue in reply.issues))
    if not (_verifies(attempt) and any(issue.blocking for issue in reply.issues)):
        return reply
    try:
        return with_refutations(reply, _ask(backend, attempt, brief_to_refute(brief, reply), copy))
    except StageError as error:  # An error refutes nothing.
        attempt.usage += error.usage
        return replace(reply, summary=clauses(f"not verified: {error}", reply.summary))


def _verifies(attempt: Attempt) -> bool:
    if not attempt.graph.judges(attempt.stage):
        return False
    panel = attempt.graph.templates[attempt.unit.stage].review if attempt.unit else None
    if panel and panel.verify is not None:
        return panel.verify
    return attempt.project.settings.review.verify


def _ask(backend: Backend, attempt: Attempt, brief: Brief, copy: PrivateCopy) -> str:
    settings, share = attempt.project.settings, _share_left(attempt)
    prompt, references = write_prompt(brief, attempt.project.instructions, settings.payload_budget, attempt.folder)
    sandbox = attempt.sandbox(copy, for_agent=True)
    variables = {**copy.variables, **attempt.variables}
    call = Call(
        agent=brief.agent,
        unit=brief.unit,
        mode="agent" if brief.edits else "plan",
        prompt=prompt,
        directory=brief.workspace,
        variables=attempt.project.confinement.environment_for(variables, sandbox, attempt.writable_folder),
        deadline=attempt.deadline,
        log=attempt.log,
        scratch=attempt.worktrees.folder(),
        references=references,
        schema=reply_schema(brief),
        dollars_left=share.usd,
        tokens_left=share.tokens,
        report_usage=lambda so_far: _save_usage(attempt, attempt.usage + so_far),
        sandbox=sandbox,
    )
    attempt.backend = backend.name
    attempt.usage += Usage(agent_calls=1)
    _save_usage(attempt, None)
    try:
        answer = backend.ask(call)
    except StageError as error:
        said = error.usage.known_usd or error.usage.input_tokens
        if error.kind == "timeout" and error.usage.unpriced_calls and not said:
            error.usage = replace(share.interrupted(), agent_calls=0)
        raise
    attempt.usage += answer.usage
    _save_usage(attempt, attempt.usage)
    return answer.text


def _save_usage(attempt: Attempt, usage: Usage | None) -> None:
    save_usage(attempt.project.local, attempt.task, attempt.stage.id, usage)


def _share_left(attempt: Attempt) -> Share:
    """Return what the attempt may still spend. Raise if back ends that failed have used it up."""
    left = attempt.share.after(attempt.usage) if attempt.share else Share(0, 0, 0)
    for setting, amount in {CALLS: left.calls, DOLLARS: left.usd, TOKENS: left.tokens}.items():
        if amount <= 0:
            raise StageError(
                "budget_exceeded", f"its share of the budget is used up. Raise budget.{setting}, then retry"
            )
    return left


def _backends(attempt: Attempt) -> list[Backend]:
    """Order the role's back ends. Each retry starts one further on, and a panel's reviewers on different ones."""
    graph, stage = attempt.graph, attempt.stage
    role = graph.role_for(stage, attempt.project.settings)
    backends = attempt.role_backends.available(role, edits=graph.edits(stage))
    names, first = [backend.name for backend in backends], 0
    if attempt.unit and attempt.unit_kind == "review":
        panel = graph.panel(attempt.unit.stage)
        choices = {each.agent: attempt.role_backends.names(each.agent) for each in panel.values()}
        assigned = assign_backends(list(panel.values()), {**choices, stage.agent or "": names})
        first = names.index(assigned[list(panel).index(stage.id)] or names[0])
    first = (first + attempt.task.stages[attempt.stage.id].retries) % len(backends)
    return backends[first:] + backends[:first]


def _parse_reply(text: str, attempt: Attempt, brief: Brief) -> Reply:
    reply = read_reply(text, brief.outputs, reviews=brief.reviews)
    if attempt.unit_kind == "task" and brief.edits and not says_complete(text):
        raise StageError("partial_failure", "the reply does not end with TASK_COMPLETE, so the task is unfinished")
    if brief.needs_score and reply.verdict and reply.verdict.score is None:
        raise StageError("partial_failure", 'the reply has no "score"')
    return replace(reply, summary=reply.summary.replace("TASK_COMPLETE", "").strip())


def _outcome(reply: Reply, attempt: Attempt, brief: Brief) -> Outcome:
    verdict = reply.verdict
    if brief.reviews:  # The remarks come last, since a long summary is cut.
        summary = clauses(str(verdict or "no verdict"), unshown_note(attempt), reply.summary)
    else:
        summary = clauses(str(verdict or ""), reply.summary)
    findings = tuple(issue.as_finding() for issue in reply.issues)
    outcome = Outcome(summary, reply.outputs, findings, pipeline_choice=reply.pipeline_choice)
    if attempt.is_on_panel:  # The panel's own stage decides whether the work passes.
        review = {"assessment": reply.summary, "issues": list(map(asdict, reply.issues))}
        return replace(outcome, outputs={**reply.outputs, **review}, blocking=bool(verdict and verdict.blocking))
    if verdict and not verdict.passes:
        return replace(outcome, error_kind="validation_error", blocking=bool(verdict.blocking))
    return outcome

"""A stage in which an agent plans, edits or reviews."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from orch_ci.agents.backend import Call
from orch_ci.agents.prompts import Brief, write_prompt
from orch_ci.agents.replies import Reply, read_reply
from orch_ci.config.pipeline import CODE_CHANGES
from orch_ci.engine.stages.attempt import Attempt, Outcome
from orch_ci.engine.stages.edits import with_edit
from orch_ci.git.worktree import INPUTS
from orch_ci.outcomes import Finding, Usage
from orch_ci.wording import series


def ask_agent(attempt: Attempt) -> Outcome:
    edits = attempt.course.edits(attempt.stage)
    with attempt.worksite.private(attempt.task.tip, attempt.set_up if edits else None) as place:
        brief = _brief(attempt, place.directory)
        reply = _ask(attempt, brief, place.variables)
        warnings = [] if brief.skill else [f"the skill {_skill_name(attempt)} was not found"]
        if not edits and (dropped := place.changes()):
            warnings.append(
                f"it may only read; its edits to {series((file.path for file in dropped), most=3)} were dropped"
            )
        if brief.reviews and not reply.verdict:
            summary = f"no verdict; {reply.summary}".removesuffix("; ")
        else:
            summary = "; ".join(filter(None, [str(reply.verdict or ""), reply.summary]))
        outcome = Outcome(
            summary,
            reply.outputs,
            tuple(_placed(reply.findings, place.directory)),
            "; ".join(warnings) or None,
            error_kind="validation_error" if reply.verdict and not reply.verdict.passes else None,
            blocking=bool(reply.verdict and reply.verdict.blocking),
        )
        return with_edit(attempt, place, outcome, reply.unchanged) if edits else outcome


def _ask(attempt: Attempt, brief: Brief, variables: dict[str, str]) -> Reply:
    backends = attempt.casting.available(brief.agent)
    backend = backends[attempt.task.stages[attempt.stage.id].retries % len(backends)]
    call = Call(
        agent=brief.agent,
        unit=brief.unit,
        mode="agent" if brief.edits else "plan",
        prompt=write_prompt(brief, attempt.folder),
        directory=brief.workspace,
        variables={**variables, **attempt.variables},
        deadline=attempt.deadline,
        log=attempt.log,
        scratch=attempt.worksite.folder(),
        references=tuple(sorted((brief.workspace / INPUTS).iterdir())),
        schema={"type": "object", "required": list(brief.outputs)},
        dollars_left=attempt.project.settings.budget.max_cost_usd - attempt.task.usage.cost_usd,
    )
    attempt.backend = backend.name
    attempt.usage += Usage(agent_calls=1)
    answer = backend.ask(call)
    attempt.usage += answer.usage
    return read_reply(answer.text, brief.outputs, reviews=brief.reviews)


def _skill_name(attempt: Attempt) -> str:
    definition = attempt.task.definition
    return definition.overrides.skill or attempt.stage.skill or definition.route.skill


def _brief(attempt: Attempt, workspace: Path) -> Brief:
    stage, task, project = attempt.stage, attempt.task, attempt.project
    agent, request = stage.agent or "", task.definition.request
    (workspace / INPUTS).mkdir()
    data = {
        "task_description": task.definition.description,
        "constraints": "\n".join(request.constraints) if request else "",
        "files": "\n".join(attempt.unit.paths if attempt.unit else request.files if request else ()),
        "error_context": attempt.facts.error_context,
        **attempt.facts.inputs(stage),
    }
    return Brief(
        agent=agent,
        unit=attempt.unit.name if attempt.unit else agent,
        role=project.instructions.role(agent),
        skill=project.instructions.skill(_skill_name(attempt)),
        goal=stage.description or f"Do the {stage.id} stage of the task below.",
        edits=attempt.course.edits(stage),
        reviews=attempt.course.reviews(stage),
        outputs=tuple(name for name in stage.outputs if name != CODE_CHANGES),
        touches=stage.touches,
        protected_paths=project.settings.protected_paths,
        test_command=project.settings.commands.test,
        data=data,
        diff=Path(shutil.copy(attempt.diff, workspace / INPUTS)) if attempt.change.files else None,
        workspace=workspace,
        task_id=task.id,
        dispatch_id=f"{stage.id}.{task.stages[stage.id].attempts}",
    )


def _placed(findings: Iterable[Finding], workspace: Path) -> Iterable[Finding]:
    """A finding is pinned only to a file and a line that exist."""
    for finding in findings:
        path = Path(os.path.realpath(workspace / (finding.file or "").replace("\0", "")))
        if not (os.path.isfile(path) and path.is_relative_to(workspace)):
            where = f"{finding.place}: " if finding.file else ""
            yield replace(finding, file=None, line=None, message=where + finding.message)
            continue
        with path.open("rb") as file:
            lines = sum(1 for _ in file)
        line = finding.line if finding.line and finding.line <= lines else None
        yield replace(finding, file=path.relative_to(workspace).as_posix(), line=line)

"""The ``Brief`` from which an agent's prompt is written."""

import shutil
from pathlib import Path
from posixpath import join
from typing import Any

import msgspec
from msgspec.structs import asdict

from orch_ci.agents.instructions import first_body
from orch_ci.agents.prompts import Brief
from orch_ci.config.models.pipeline import CODE_CHANGES
from orch_ci.engine.graph.stage_graph import is_about_the_plan
from orch_ci.engine.reviews.diff_summary import sum_up
from orch_ci.engine.stages.attempt import Attempt
from orch_ci.engine.stages.review_memory import earlier_findings, write_new_changes
from orch_ci.git.worktree import INPUTS
from orch_ci.outcomes import StageError
from orch_ci.planning.documents import CONTEXT, DOCS_INDEX, DocsIndex
from orch_ci.planning.overview import skill_for
from orch_ci.routing.inert.files import INERT
from orch_ci.system.proposal import Proposal


def brief_for(attempt: Attempt, workspace: Path) -> Brief:
    stage, task, graph, settings = attempt.stage, attempt.task, attempt.graph, attempt.project.settings
    agent, unit, instructions = stage.agent or "", attempt.unit, attempt.project.instructions
    panel = graph.templates[unit.stage].review if unit and unit.job == "review" else None
    reviews_plan = graph.reviews(stage) and is_about_the_plan(stage)
    try:
        (workspace / INPUTS).mkdir()
    except FileExistsError:
        raise StageError("validation_error", f"{INPUTS} is orch-ci's own; take it out of the repository") from None
    diff = None
    if attempt.change.files and not reviews_plan:
        diff = Path(shutil.copy(attempt.diff, workspace / INPUTS))
        attempt.summed_up = sum_up(diff, attempt.machine_made, task.definition.route.reasons)
    new_changes = write_new_changes(attempt, diff) if diff else None
    stage_name, unit_name = (unit.stage, unit.name) if unit else (stage.id, agent)
    focus = graph.panel(stage_name)[stage.id].focus if panel else ""
    return Brief(
        agent=agent,
        unit=unit_name,
        job=attempt.unit_kind,
        role=first_body([attempt.context.new_roles.get(agent, "")]) or instructions.role(agent),
        skill=instructions.skill(skill_name(attempt)),
        standards=instructions.standards(task.definition.options.folder),
        goal=stage.description or f"Do the {stage_name} stage of the task below.",
        aims=stage.aims,
        focus=focus,
        edits=graph.edits(stage),
        reviews=graph.reviews(stage),
        reviews_plan=reviews_plan,
        needs_score=bool(panel and panel.needs_scores),
        writes_plan=graph.writes_plan(stage),
        outputs=tuple(name for name in stage.outputs if name != CODE_CHANGES),
        detours=tuple(attempt.other_pipelines),
        touches=stage.touches,
        protected_paths=() if attempt.unit_kind == "onboarding" else settings.protected_paths,
        project=task.definition.options.folder,
        test_command=settings.commands.test,
        package_tests={each.path: each.commands.test for each in settings.packages.values() if each.commands.test},
        data=_prompt_data(attempt),
        diff=new_changes or diff,
        whole_diff=diff if new_changes else None,
        documents=_documents(attempt, workspace),
        workspace=workspace,
        task_id=task.id,
        dispatch_id=f"{stage.id}.{task.stages[stage.id].attempts}",
    )


def skill_name(attempt: Attempt) -> str:
    definition, planned = attempt.task.definition, attempt.plan_task
    usual = skill_for(planned, attempt.project.configuration.skills) if planned else definition.route.skill
    return definition.overrides.skill or attempt.stage.skill or usual


def _prompt_data(attempt: Attempt) -> dict[str, Any]:
    """Return the prompt's data, the most important first: what does not fit is passed in files."""
    definition, context, unit = attempt.task.definition, attempt.context, attempt.unit
    request, planned = definition.request, attempt.plan_task
    constraints = request.constraints if request else ()
    paths = request.files if request else ()
    if unit and unit.job in ("part", "task"):
        paths = unit.paths
    answered = [name for name in attempt.stage.outputs if name in context.last_answer and name != CODE_CHANGES]
    reasons = definition.route.reasons if attempt.graph.reviews(attempt.stage) else ()
    return {
        "task_description": definition.description,
        "constraints": "\n".join(constraints),
        "requested_changes": "\n".join(attempt.task.remarks),
        "your_task": {key: value for key, value in asdict(planned).items() if value} if planned else "",
        "files": "\n".join(paths),
        "error_context": context.error_context,
        "look_closely_at": "\n".join(str(each) for each in reasons if each.rule not in INERT),
        **earlier_findings(attempt.memory),
        **context.inputs(attempt.stage),
        **_background_for_review(attempt),
        "your_last_answer": {name: context.last_answer[name] for name in answered},
    }


def _background_for_review(attempt: Attempt) -> dict[str, str]:
    if not attempt.graph.judges(attempt.stage):
        return {}
    definition, ci_event = attempt.task.definition, attempt.project.ci_policy.ci_event
    proposal = ci_event.proposal if ci_event and ci_event.head == definition.head else Proposal()
    instructions = attempt.project.instructions.folder_standards(attempt.change.paths, definition.options.folder)
    return {
        "pull_request": f"{proposal.title}\n\n{proposal.body}".strip(),
        "checks": attempt.context.check_results,
        "folder_instructions": "\n\n".join(f"From {path}:\n\n{text}" for path, text in instructions.items()),
    }


def _documents(attempt: Attempt, workspace: Path) -> tuple[Path, ...]:
    """Return the indexed documents that are in the worktree. The record is not trusted to name other files."""
    if DOCS_INDEX not in attempt.stage.inputs:
        return ()
    try:
        indexed = [file.path for file in msgspec.convert(attempt.context.earlier_output(DOCS_INDEX), DocsIndex).files]
    except msgspec.ValidationError:
        indexed = []
    paths = ((workspace / path).resolve() for path in [join(attempt.task.definition.options.folder, CONTEXT), *indexed])
    return tuple(dict.fromkeys(path for path in paths if path.is_relative_to(workspace) and path.is_file()))

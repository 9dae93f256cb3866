"""Parent tasks: work that spans repositories, with one stage for each repository's subtask.

A parent runs nothing itself. Each subtask has its own configuration, agents and record, and the parent follows them.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import PurePosixPath

from orch_ci.agents.replies import REMARKS
from orch_ci.config.models.pipeline import CODE_CHANGES, Pipeline, Stage
from orch_ci.engine.budget import subtask_limit
from orch_ci.engine.graph.build import free_name
from orch_ci.engine.project import Project
from orch_ci.engine.scheduler import failure_policy
from orch_ci.engine.scheduler.listeners import ProgressListener
from orch_ci.engine.scheduler.runner import Runner
from orch_ci.engine.scheduler.transitions import Transitions
from orch_ci.engine.tasks.definition import Definition, Mode, StageOutline, Subtask
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.listing import tasks_after
from orch_ci.engine.tasks.record import read_task
from orch_ci.engine.tasks.results import StageOutput, TaskResult
from orch_ci.engine.tasks.task import Event, Task, now
from orch_ci.engine.workspace import Workspace
from orch_ci.errors import UnavailableError
from orch_ci.git.submodules import is_checkout
from orch_ci.model_words import as_list
from orch_ci.outcomes import Usage
from orch_ci.routing.route import Requirements, parent_fingerprint, parent_route
from orch_ci.store.protocol import OvertakenError
from orch_ci.values import replace
from orch_ci.wording import series


def define_parent(workspace: Workspace, host: Project, parts: Mapping[str, tuple[Project, Definition]]) -> Definition:
    """Define the parent of ``parts``, which are keyed by repository name. ``host``'s record will hold it."""
    definitions = [definition for _, definition in parts.values()]
    route = parent_route(workspace.home or workspace.directory, {name: each.route for name, (_, each) in parts.items()})
    subtasks: list[Subtask] = []
    for name, (project, each) in parts.items():
        stage = free_name(re.sub(r"[^\w-]+", "-", name).strip("-") or each.id, [taken.stage for taken in subtasks])
        subtasks.append(Subtask(stage, each.id, os.path.relpath(project.repository.root, host.repository.root)))
    own = next((each for project, each in parts.values() if project.repository.root == host.repository.root), None)
    if own and own.head:
        base, start = own.base, own.head
    else:
        base = start = host.repository.head_or_empty_tree()
    return replace(
        definitions[0],
        fingerprint=parent_fingerprint(route.subtasks),
        started_at=now(),
        description="\n".join(dict.fromkeys(each.description for each in definitions)),
        base=base,
        head=start,
        start=start,
        commits=sum(each.commits for each in definitions),
        route=replace(route, subtasks=()),
        demands=Requirements(),
        stages=tuple(StageOutline(each.stage, "subtask", None, ()) for each in subtasks),
        max_retries=0,
        warnings=(),
        subtasks=tuple(subtasks),
        parent_path=None,
        original_task_id=None,
        error_context="",
    )


def as_subtask(definition: Definition, project: Project, host: Project) -> Definition:
    return replace(definition, parent_path=os.path.relpath(host.repository.root, project.repository.root))


def runner_under_parent(workspace: Workspace, project: Project, task: Task, runner: Runner) -> Runner:
    """Return the runner for a task that is named by its own id. If it is a subtask, its parent's budget holds too."""
    if task.definition.parent_path is None or task.has_ended:
        return runner
    root = (project.repository.root / task.definition.parent_path).resolve()
    if is_checkout(root):
        host = workspace.project(root)
        for parent in tasks_after(host.store, task):
            for subtask in parent.definition.subtasks:
                if subtask.task_id == task.id:
                    return subtask_runner(runner, host, find_subtasks(workspace, host, parent), subtask.stage)
    runner.listener.note(f"Its parent task is not in {task.definition.parent_path}, so only its own budget holds.")
    return runner


def find_subtasks(workspace: Workspace, host: Project, parent: Task) -> dict[str, tuple[Project, str]]:
    """Return each subtask's project and id, keyed by its stage in the parent."""
    found = {}
    for subtask in parent.definition.subtasks:
        root = (host.repository.root / subtask.path).resolve()
        project = workspace.project(root) if is_checkout(root) else None
        if not project or not project.store.ids(subtask.task_id):
            raise UnavailableError(
                f"{parent.id} has the subtask {subtask.task_id}, which is not in {subtask.path}. "
                "Check that repository out there, and run orch-ci state pull in it."
            )
        found[subtask.stage] = project, subtask.task_id
    return found


def run_subtasks(workspace: Workspace, host: Project, task_id: str, runner: Runner, mode: Mode | None) -> None:
    with runner.lock(host, task_id), suppress(OvertakenError):  # It was cancelled, or another runner has it.
        journal = Journal.open(host, task_id)
        if journal.task.has_ended:
            return
        subtasks, transitions = find_subtasks(workspace, host, journal.task), Transitions(journal, ProgressListener())
        if journal.task.state == "waiting":
            journal.add(Event(state="running", cause="its subtasks are looked at again"))
        for name in journal.task.stages_in("waiting"):
            transitions.move(Event(stage=name, state="pending", cause="its subtask is looked at again"))
        transitions.reopen(Pipeline(tuple(map(Stage, subtasks))), subtasks)
        for name in journal.task.stages_in("pending"):
            project, subtask = subtasks[name]
            transitions.move(Event(stage=name, state="running", cause=subtask))
            journal.save()
            subtask_runner(runner, host, subtasks, name).run(project, subtask, mode)
            for event in _mirror_events(name, read_task(project.store, subtask)):
                transitions.move(event)
        if waiting := journal.task.stages_in("waiting"):
            journal.add(Event(state="waiting", cause=f"approval in {series(waiting)}"))
        else:
            _add_subtask_outputs(journal, subtasks)
            transitions.finish_task()
        journal.save()


def subtask_runner(
    runner: Runner, host: Project, subtasks: Mapping[str, tuple[Project, str]], name: str, *, as_job: bool = False
) -> Runner:
    """Return a runner that keeps this subtask within the parent's budget. A job leaves the other jobs their parts."""
    tasks = {each: read_task(project.store, task_id) for each, (project, task_id) in subtasks.items()}
    rivals = [each for each, task in tasks.items() if as_job and not task.has_ended_or_failed]
    return replace(runner, parent_limit=subtask_limit(host, tasks, name, rivals))


def _mirror_events(name: str, subtask: Task) -> list[Event]:
    """Return the events that give the parent's stage the state of its subtask."""
    cause = f"{subtask.id}: {subtask.last.cause if subtask.last else subtask.state}"
    if subtask.state == "waiting":
        return [
            Event(stage=name, state="pending", cause=cause, reset="interrupted"),
            Event(stage=name, state="waiting", cause=cause),
        ]
    seconds = sum(run.seconds for run in subtask.stages.values())
    reusable = not failure_policy.unreusable_stages(subtask)
    event = Event(stage=name, state="success", cause=cause, seconds=seconds, reusable=reusable)
    if subtask.state == "success":
        return [event]
    if subtask.state == "cancelled":
        return [replace(event, state="failed", error_kind="user_abort")]
    kinds = (subtask.stages[stage].error_kind for stage in subtask.stages_in("failed"))
    faults = [kind for kind in kinds if kind not in failure_policy.VERDICT_ERRORS]
    return [replace(event, state="failed", error_kind=faults[0] if faults else "validation_error")]


def _add_subtask_outputs(journal: Journal, subtasks: Mapping[str, tuple[Project, str]]) -> None:
    """Copy the subtasks' outputs to the parent. Call it once all have ended, so that no report shows only a part."""
    paths = {each.stage: PurePosixPath(each.path) for each in journal.task.definition.subtasks}
    are_siblings = any(".." in path.parts for path in paths.values())
    for name, (project, task_id) in subtasks.items():
        folder = PurePosixPath(name) if are_siblings else paths[name]
        result = Journal.open(project, task_id).result()
        given = [stage.outputs for stage in result.stages if stage.kind != "builtin"]
        outputs: dict[str, object] = {
            kind: [item for each in given for item in as_list(each.get(kind))] for kind in REMARKS
        }
        outputs[CODE_CHANGES] = [str(folder / path) for path in result.merged.code_changes]
        findings = tuple(
            replace(each, file=each.file and str(folder / each.file), stage=f"{name}/{each.stage}")
            for each in result.findings
        )
        outputs = {key: value for key, value in {"branch": result.branch, **outputs}.items() if value}
        journal.add_output(name, StageOutput(outputs, findings), "", failed=False)


def with_subtasks(parent: TaskResult, parts: Mapping[str, TaskResult]) -> TaskResult:
    return replace(
        parent,
        subtasks=tuple(parts.values()),
        participants=tuple(dict.fromkeys(role for part in parts.values() for role in part.participants)),
        retry_count=sum(part.retry_count for part in parts.values()),
        warnings=tuple(f"{name}: {warning}" for name, part in parts.items() for warning in part.warnings),
        left_out=tuple(sorted({each for part in parts.values() for each in part.left_out})),
        usage=sum((part.usage for part in parts.values()), Usage()),
    )

"""The runner: it takes a task that no other process is running, and sets up the scheduler for it."""

import time
from contextlib import AbstractContextManager, suppress
from itertools import count
from pathlib import Path

from msgspec import Struct, field

from orch_ci.engine.budget import Limit, TaskBudget, job_limit, own_limit
from orch_ci.engine.graph.stage_graph import StageGraph
from orch_ci.engine.project import Project
from orch_ci.engine.scheduler.approvals import Approvals
from orch_ci.engine.scheduler.commit_edits import holds_agents_code
from orch_ci.engine.scheduler.context_builder import ContextBuilder
from orch_ci.engine.scheduler.listeners import Person, ProgressListener
from orch_ci.engine.scheduler.loop import Scheduler
from orch_ci.engine.scheduler.run_scope import ALL_STAGES, NO_STAGES, RunScope, agent_callers
from orch_ci.engine.scheduler.skipping import skip_rules_for
from orch_ci.engine.scheduler.transitions import Transitions
from orch_ci.engine.scheduler.worker_pool import WorkerPool
from orch_ci.engine.stages.artifacts import export_artifacts
from orch_ci.engine.stages.worktrees import Worktrees
from orch_ci.engine.sync.task_commits import require_commits, restore_branch, unpin_if_delivered, update_branch
from orch_ci.engine.tasks.definition import Mode
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.leases import is_claimed
from orch_ci.engine.tasks.task import Task, now
from orch_ci.errors import InvalidConfigurationError
from orch_ci.store.protocol import OvertakenError

# Stages mostly wait, for a model or for a child process, so this is not the number of processors.
DEFAULT_JOBS = 4
_POLL_SECONDS = 1.0


class Runner(Struct, frozen=True):
    jobs: int = DEFAULT_JOBS
    listener: ProgressListener = field(default_factory=ProgressListener)
    person: Person | None = None
    artifacts: Path | None = None  # The folder to put the kept files in.
    parent_limit: Limit | None = None  # For a subtask.

    def run(self, project: Project, task_id: str, mode: Mode | None = None, scope: RunScope = ALL_STAGES) -> Journal:
        """Run the task until it ends or must wait. If another process is running it, wait for that one first."""
        arrived = now()
        with self.lock(project, task_id, scope):
            journal = self._run_to_end(project, task_id, mode, scope, arrived)
        task = journal.task
        if self.artifacts:
            export_artifacts([project.local.artifacts_of(task_id, stage) for stage in task.stages], self.artifacts)
        if task.has_ended_or_failed:
            project.local.drop_scratch(task_id)
            unpin_if_delivered(project.repository, task)
        return journal

    def lock(self, project: Project, task_id: str, scope: RunScope = ALL_STAGES) -> AbstractContextManager[None]:
        return project.local.runner_lock(task_id, lambda: self._say_waiting(task_id), _lock_name(scope))

    def _run_to_end(self, project: Project, task_id: str, mode: Mode | None, scope: RunScope, arrived: str) -> Journal:
        lease_seconds = project.settings.state.lease_seconds
        while True:
            journal = self._open_when_unclaimed(project, task_id, scope)
            task = journal.task
            # A failure that came while we waited is this run's result too.
            if task.has_ended or (task.state == "failed" and (task.updated_at > arrived or scope == NO_STAGES)):
                restore_branch(project.repository, task)
                return journal
            if scope == NO_STAGES and is_claimed(task, task.stages, project.store, lease_seconds):
                return journal
            with suppress(OvertakenError):  # Then it was cancelled, or another runner was quicker.
                self._run_scheduler(project, journal, mode or task.definition.options.mode, scope)
                return journal

    def _open_when_unclaimed(self, project: Project, task_id: str, scope: RunScope) -> Journal:
        journal, lease_seconds = Journal.open(project, task_id), project.settings.state.lease_seconds
        for polls in count():
            if not is_claimed(journal.task, _stages_to_wait_for(journal.task, scope), project.store, lease_seconds):
                break
            if not polls:
                self._say_waiting(task_id)
            time.sleep(_POLL_SECONDS)
            project.store.refresh()
            journal = Journal.open(project, task_id)
        return journal

    def _say_waiting(self, task_id: str) -> None:
        self.listener.note(f"Another process is running {task_id}. Waiting until it ends, or its claim lapses.")

    def _run_scheduler(self, project: Project, journal: Journal, mode: Mode, scope: RunScope) -> None:
        task, definition = journal.task, journal.task.definition
        skip_rules = skip_rules_for(project, definition)
        if skip_rules.graph.outline != definition.stages:
            raise InvalidConfigurationError(
                f"The stages of {definition.route.pipeline} have changed since {definition.id} began. "
                "Put them back, or start anew with --fresh."
            )
        if scope != NO_STAGES:
            skip_rules.require_backends(scope.runs)
        require_commits(project.repository, task, task.tip)
        is_agents_code = holds_agents_code(project.repository, definition)
        has_agents = bool(project.settings.agents or definition.options.backend)
        if scope != NO_STAGES and (warning := project.confinement.warning(has_agents, is_agents_code)):
            self.listener.note(warning)
        if not scope.unit:
            update_branch(project.repository, task)
        self.listener.task_started(journal.result())
        context_builder, transitions = ContextBuilder(project, journal), Transitions(journal, self.listener)
        person = self.person if mode == "hitl" and scope.whole else None
        approvals = Approvals(project, journal, context_builder, transitions, mode == "afk", person)
        if approvals.task_may_start():
            own_stages = set(filter(scope.runs, journal.task.stages)) if scope.unit else journal.task.stages
            transitions.reopen(context_builder.graph.pipeline, own_stages)
            if scope.unit:
                journal.save()
            journal.shared = bool(scope.unit)
            scratch = project.local.scratch(task.id, _lock_name(scope), lambda: not journal.task.has_ended_or_failed)
            with scratch as folder, WorkerPool(self.jobs) as pool:
                worktrees = Worktrees(project, definition, folder, is_agents_code)
                budget = self._budget(project, journal.task, context_builder.graph, scope)
                Scheduler(
                    project, journal, scope, context_builder, transitions, approvals, worktrees, pool, budget
                ).run()

    def _budget(self, project: Project, task: Task, graph: StageGraph, scope: RunScope) -> TaskBudget:
        limits = [own_limit(project)]
        if self.parent_limit:
            limits.append(self.parent_limit)
        if scope.unit:
            callers = agent_callers(task, graph)
            if not any(map(scope.runs, callers)):  # Its agents come later, as when it has yet to expand.
                callers.append(scope.unit)
            limits.append(job_limit(project, task, callers, scope.runs))
        return TaskBudget(limits, scope.runs)


def _lock_name(scope: RunScope) -> str | None:
    return None if scope.whole else scope.unit or "#"


def _stages_to_wait_for(task: Task, scope: RunScope) -> list[str]:
    """Return the stages whose claims hold this runner up: its own, and those of a runner of the whole task."""
    alone = {event.runner for event in task.log if event.alone}
    return [name for name, run in task.stages.items() if scope.runs(name) or (scope.unit and run.runner not in alone)]

"""The loop that runs one task until it ends or must wait.

Every decision is taken from the recorded state, so a task that is resumed goes on as if it had never stopped.
"""

import random
import time
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct, field

from orch_ci.config.models.pipeline import Stage
from orch_ci.engine.budget import TaskBudget
from orch_ci.engine.graph.stage_context import StageContext
from orch_ci.engine.graph.stage_graph import StageGraph
from orch_ci.engine.project import Project
from orch_ci.engine.scheduler import failure_policy
from orch_ci.engine.scheduler.approvals import Approvals
from orch_ci.engine.scheduler.commit_edits import commit_edit, commit_rollback
from orch_ci.engine.scheduler.context_builder import ContextBuilder
from orch_ci.engine.scheduler.lost_builds import rebuild_events
from orch_ci.engine.scheduler.masked_inputs import recovery_events
from orch_ci.engine.scheduler.overtaken import overtaken_events
from orch_ci.engine.scheduler.rerouting import allowed_pipelines, with_pipeline_choice
from orch_ci.engine.scheduler.review_reuse import ReviewReuse, output_of
from orch_ci.engine.scheduler.run_scope import RunScope, agent_callers, is_ready, ready_units
from orch_ci.engine.scheduler.transitions import Transitions
from orch_ci.engine.scheduler.worker_pool import WorkerPool
from orch_ci.engine.stages.attempt import Attempt, Outcome
from orch_ci.engine.stages.testing import is_untested, runs_tests
from orch_ci.engine.stages.worktrees import Worktrees
from orch_ci.engine.sync.task_commits import update_branch
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.log_merge import rerun_after_conflict
from orch_ci.engine.tasks.results import StageOutput
from orch_ci.engine.tasks.skip_reason import SkipReason
from orch_ci.engine.tasks.states import DONE_STATES
from orch_ci.engine.tasks.task import Event, Task
from orch_ci.engine.tool_output.runner_output import reports_no_tests
from orch_ci.git.change import files_changed_by_both
from orch_ci.git.commits import scratch_commit
from orch_ci.outcomes import Share
from orch_ci.system.process import Deadline
from orch_ci.values import replace

_POLL_SECONDS = 0.5  # How soon a cancellation from another process is seen.
_FETCH_SECONDS = 5.0  # How soon one from another machine is seen.


class Scheduler(Struct, dict=True):
    project: Project
    journal: Journal
    scope: RunScope
    context_builder: ContextBuilder
    transitions: Transitions
    approvals: Approvals
    worktrees: Worktrees
    pool: WorkerPool
    budget: TaskBudget
    _needs_another_pass: bool = False  # A stage that ``_advance`` has already passed may be ready now.
    _retry_at: dict[str, float] = {}
    _renewed: float = field(default_factory=time.monotonic)
    _fetched: float = field(default_factory=time.monotonic)

    @property
    def task(self) -> Task:
        return self.journal.task

    @property
    def graph(self) -> StageGraph:
        return self.context_builder.graph

    @cached_property
    def review_reuse(self) -> ReviewReuse:
        return ReviewReuse(self.project, self.task, self.context_builder.skip_rules.role_backends)

    def run(self) -> None:
        while not self.task.has_ended:
            starting = self._advance()
            self._save()
            for attempt in starting:
                self.pool.start(attempt)
            if not self.pool.is_idle or self._retrying():
                self._await_results()
                continue
            goes_on = self._unblock() if self.scope.whole else self._start_feedback_round()
            if not goes_on:
                break
        self._save()

    def _advance(self) -> list[Attempt]:
        """Go through the graph in order: handle failures, record skips, and return the attempts to start."""
        starting: list[Attempt] = []
        graph = None
        while graph is not self.graph or self._needs_another_pass:  # Expanding a stage into units changes the graph.
            graph, self._needs_another_pass = self.graph, False
            for stage in self._candidates():
                if len(starting) < self.pool.free_slots and self._may_begin(stage) and (attempt := self._begin(stage)):
                    starting.append(attempt)
                if self.task.stages[stage.id].state == "failed" and self.scope.runs(stage.id):
                    self._retry_or_excuse(stage)
        return starting

    def _candidates(self) -> Iterator[Stage]:
        """Yield the unfinished stages that might be ready. This rough filter keeps a long pipeline fast."""
        runs = self.task.stages
        for stage in self.graph.pipeline.in_order:
            state = runs[stage.id].state
            if state in DONE_STATES:
                continue
            if state == "pending" and stage.needs and runs[stage.needs[-1]].state not in DONE_STATES:
                continue
            yield stage
            runs = self.task.stages  # It may have been skipped, which frees those that follow.

    def _retrying(self) -> list[str]:
        return list(filter(self.scope.runs, self.task.stages_in("retrying")))

    def _may_begin(self, stage: Stage) -> bool:
        if self.task.stages[stage.id].state == "retrying":
            return self.scope.runs(stage.id) and time.monotonic() >= self._retry_at.get(stage.id, 0)
        if not (is_ready(stage.id, self.task, self.graph) and self.scope.may_expand_or_skip(stage.id, self.graph)):
            return False
        # A reviewer is told how lint came out, so it waits for that, although it does not need it to pass.
        checks = filter(self.scope.runs, self.graph.checks_beside(stage))
        return not any(self.task.stages[name].state in ("pending", "running", "retrying") for name in checks)

    def _begin(self, stage: Stage) -> Attempt | None:
        """Mark the stage as running and return its attempt, or return None if it does not run here and now."""
        if recovery := recovery_events(stage, self.journal, self.graph):
            if self.scope.whole:
                self._run_again(recovery)
            return None
        project, graph, context = self.project, self.graph, self.context_builder.context(stage)
        if event := self._event_instead_of_running(stage, context):
            if not event.units:
                self.journal.add_output(stage.id, output_of(event), "", failed=False)
            self.transitions.move(event)
            self._needs_another_pass = True
            return None
        if not self.scope.runs(stage.id) or not self.approvals.stage_may_start(stage):
            return None
        if self.scope.whole and (rebuild := rebuild_events(stage, self.task, graph, self.worktrees.stages_run_here)):
            self._run_again(rebuild)
            self.worktrees.stages_run_here.update(event.stage or "" for event in rebuild)  # Once, whatever comes of it.
            return None
        calls_agent = self._calls_agent(stage, context)
        share = self._share_for(stage) if calls_agent else None
        if calls_agent and not share:
            self._retry_at[stage.id] = time.monotonic() + _POLL_SECONDS
            return None
        answers = self.approvals.interview(stage)
        number = self.task.stages[stage.id].attempts + 1
        self.transitions.move(Event(stage=stage.id, state="running", cause=f"attempt {number}", share=share))
        deadline = Deadline(stage.timeout_minutes * 60, time.monotonic(), self.pool.stop)
        backends = self.context_builder.skip_rules.role_backends
        others = allowed_pipelines(self.task, project.configuration) if graph.plans(stage) else []
        memory = self.review_reuse.recall(stage, self.task, graph, context)
        return Attempt(
            project,
            graph,
            backends,
            self.worktrees,
            self.task,
            stage,
            context,
            deadline,
            answers,
            others,
            share,
            memory,
        )

    def _run_again(self, events: list[Event]) -> None:
        """Reopen earlier stages. A later one that awaits its retry must now wait for them."""
        self.transitions.move(*events)
        later = self.graph.pipeline.descendants([event.stage or "" for event in events])
        for name in filter(later.__contains__, self._retrying()):
            self.transitions.move(
                Event(stage=name, state="pending", cause="a stage before it runs again", reset="rerun")
            )
        self._needs_another_pass = True

    def _calls_agent(self, stage: Stage, context: StageContext) -> bool:
        """Say whether the stage will cost a call. A review of a diff that has already passed does not."""
        memory = self.review_reuse.recall(stage, self.task, self.graph, context)
        return bool(stage.agent) and not (memory and memory.standing_pass)

    def _share_for(self, stage: Stage) -> Share | None:
        """Return the stage's share of the budget, or None if too little is free until a running call ends."""
        callers = [self.task.stages[name] for name in agent_callers(self.task, self.graph) if self.scope.runs(name)]
        running = sum(run.state == "running" for run in callers)
        starting = min(len(callers), self.pool.jobs) - running
        role = self.graph.role_for(stage, self.project.settings)
        backends = self.context_builder.skip_rules.role_backends.names(role)
        return self.budget.share(self.task, max(1, starting), max(1, len(backends)), reviews=self.graph.judges(stage))

    def _event_instead_of_running(self, stage: Stage, context: StageContext) -> Event | None:
        """Return the event that skips the stage, expands it into units or fails it for the budget, if any."""
        skip_rules, run = self.context_builder.skip_rules, self.task.stages[stage.id]
        event = skip_rules.skip_event(stage, self.task, context) if run.state == "pending" and not run.units else None
        if not event or event.skip_reason is SkipReason.NO_BACKEND:  # A refusal needs no back end to stand.
            event = self.review_reuse.event_instead_of_review(stage, self.task, self.graph, context) or event
        if event:
            return event
        if event := self.approvals.skip_event(stage):
            return event
        if stage.id in self.graph.deferred and not run.units:
            return self.context_builder.expansion_event(stage, context)
        if (
            self.scope.runs(stage.id)
            and self._calls_agent(stage, context)
            and (cause := self.budget.refusal(self.task))
        ):
            return Event(stage=stage.id, state="failed", cause=cause, error_kind="budget_exceeded")
        return None

    def _retry_or_excuse(self, stage: Stage) -> None:
        run, graph = self.task.stages[stage.id], self.graph
        retries = failure_policy.retry_policy(stage, graph, self.project.settings.retry)
        if failure_policy.may_retry(run, retries):
            delay = failure_policy.delay_seconds(retries, run.retries + 1, random.random())
            delay = max(delay, run.last.retry_after if run.last else 0)
            self._retry_at[stage.id] = time.monotonic() + delay
            cause = f"retry {run.retries + 1} of {retries.max_retries}, in {delay:.1f} s"
            self.transitions.move(Event(stage=stage.id, state="retrying", cause=cause))
        elif not self.task.definition.options.strict and (excuse := failure_policy.excuse(stage, run, graph)):
            self.transitions.move(excuse)

    def _await_results(self) -> None:
        waits = [self._retry_at.get(name, 0) - time.monotonic() for name in self._retrying()]
        timeout = min([_POLL_SECONDS, *(waits if self.pool.free_slots else ())])
        finished = self.pool.finished(max(0.0, timeout))
        for attempt, outcome, seconds in finished:
            self._record(attempt, outcome, seconds)
        if not finished:  # Otherwise the next save does the same.
            self._heartbeat()

    def _heartbeat(self) -> None:
        """Look for a cancellation, and renew the lease that shows other machines that this runner is alive."""
        state, pushes, moment = self.project.settings.state, self.project.pushes, time.monotonic()
        if (pushes or state.store != "git") and moment - self._renewed >= state.lease_seconds / 3:
            self._renewed = moment
            self.journal.renew_lease()
        if moment - self._fetched >= _FETCH_SECONDS:
            self._fetched = moment
            self.project.store.refresh()
        self.journal.require_current()

    def _record(self, attempt: Attempt, outcome: Outcome, seconds: float) -> None:
        stage, edit = attempt.stage, outcome.edit
        usage = attempt.usage if attempt.usage.agent_calls else None
        gave_no_verdict = bool(outcome.error_kind) and "approved" not in outcome.outputs
        found_none = runs_tests(stage, self.project.settings) and reports_no_tests(attempt.log.text())
        event = Event(
            stage=stage.id,
            state=outcome.state,
            cause=outcome.summary,
            skip_reason=outcome.skip_reason,
            left_out=outcome.left_out,
            error_kind=outcome.error_kind,
            blocking=outcome.blocking or (gave_no_verdict and attempt.has_open_blocker),
            unfit=outcome.unfit,
            warning=None if outcome.error_kind else outcome.warning,
            seconds=seconds,
            usage=usage,
            backend=attempt.backend,
            reusable=outcome.reusable,
            built=outcome.built,
            retry_after=outcome.retry_after,
            judgement=self.review_reuse.judgement_from(attempt, outcome),
            found_no_tests=outcome.ran_no_tests or found_none,
        )
        repository = self.project.repository
        if edit and self.graph.has_trial(stage.id):
            event = replace(event, draft=scratch_commit(repository, edit.tree, edit.start))
        elif edit and (shared := files_changed_by_both(repository, edit.start, edit.tree, self.task.tip)):
            event = rerun_after_conflict(event, shared)
        elif edit:
            commit = commit_edit(self.project, self.task, stage, edit, outcome.summary)
            event = replace(event, commit=commit)
        elif outcome.pipeline_choice and event.state == "success":
            event = with_pipeline_choice(event, outcome.pipeline_choice, self.project, self.task)
        output = StageOutput(outcome.outputs, outcome.findings)
        masked = self.journal.add_output(stage.id, output, attempt.log.text(), failed=bool(outcome.error_kind))
        self.transitions.move(replace(event, masked=masked))

    def _start_feedback_round(self) -> bool:
        """Start a round if one is due. A runner of one unit leaves a round that reaches other units for later."""
        if self.scope.unit:
            reopened = failure_policy.next_feedback_round(self.task, self.graph, self.scope.runs)
        elif ready_units(self.task, self.graph) or self.task.stages_in("running", "retrying"):
            return False
        else:
            reopened = failure_policy.next_feedback_round(self.task, self.graph)
        self.transitions.move(*reopened)
        return bool(reopened)

    def _unblock(self) -> bool:
        """Try feedback or a person when nothing can start, or else finish the task. Return whether to go on."""
        if overtaken := overtaken_events(self.task, self.graph, self.project.settings):
            self.transitions.move(*overtaken)
            return True
        if self._start_feedback_round():
            return True
        if self.task.stages_in("waiting"):
            return self.approvals.ask_for_stages()
        if self.approvals.ask_about_failures():
            return True
        self.transitions.move(*failure_policy.skip_blocked_units(self.task, self.graph))
        undone = failure_policy.stages_to_roll_back(self.task, self.graph)
        rollback = commit_rollback(self.project, self.task, undone) if undone else None
        untested = is_untested(self.project, self.task, self.graph)
        self.transitions.finish_task(rollback, undone, "tests" if untested else None)
        return False

    def _save(self) -> None:
        has_new_commit = self.journal.has_unsaved_commit
        self.journal.save()
        if has_new_commit and self.scope.whole:
            update_branch(self.project.repository, self.task)

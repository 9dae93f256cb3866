"""Drive one task until it ends or must wait.

Every decision is taken from the recorded state, so a task that is resumed goes on as if it had never stopped.
"""

import random
import time
from dataclasses import dataclass, field, replace

from orch_ci.config.pipeline import Stage
from orch_ci.engine.project import Project
from orch_ci.engine.scheduling import branch, policy
from orch_ci.engine.scheduling.briefing import Briefing
from orch_ci.engine.scheduling.crew import Crew
from orch_ci.engine.scheduling.oversight import Oversight
from orch_ci.engine.scheduling.progress import Progress
from orch_ci.engine.scheduling.readiness import Readiness
from orch_ci.engine.stages.attempt import Attempt, Outcome
from orch_ci.engine.stages.worksite import Worksite
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.results import Yield
from orch_ci.engine.tasks.task import Event, Task
from orch_ci.system.process import Deadline
from orch_ci.wording import series

_LOOK_UP_SECONDS = 0.5  # How soon a cancellation from another process is seen.
_FETCH_SECONDS = 5.0  # And one from another machine.


@dataclass
class Scheduler:
    project: Project
    journal: Journal
    readiness: Readiness
    briefing: Briefing
    progress: Progress
    oversight: Oversight
    worksite: Worksite
    crew: Crew
    _retry_at: dict[str, float] = field(default_factory=dict)
    _renewed: float = field(default_factory=time.monotonic)
    _fetched: float = field(default_factory=time.monotonic)

    @property
    def task(self) -> Task:
        return self.journal.task

    def run(self) -> None:
        while not self.task.has_ended:
            starting = self._advance()
            self._save()
            for attempt in starting:
                self.crew.start(attempt)
            if not self.crew.is_idle or self.task.named("retrying"):
                self._await_results()
            elif not self._unblock():
                break
        self._save()

    def _advance(self) -> list[Attempt]:
        """Settle failures, skip what does not apply, and begin what is ready, in the order of the graph."""
        starting: list[Attempt] = []
        for stage in self.readiness.course.pipeline.in_order:
            if len(starting) < self.crew.room and self._is_due(stage) and (attempt := self._begin(stage)):
                starting.append(attempt)
            if self.task.stages[stage.id].state == "failed":
                self._settle(stage)
        return starting

    def _is_due(self, stage: Stage) -> bool:
        stages = self.task.stages
        if stages[stage.id].state == "retrying":
            return time.monotonic() >= self._retry_at.get(stage.id, 0)
        return stages[stage.id].state == "pending" and all(stages[need].is_done for need in stage.needs)

    def _begin(self, stage: Stage) -> Attempt | None:
        facts, run = self.briefing.facts(stage), self.task.stages[stage.id]
        instead = self.readiness.why_not(stage, self.task, facts) if run.state == "pending" else None
        instead = instead or (self.readiness.over_budget(stage, self.task) if stage.agent else None)
        if instead:
            self.journal.keep(stage.id, Yield(), "", failed=False)
            self.progress.move(instead)
            return None
        if not self.oversight.clears(stage):
            return None
        self.progress.move(Event(stage=stage.id, state="running", cause=f"attempt {run.attempts + 1}"))
        deadline = Deadline(stage.timeout_minutes * 60, time.monotonic(), self.crew.stop)
        course, casting = self.readiness.course, self.readiness.casting
        return Attempt(self.project, course, casting, self.worksite, self.task, stage, facts, deadline)

    def _settle(self, stage: Stage) -> None:
        run, course = self.task.stages[stage.id], self.readiness.course
        retries = policy.retry_policy(stage, course, self.project.settings.retry)
        if policy.may_retry(run, retries):
            delay = policy.delay_seconds(retries, run.retries + 1, random.random())
            self._retry_at[stage.id] = time.monotonic() + delay
            cause = f"retry {run.retries + 1} of {retries.max_retries}, in {delay:.1f} s"
            self.progress.move(Event(stage=stage.id, state="retrying", cause=cause))
        elif not self.task.definition.options.strict and (excuse := policy.excuse(stage, run, course)):
            self.progress.move(excuse)

    def _await_results(self) -> None:
        waits = [self._retry_at.get(name, 0) - time.monotonic() for name in self.task.named("retrying")]
        patience = min([_LOOK_UP_SECONDS, *(waits if self.crew.room else ())])
        finished = self.crew.finished(max(0.0, patience))
        if not finished:
            self._keep_in_touch()
        for attempt, outcome, seconds in finished:
            self._record(attempt, outcome, seconds)

    def _keep_in_touch(self) -> None:
        """Look for a cancellation, and show other machines that we are alive."""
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
        event = Event(
            stage=stage.id,
            state="failed" if outcome.error_kind else "skipped" if outcome.skipped else "success",
            cause=outcome.summary,
            error_kind=outcome.error_kind,
            blocking=outcome.blocking,
            warning=None if outcome.error_kind else outcome.warning,
            seconds=seconds,
            usage=attempt.usage if attempt.usage.agent_calls else None,
            backend=attempt.backend,
            reusable=outcome.reusable,
        )
        if edit and (shared := branch.overlap(self.project, self.task, edit)):
            cause = f"rolled back, to run again in turn: a parallel stage also changed {series(shared, most=3)}"
            event = replace(event, state="pending", cause=cause, warning=None)
        elif edit:
            event = replace(
                event, commit=branch.commit_edit(self.project, self.task, stage, edit, outcome.summary, attempt.folder)
            )
        self.journal.keep(
            stage.id,
            Yield(outcome.outputs, outcome.findings),
            attempt.log.text(),
            failed=bool(outcome.error_kind),
        )
        self.progress.move(event)

    def _unblock(self) -> bool:
        """Nothing runs and nothing can start. Say whether feedback or a person has changed that."""
        if reopened := policy.send_back(self.task, self.readiness.course):
            for event in reopened:
                self.progress.move(event)
            return True
        if self.task.named("waiting"):
            return self.oversight.ask_for_stages()
        if self.oversight.ask_about_failures():
            return True
        undone = policy.to_roll_back(self.task, self.readiness.course)
        rollback = branch.commit_rollback(self.project, self.task, undone, self.worksite.folder()) if undone else None
        self.progress.conclude(rollback, undone)
        return False

    def _save(self) -> None:
        has_new_commit = self.journal.has_unsaved_commit
        self.journal.save()
        if has_new_commit:
            branch.follow_record(self.project, self.task)

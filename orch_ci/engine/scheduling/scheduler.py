"""Drive one task until it ends or must wait.

Every decision is taken from the recorded state, so a task that is resumed goes on as if it had never stopped.
"""

import random
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from orch_ci.config.models.pipeline import Stage
from orch_ci.engine.course.course import Course
from orch_ci.engine.project import Project
from orch_ci.engine.scheduling import policy
from orch_ci.engine.scheduling.briefing import Briefing
from orch_ci.engine.scheduling.crew import Crew
from orch_ci.engine.scheduling.landing import commit_edit, commit_rollback
from orch_ci.engine.scheduling.oversight import Oversight
from orch_ci.engine.scheduling.progress import Progress
from orch_ci.engine.scheduling.remit import Remit, is_due, ready_units
from orch_ci.engine.scheduling.rerouting import open_pipelines, with_detour
from orch_ci.engine.stages.attempt import Attempt, Outcome
from orch_ci.engine.stages.worksite import Worksite
from orch_ci.engine.tasks.branch import follow_record
from orch_ci.engine.tasks.grafting import run_in_turn, shared_files
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.results import Yield
from orch_ci.engine.tasks.task import Event, Task
from orch_ci.git.commits import scratch_commit
from orch_ci.system.process import Deadline

_LOOK_UP_SECONDS = 0.5  # How soon a cancellation from another process is seen.
_FETCH_SECONDS = 5.0  # And one from another machine.


@dataclass
class Scheduler:
    project: Project
    journal: Journal
    remit: Remit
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

    @property
    def course(self) -> Course:
        return self.briefing.course

    def run(self) -> None:
        while not self.task.has_ended:
            starting = self._advance()
            self._save()
            for attempt in starting:
                self.crew.start(attempt)
            if not self.crew.is_idle or self._retrying():
                self._await_results()
            elif not (self._unblock() if self.remit.whole else self._send_back()):
                break
        self._save()

    def _advance(self) -> list[Attempt]:
        """Settle failures, skip what does not apply, and begin what is ready, in the order of the graph."""
        starting: list[Attempt] = []
        course = None
        while course is not self.course:  # A stage that hands its work out adds stages.
            course = self.course
            for stage in self._open_stages():
                if len(starting) < self.crew.room and self._is_due(stage) and (attempt := self._begin(stage)):
                    starting.append(attempt)
                if self.task.stages[stage.id].state == "failed" and self.remit.runs(stage.id):
                    self._settle(stage)
        return starting

    def _open_stages(self) -> Iterator[Stage]:
        """Those that may have something to do, each judged when its turn comes. In a long pipeline they are few."""
        for stage in self.course.pipeline.in_order:
            runs = self.journal.task.stages
            state = runs[stage.id].state
            is_held = state == "pending" and stage.needs and not runs[stage.needs[-1]].is_done
            if state not in ("success", "skipped") and not is_held:
                yield stage

    def _retrying(self) -> list[str]:
        return list(filter(self.remit.runs, self.task.named("retrying")))

    def _is_due(self, stage: Stage) -> bool:
        if self.task.stages[stage.id].state == "retrying":
            return self.remit.runs(stage.id) and time.monotonic() >= self._retry_at.get(stage.id, 0)
        return is_due(stage.id, self.task, self.course) and self.remit.settles(stage.id, self.course)

    def _begin(self, stage: Stage) -> Attempt | None:
        readiness, facts, run = self.briefing.readiness, self.briefing.facts(stage), self.task.stages[stage.id]
        instead = readiness.why_not(stage, self.task, facts) if run.state == "pending" and not run.units else None
        instead = instead or self.oversight.why_not(stage)
        if not instead and stage.id in self.course.late and not run.units:
            instead = self.briefing.handover(stage, facts)
        elif not instead and not self.remit.runs(stage.id):
            return None
        if instead := instead or (readiness.over_budget(stage, self.task) if stage.agent else None):
            if not instead.units:
                self.journal.keep(stage.id, Yield(), "", failed=False)
            self.progress.move(instead)
            return None
        if not self.oversight.clears(stage):
            return None
        answers = self.oversight.interview(stage)
        self.progress.move(Event(stage=stage.id, state="running", cause=f"attempt {run.attempts + 1}"))
        deadline = Deadline(stage.timeout_minutes * 60, time.monotonic(), self.crew.stop)
        detours = open_pipelines(self.task, self.project.configuration) if self.course.plans(stage) else []
        return Attempt(
            self.project,
            self.course,
            readiness.casting,
            self.worksite,
            self.task,
            stage,
            facts,
            deadline,
            answers,
            detours,
        )

    def _settle(self, stage: Stage) -> None:
        run, course = self.task.stages[stage.id], self.course
        retries = policy.retry_policy(stage, course, self.project.settings.retry)
        if policy.may_retry(run, retries):
            delay = policy.delay_seconds(retries, run.retries + 1, random.random())
            delay = max(delay, run.last.retry_after if run.last else 0)
            self._retry_at[stage.id] = time.monotonic() + delay
            cause = f"retry {run.retries + 1} of {retries.max_retries}, in {delay:.1f} s"
            self.progress.move(Event(stage=stage.id, state="retrying", cause=cause))
        elif not self.task.definition.options.strict and (excuse := policy.excuse(stage, run, course)):
            self.progress.move(excuse)

    def _await_results(self) -> None:
        waits = [self._retry_at.get(name, 0) - time.monotonic() for name in self._retrying()]
        patience = min([_LOOK_UP_SECONDS, *(waits if self.crew.room else ())])
        finished = self.crew.finished(max(0.0, patience))
        for attempt, outcome, seconds in finished:
            self._record(attempt, outcome, seconds)
        if not finished:  # Otherwise the next save does as much.
            self._keep_in_touch()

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
            unfit=outcome.unfit,
            warning=None if outcome.error_kind else outcome.warning,
            seconds=seconds,
            usage=attempt.usage if attempt.usage.agent_calls else None,
            backend=attempt.backend,
            reusable=outcome.reusable,
            built=outcome.built,
            retry_after=outcome.retry_after,
        )
        repository = self.project.repository
        if edit and self.course.is_tried(stage.id):
            event = replace(event, draft=scratch_commit(repository, edit.tree, edit.start))
        elif edit and (shared := shared_files(repository, edit.start, edit.tree, self.task.tip)):
            event = run_in_turn(event, shared)
        elif edit:
            commit = commit_edit(self.project, self.task, stage, edit, outcome.summary, attempt.folder)
            event = replace(event, commit=commit)
        elif outcome.detour and event.state == "success":
            event = with_detour(event, outcome.detour, self.project, self.task)
        self.journal.keep(
            stage.id,
            Yield(outcome.outputs, outcome.findings),
            attempt.log.text(),
            failed=bool(outcome.error_kind),
        )
        self.progress.move(event)

    def _send_back(self) -> bool:
        """A runner of one unit leaves a round that reaches any other to whoever gathers the task."""
        if self.remit.unit:
            reopened = policy.send_back(self.task, self.course, self.remit.runs)
        elif ready_units(self.task, self.course) or self.task.named("running", "retrying"):
            return False
        else:
            reopened = policy.send_back(self.task, self.course)
        for event in reopened:
            self.progress.move(event)
        return bool(reopened)

    def _unblock(self) -> bool:
        """Nothing runs and nothing can start. Say whether feedback or a person has changed that."""
        if self._send_back():
            return True
        if self.task.named("waiting"):
            return self.oversight.ask_for_stages()
        if self.oversight.ask_about_failures():
            return True
        for event in policy.left_undone(self.task, self.course):
            self.progress.move(event)
        undone = policy.to_roll_back(self.task, self.course)
        rollback = commit_rollback(self.project, self.task, undone, self.worksite.folder()) if undone else None
        self.progress.conclude(rollback, undone)
        return False

    def _save(self) -> None:
        has_new_commit = self.journal.has_unsaved_commit
        self.journal.save()
        if has_new_commit and self.remit.whole:
            follow_record(self.project.repository, self.task)

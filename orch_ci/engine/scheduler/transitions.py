"""Changes of a stage's state, and the changes of the task's state that follow from them."""

from collections.abc import Container, Sequence

from orch_ci.config.models.pipeline import Pipeline
from orch_ci.engine.scheduler.failure_policy import failed_task_state, rerun_events
from orch_ci.engine.scheduler.listeners import ProgressListener
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.leases import this_runner
from orch_ci.engine.tasks.results import StageOutput, describe_stage, warnings
from orch_ci.engine.tasks.skip_reason import Scrutiny
from orch_ci.engine.tasks.states import DONE_STATES, TaskState
from orch_ci.engine.tasks.task import Event
from orch_ci.values import replace
from orch_ci.wording import count, series


class Transitions:
    def __init__(self, journal: Journal, listener: ProgressListener) -> None:
        self._journal = journal
        self._listener = listener
        self._runner = this_runner()

    def move(self, *events: Event) -> None:
        for event in events:
            self._move_stage(event)

    def _move_stage(self, event: Event) -> None:
        name = event.stage or ""
        if event.warning and not event.decided_by and self._journal.task.definition.options.strict:
            cause = f"{event.warning} (a failure under --strict)"
            event = replace(
                event, state="failed", cause=cause, warning=None, error_kind="validation_error", blocking=True
            )
        if event.state in ("running", "retrying"):
            event = replace(event, runner=self._runner)
        if self._journal.shared and "running" in (event.state, self._journal.task.stages[name].state):
            event = replace(event, alone=True)
        if event.state != "retrying":
            self._ensure_running(f"{name} is {event.state}")
        self._journal.add(event)
        task = self._journal.task
        if event.state in DONE_STATES and not task.stages_in("running", "retrying", "failed"):
            self._move_task("stage_done", f"{name} is done")
        elif event.state == "retrying" and task.state == "running" and not task.stages_in("running"):
            self._move_task("failed", f"{name} failed")
            self._move_task("retrying", event.cause)
        if event.units or event.reroute:
            self._listener.graph_changed(self._journal.result())
        output = self._journal.stored_output(name) if event.state == "success" else StageOutput()
        if stage := next((each for each in task.outline if each.id == name), None):
            self._listener.stage_changed(describe_stage(task, stage, output, ""))

    def reopen(self, pipeline: Pipeline, own_stages: Container[str]) -> None:
        """Reopen the stages of a failed task, and those of ``own_stages`` whose runner was cut off."""
        if self._journal.task.state == "failed":
            self.move(*rerun_events(self._journal.task, pipeline))
        for name in filter(own_stages.__contains__, self._journal.task.stages_in("running")):
            usage = self._journal.spent_so_far(name)
            self.move(
                Event(stage=name, state="pending", cause="its runner was cut off", reset="interrupted", usage=usage)
            )

    def _ensure_running(self, cause: str) -> None:
        if self._journal.task.state == "failed":
            self._move_task("retrying", cause)
        if self._journal.task.state != "running":
            self._move_task("running", cause)

    def finish_task(
        self, rollback: str | None = None, undone: Sequence[str] = (), left_out: Scrutiny | None = None
    ) -> None:
        """Record how the task ended, once nothing more can run. ``rollback`` is the commit that reverts ``undone``."""
        task = self._journal.task
        runs, warned = task.stages.items(), warnings(task)
        causes = [f"{name}: {run.last.cause}" for name, run in runs if run.state == "failed" and run.last]
        causes = causes or [f"{name} did not run" for name, run in runs if not run.is_done]
        doubts = [*warned, "not tested"] if left_out else warned
        if causes or (doubts and task.definition.options.strict):
            self._fail_task("; ".join(causes) or f"{doubts[0]} (under --strict)", rollback, undone, left_out)
            return
        if task.state != "stage_done":
            self._ensure_running("every stage is done")
            self._move_task("stage_done", "every stage is done")
        counts = [f"{count(len(task.stages_in('success')), 'stage')} passed"]
        if skipped := task.stages_in("skipped"):
            counts.append(f"{len(skipped)} skipped")
        if warned:
            counts.append(count(len(warned), "warning"))
        self._journal.add(Event(state="success", cause=", ".join(counts), left_out=left_out))

    def _fail_task(self, cause: str, rollback: str | None, undone: Sequence[str], left_out: Scrutiny | None) -> None:
        state = failed_task_state(self._journal.task)
        self._ensure_running(cause)
        event = Event(state="failed", cause=cause, left_out=left_out)
        if rollback:
            cause = f"{cause}; {series(undone)} rolled back"
            event = replace(event, cause=cause, commit=rollback, undone=tuple(undone))
        elif undone:
            warning = f"{series(undone)} not rolled back: later work needs it"
            event = replace(event, cause=f"{cause}; {warning}", warning=warning)
        self._journal.add(event)
        if state == "dead_letter":
            self._journal.add(Event(state=state, cause=event.cause, warning=event.warning, left_out=left_out))

    def _move_task(self, state: TaskState, cause: str) -> None:
        self._journal.add(Event(state=state, cause=cause))

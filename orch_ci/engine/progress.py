"""Move a stage, and with it the task, whose state follows from its stages'."""

from dataclasses import replace

from orch_ci.engine.audience import Watcher
from orch_ci.engine.journal import Journal
from orch_ci.engine.policy import end_of_failure
from orch_ci.engine.results import Yield, describe_stage, warnings
from orch_ci.engine.states import TaskState
from orch_ci.engine.task import Event
from orch_ci.wording import count, series


class Progress:
    def __init__(self, journal: Journal, watcher: Watcher) -> None:
        self._journal = journal
        self._watcher = watcher
        self._outlines = {stage.id: stage for stage in journal.task.definition.stages}

    def move(self, event: Event) -> None:
        name = event.stage or ""
        if event.warning and self._journal.task.definition.options.strict:
            cause = f"{event.warning} (a failure under --strict)"
            event = replace(
                event, state="failed", cause=cause, warning=None, error_kind="validation_error", blocking=True
            )
        if event.state != "retrying":
            self.resume_running(f"{name} is {event.state}")
        self._journal.add(event)
        task = self._journal.task
        if event.state in ("success", "skipped") and not task.named("running", "retrying", "failed"):
            self._task("stage_done", f"{name} is done")
        elif event.state == "retrying" and task.state == "running" and not task.named("running"):
            self._task("failed", f"{name} failed")
            self._task("retrying", event.cause)
        self._watcher.changed(describe_stage(task, self._outlines[name], Yield(), ""))

    def resume_running(self, cause: str) -> None:
        if self._journal.task.state == "failed":
            self._task("retrying", cause)
        if self._journal.task.state != "running":
            self._task("running", cause)

    def conclude(self) -> None:
        """Nothing is running, and nothing more can start."""
        task = self._journal.task
        causes = {name: run.last.cause for name, run in task.stages.items() if run.state == "failed" and run.last}
        said = warnings(task)
        if causes or (said and task.definition.options.strict):
            cause = "; ".join(f"{name}: {cause}" for name, cause in causes.items()) or f"{said[0]} (under --strict)"
            self.resume_running(cause)
            self._task("failed", cause)
            if end_of_failure(task) == "dead_letter":
                self._task("dead_letter", cause)
            return
        if task.state != "stage_done":
            self.resume_running("every stage is done")
            self._task("stage_done", "every stage is done")
        tally = [
            f"{count(len(task.named('success')), 'stage')} passed",
            f"{len(task.named('skipped'))} skipped",
        ]
        self._task("success", series(tally) if task.named("skipped") else tally[0])

    def _task(self, state: TaskState, cause: str) -> None:
        self._journal.add(Event(state=state, cause=cause))

"""A run's progress on stderr: live in a terminal, and plain lines in a log."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from orch_ci.engine.scheduler.listeners import ProgressListener
from orch_ci.engine.tasks.results import StageResult, TaskResult
from orch_ci.report.stages import shown_stages, withholds_approval
from orch_ci.report.style import paint
from orch_ci.report.tasks import attempts_text, heading, stage_label, stage_line
from orch_ci.values import replace

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class LogProgress(ProgressListener):
    def task_started(self, task: TaskResult) -> None:
        self.note(f"{task.task_id}: running {task.pipeline or 'the checks'}")

    def stage_changed(self, stage: StageResult) -> None:
        if stage.state == "running":
            self.note(", ".join(filter(None, [f"{stage_label(stage)}: started", attempts_text(stage)])))
        elif stage.state in ("success", "failed"):
            verb = "failed"
            if stage.state == "success":
                verb = "answered" if withholds_approval(stage) else "passed"
            if stage.warning:
                verb += " with a warning"
            summary = f": {stage.summary}" if stage.summary else ""
            self.note(f"{stage_label(stage)}: {verb} in {stage.seconds:.1f} s{summary}")
        elif stage.state == "skipped" and stage.attempts:  # Its start has been logged.
            self.note(f"{stage_label(stage)}: skipped: {stage.summary}")

    def note(self, text: str) -> None:
        click.echo(paint(text), err=True)

    def pause(self) -> None:
        """Leave the terminal to a question, or to the report."""


class LiveProgress(LogProgress):
    """A live table of the stages. It clears itself at the end, when the report takes its place."""

    def __init__(self) -> None:
        self._heading = ""
        self._stages: dict[str, StageResult] = {}
        self._since: dict[str, float] = {}
        self._live: Live | None = None

    def task_started(self, task: TaskResult) -> None:
        self._heading, self._stages = heading(task), {stage.id: stage for stage in task.stages}

    def graph_changed(self, task: TaskResult) -> None:
        self.task_started(task)

    def stage_changed(self, stage: StageResult) -> None:
        self._since[stage.id] = time.monotonic()
        self._stages[stage.id] = stage
        if not self._live:
            from rich.console import Console
            from rich.live import Live

            # A new one after each pause. The last would take what was printed since for its own lines, and erase it.
            self._live = Live(
                console=Console(stderr=True), get_renderable=self._draw, transient=True, refresh_per_second=8
            )
            self._live.start()

    def note(self, text: str) -> None:
        self.pause()
        super().note(text)

    def pause(self) -> None:
        if self._live:
            self._live.stop()
        self._live = None

    def _draw(self) -> "RenderableType":
        from rich.text import Text

        stages = shown_stages(list(self._stages.values()))
        room = max(1, shutil.get_terminal_size().lines - 5)
        active = next((at for at, stage in enumerate(stages) if stage.state not in ("success", "skipped")), len(stages))
        first = max(0, min(active, len(stages) - room))
        width = max((len(stage_label(stage)) for stage in stages), default=0)
        lines = [self._line(stage, width) for stage in stages[first : first + room]]
        return Text.from_ansi("\n".join([self._heading, "", *lines]), no_wrap=True, overflow="ellipsis")

    def _line(self, stage: StageResult, width: int) -> str:
        if stage.state != "running":
            return stage_line(stage, width)
        elapsed = time.monotonic() - self._since.get(stage.id, time.monotonic())
        ticking = replace(stage, seconds=stage.seconds + elapsed, summary="")
        return stage_line(ticking, width, mark=_SPINNER[int(elapsed * 8) % len(_SPINNER)])


@contextmanager
def show_progress() -> Iterator[LogProgress]:
    progress = LiveProgress() if sys.stderr.isatty() and os.environ.get("TERM") != "dumb" else LogProgress()
    try:
        yield progress
    finally:
        progress.pause()

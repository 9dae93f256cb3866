"""What the commands that run a task share: the mode, the progress display, and the report."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import click

from orch_ci.cli.options import Command, emit
from orch_ci.cli.terminal import Terminal
from orch_ci.engine.project import Project
from orch_ci.engine.results import TaskResult
from orch_ci.engine.runner import DEFAULT_JOBS, Runner
from orch_ci.report.progress import show_progress
from orch_ci.report.tasks import task_text

_EXIT_CODES = {"success": 0, "waiting": 3}


def jobs_option(command: Command) -> Command:
    about = f"How many stages may run at once. Default: {DEFAULT_JOBS}."
    return click.option("--jobs", metavar="N", type=click.IntRange(min=1), default=DEFAULT_JOBS, help=about)(command)


@contextmanager
def watched_runner(project: Project, jobs: int) -> Iterator[Runner]:
    with show_progress() as progress:
        someone_is_there = sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()
        yield Runner(project, jobs, progress, Terminal(progress) if someone_is_there else None)


def report(task: TaskResult, output: str) -> int:
    emit(output, task, lambda: task_text(task))
    return _EXIT_CODES.get(task.state, 1)

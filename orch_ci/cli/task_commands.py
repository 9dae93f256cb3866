"""What the commands that run or decide a task share: options, the progress display and the printed result."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import click
from msgspec import Struct

from orch_ci.cli import completion
from orch_ci.cli.options import (
    artifacts_option,
    common_options,
    push_option,
    stacked,
    strict_option,
    task_output_options,
)
from orch_ci.cli.output import emit, emit_findings, warn
from orch_ci.engine.scheduler.listeners import Person
from orch_ci.engine.scheduler.runner import DEFAULT_JOBS, Runner
from orch_ci.engine.service import TaskService
from orch_ci.engine.tasks.decisions import Decision
from orch_ci.engine.tasks.definition import Mode
from orch_ci.engine.tasks.results import TaskResult
from orch_ci.engine.tasks.states import FINAL_STATES
from orch_ci.engine.workspace import Workspace, open_workspace
from orch_ci.markup import render
from orch_ci.report.findings import task_findings
from orch_ci.report.progress import LogProgress, show_progress
from orch_ci.report.tasks import task_text
from orch_ci.routing.task_id import short_id
from orch_ci.system.environment import in_ci

_EXIT_CODES = {"success": 0, "waiting": 3}
_JOBS_HELP = f"How many stages may run at once. Default: {DEFAULT_JOBS}."

running_options = stacked(
    push_option,
    click.option("--jobs", metavar="N", type=click.IntRange(min=1), default=DEFAULT_JOBS, help=_JOBS_HELP),
    artifacts_option,
    task_output_options,
)
new_task_options = stacked(
    click.option(
        "--backend", metavar="NAME", shell_complete=completion.BACKENDS, help="Have this back end play every role."
    ),
    click.option("--autonomous", "--afk", is_flag=True, help="Ask nothing. This is the default when CI is set."),
    strict_option,
    click.option("--fresh", is_flag=True, help="Start anew, even if this work has been run before."),
)


def workspace_to_record(config: Path | None, push: bool, *, to_read: bool = False) -> AbstractContextManager[Workspace]:
    """Open the workspace to add to the record. Print inside the block: a failed push is raised on leaving it."""
    return open_workspace(Path.cwd(), config, to_read=to_read, push=push, warn=warn)


def mode_of(autonomous: bool) -> Mode:
    return "afk" if autonomous or in_ci() else "hitl"


class Run(Struct, frozen=True):
    service: TaskService
    progress: LogProgress
    output: str

    def report(self, task: TaskResult, unit_state: str | None = None) -> int:
        """Print the task and return its exit code, or the unit's if only one unit was run."""
        self.progress.pause()
        emit_task(self.output, task, task_text)
        return _EXIT_CODES.get(unit_state or task.state, 1)


@contextmanager
def running(push: bool, jobs: int, artifacts: Path | None, config: Path | None, output: str) -> Iterator[Run]:
    with workspace_to_record(config, push) as workspace, show_progress() as progress:
        yield Run(TaskService(workspace, Runner(jobs, progress, _person(progress), artifacts)), progress, output)


def _person(progress: LogProgress) -> Person | None:
    if sys.stdin is None or not (sys.stdin.isatty() and sys.stderr.isatty()):
        return None
    from orch_ci.cli.terminal import Terminal

    return Terminal(progress)


def emit_task(output: str, task: TaskResult, text: Callable[[TaskResult], str]) -> None:
    def page() -> str:
        return render("task.md.j2", {"task": task}) if output == "markdown" else text(task)

    if output == "junit":
        from orch_ci.report.junit import junit_report

        click.echo(junit_report(task))
    else:
        emit_findings(output, task, page, task_findings(task))


def decision_command(name: str, decision: Decision, about: str) -> click.Command:
    """Build ``approve``, ``reject`` or ``cancel``, which differ only in the decision."""

    @click.command(name, help=f'{about}\n\n\b\norch-ci {name} k3f9a2 --reason "See the design review"')
    @click.argument("task_id", metavar="ID", shell_complete=completion.TASKS)
    @click.option("--reason", default="", help="Why. It is recorded with your name.")
    @push_option
    @common_options
    def command(task_id: str, reason: str, push: bool, config: Path | None, output: str) -> None:
        with workspace_to_record(config, push, to_read=True) as workspace:
            task = TaskService(workspace).decide(task_id, decision, reason)
            onward = "" if task.state in FINAL_STATES else f". Go on with: orch-ci resume {short_id(task.task_id)}"
            emit(output, task, lambda: f"{task.task_id}: {task.summary}{onward}")

    return command

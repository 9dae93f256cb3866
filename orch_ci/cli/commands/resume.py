from typing import Any

import click

from orch_ci.cli import completion
from orch_ci.cli.running import EXIT_CODES, run_and_report, running_options
from orch_ci.engine.desk import Desk
from orch_ci.engine.tasks.results import TaskResult


@click.command("resume")
@click.argument("task_id", metavar="ID", shell_complete=completion.TASKS)
@click.option("--only", metavar="UNIT", help="Run this one unit, as matrix names it. The exit code is the unit's.")
@running_options
def command(task_id: str, only: str | None, **how: Any) -> int:
    """Go on with a task from its first unfinished stage.

    Finished stages are not run again. A task that has ended is printed.

    \b
    orch-ci resume k3f9a2
    orch-ci resume k3f9a2 --only tests --push
    """
    if only is None:
        return run_and_report(lambda desk: desk.resume(task_id), **how)
    state = ""

    def run_unit(desk: Desk) -> TaskResult:
        nonlocal state
        task, state = desk.resume_unit(task_id, only)
        return task

    run_and_report(run_unit, **how)
    return EXIT_CODES.get(state, 1)

from typing import Any

import click

from orch_ci.cli.running import run_and_report, running_options


@click.command("resume")
@click.argument("task_id", metavar="ID")
@running_options
def command(task_id: str, **how: Any) -> int:
    """Go on with a task from its first unfinished stage.

    Finished stages are not run again. A task that has ended is printed.

    \b
    orch-ci resume k3f9a2
    """
    return run_and_report(lambda desk: desk.resume(task_id), **how)

from pathlib import Path

import click

from orch_ci.cli.options import common_options
from orch_ci.cli.pushing import project_to_record, push_option
from orch_ci.cli.running import jobs_option, report, watched_runner
from orch_ci.state.store import find_task


@click.command("retry")
@click.argument("task_id", metavar="ID")
@push_option
@jobs_option
@common_options
def command(task_id: str, push: bool, jobs: int, config: Path | None, output: str) -> int:
    """Try a task that gave up again, as a new task.

    The new task has the same flags, and its agents are told how the last one failed.

    \b
    orch-ci retry k3f9a2
    """
    with project_to_record(config, push) as project:
        with watched_runner(project, jobs) as runner:
            task = runner.retry(find_task(project.store, task_id))
        return report(task, output)

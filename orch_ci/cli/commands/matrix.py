from pathlib import Path

import click

from orch_ci.cli import completion
from orch_ci.cli.options import common_options, push_option
from orch_ci.cli.task_commands import workspace_to_record
from orch_ci.engine.service import TaskService
from orch_ci.report.matrix import matrix_json


@click.command("matrix")
@click.argument("given", metavar="ID", shell_complete=completion.TASKS)
@push_option
@common_options
def command(given: str, push: bool, config: Path | None, output: str) -> None:
    """Print a task's ready units as a job matrix, on one line of JSON.

    Each job runs resume --only with its unit. A last job gathers their records and runs resume.

    \b
    orch-ci run --defer --push
    orch-ci matrix k3f9a2 --push
    """
    with workspace_to_record(config, push) as workspace:
        task_id, units = TaskService(workspace).ready_units(given)
        click.echo(matrix_json(task_id, units))

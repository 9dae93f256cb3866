from pathlib import Path

import click

from orch_ci.cli.options import common_options, emit
from orch_ci.engine.journal import Journal
from orch_ci.engine.project import open_project
from orch_ci.errors import InvalidInputError
from orch_ci.report.tasks import task_text
from orch_ci.state.store import find_task
from orch_ci.wording import printable, series


@click.command("show")
@click.argument("task_id", metavar="ID")
@click.option("--log", "stage", metavar="STAGE", help="Print all that was kept of this stage's log, and nothing else.")
@common_options
def command(task_id: str, stage: str | None, config: Path | None, output: str) -> None:
    """Show a task with its stages, findings, logs and cost. Any clear start of its id will do.

    \b
    orch-ci show k3f9a2
    orch-ci show k3f9 --log tests
    """
    with open_project(Path.cwd(), config, to_read=True) as project:
        journal = Journal.open(project, find_task(project.store, task_id))
        if stage is None:
            task = journal.result()
            emit(output, task, lambda: task_text(task, whole=True))
        elif stage in journal.task.stages:
            log = printable(journal.log_of(stage))
            emit(output, {"stage": stage, "log": log}, log.rstrip)
        else:
            raise InvalidInputError(f"The task has no stage '{stage}'. Name {series(journal.task.stages, 'or')}.")

import heapq
import shutil
from pathlib import Path
from typing import get_args

import click

from orch_ci.cli.options import common_options
from orch_ci.cli.output import emit, warn
from orch_ci.engine.tasks.listing import TaskRow, list_tasks
from orch_ci.engine.tasks.states import TaskState
from orch_ci.engine.workspace import open_workspace
from orch_ci.report.listing import status_text
from orch_ci.wording import series

_PAGE = 20


@click.command("status")
@click.option(
    "--state",
    "states",
    metavar="STATE",
    multiple=True,
    type=click.Choice(get_args(TaskState)),
    help=f"Only tasks in this state: {series(get_args(TaskState), 'or')}.",
)
@click.option(
    "--limit",
    metavar="N",
    type=click.IntRange(min=0),
    help=f"At most N; 0 for all. Default: {_PAGE} as text, all as JSON.",
)
@common_options
def command(states: tuple[str, ...], limit: int | None, config: Path | None, output: str) -> None:
    """List the recorded tasks, newest first.

    \b
    orch-ci status
    orch-ci status --state failed --state dead_letter
    """
    limit = _PAGE if limit is None and output == "text" else limit
    rows: list[TaskRow] = []
    with open_workspace(Path.cwd(), config, to_read=True) as workspace:
        lists = [list_tasks(workspace.project(root).store, states) for root in workspace.roots]
        # "~" sorts after any time, so that a damaged task is reported as soon as it is met.
        for row in heapq.merge(*lists, key=lambda row: getattr(row, "started_at", "~"), reverse=True):
            if not isinstance(row, TaskRow):
                warn(str(row))
            elif limit and len(rows) == limit:
                click.echo(f"These are the newest {limit}. Add --limit 0 for all.", err=True)
                break
            else:
                rows.append(row)
    nothing = "No task is in that state." if states else "No tasks yet. Make one with: orch-ci run"
    emit(
        output,
        {"tasks": rows},
        lambda: status_text(rows, shutil.get_terminal_size((120, 24)).columns) if rows else nothing,
    )

import heapq
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import get_args

import click

from orch_ci.cli.options import common_options
from orch_ci.cli.output import emit, warn
from orch_ci.engine.tasks.listing import TaskRow, list_tasks
from orch_ci.engine.tasks.results import caveats_for
from orch_ci.engine.tasks.states import TaskState
from orch_ci.engine.tasks.task import parse_time
from orch_ci.engine.workspace import open_workspace
from orch_ci.report.style import paint
from orch_ci.routing.task_id import short_id
from orch_ci.wording import series, shorten

_STATES = (*get_args(TaskState), "deferred")
_PAGE = 20
_MIN_DESCRIPTION_WIDTH = 20


@click.command("status")
@click.option(
    "--state",
    "states",
    metavar="STATE",
    multiple=True,
    type=click.Choice(_STATES),
    help=f"Only tasks in this state: {series(_STATES, 'or')}.",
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
    emit(output, {"tasks": rows}, lambda: _status_text(rows) if rows else nothing)


def _description(row: TaskRow) -> str:
    if row.tried_again_as:
        return f"(tried again as {short_id(row.tried_again_as)}) {row.description}"
    if row.state == "success" and row.left_out:
        return f"({', '.join(caveats_for(row.left_out))}) {row.description}"
    return row.description


def _status_text(rows: Iterable[TaskRow]) -> str:
    columns = shutil.get_terminal_size((120, 24)).columns
    cells = [
        (
            short_id(row.task_id),
            "deferred" if row.is_deferred else row.state,
            (row.head or "")[:7],
            row.pipeline or "checks only",
            parse_time(row.started_at).astimezone().strftime("%Y-%m-%d %H:%M"),
            _description(row),
        )
        for row in rows
    ]
    header = ("TASK", "STATE", "COMMIT", "PIPELINE", "STARTED", "DESCRIPTION")
    widths = {column: max(len(line[column]) for line in [header, *cells]) + 2 for column in range(5)}
    for dropped in (4, 3, 2):  # On a narrow screen, the description matters more than these.
        if columns - sum(widths.values()) < _MIN_DESCRIPTION_WIDTH:
            del widths[dropped]
    room = max(len(header[-1]), columns - sum(widths.values()))

    def line(values: Sequence[str], meanings: Sequence[str]) -> str:
        padded = (paint(values[column].ljust(width - 2), meanings[column]) for column, width in widths.items())
        return "  ".join([*padded, paint(shorten(values[-1].partition("\n")[0], room), meanings[-1])])

    return "\n".join(
        [line(header, ["dim"] * 6), *(line(each, ["bold", each[1], "dim", "", "dim", ""]) for each in cells)]
    )

"""The list of tasks as text."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from orch_ci.engine.tasks.listing import TaskRow
from orch_ci.report.style import paint
from orch_ci.routing.task_id import short_id
from orch_ci.wording import shorten


def status_text(rows: Iterable[TaskRow], columns: int) -> str:
    cells = [
        (
            short_id(row.task_id),
            row.state,
            row.pipeline or "checks only",
            _local_time(row.started_at),
            row.description,
        )
        for row in rows
    ]
    header = ("TASK", "STATE", "PIPELINE", "STARTED", "DESCRIPTION")
    widths = [max(len(line[column]) for line in [header, *cells]) for column in range(4)]
    room = max(20, columns - sum(widths) - 2 * len(widths))

    def line(values: Sequence[str], meanings: Sequence[str]) -> str:
        padded = [
            *(value.ljust(width) for value, width in zip(values, widths, strict=False)),
            shorten(values[4].partition("\n")[0], room),
        ]
        return "  ".join(map(paint, padded, meanings))

    return "\n".join([line(header, ["dim"] * 5), *(line(each, ["bold", each[1], "", "dim", ""]) for each in cells)])


def _local_time(stamp: str) -> str:
    return datetime.fromisoformat(stamp.replace("Z", "+00:00")).astimezone().strftime("%Y-%m-%d %H:%M")

"""Put the page together. It loads nothing, and runs no script but its own."""

import gzip
import hashlib
from base64 import b64encode
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

import msgspec

from orch_ci import __version__
from orch_ci.bundled import DEFAULTS
from orch_ci.markup import render
from orch_ci.report.html.figures import Figures, activity
from orch_ci.report.html.tasks import ReportRow, ReportTask
from orch_ci.routing.task_id import short_id
from orch_ci.values import replace

_ASSETS = DEFAULTS / "templates" / "report"
_SCRIPTS = ("parts.js", "list.js", "task.js", "address.js", "page.js")


def html_page(
    name: str, tasks: Sequence[ReportTask], figures: Figures, damage: Sequence[str], made: datetime, days: int | None
) -> str:
    script = "\n".join((_ASSETS / file).read_text(encoding="utf-8") for file in _SCRIPTS)
    # The details are most of the bytes, and are unpacked only for a search, or when a task is opened.
    details = gzip.compress(msgspec.json.encode({task.row.id: task.details for task in tasks}), 6, mtime=0)
    context = {
        "name": name,
        "made": made,
        "days": days,
        "version": __version__,
        "figures": figures,
        "activity": activity(tasks),
        "tasks": tasks,
        "repositories": {task.row.repository for task in tasks},
        "waiting": [task for task in tasks if task.row.id in figures.waiting],
        "dead_letters": [task for task in tasks if task.details.awaits_requeue],
        "damage": damage,
        "short_id": short_id,
        "style": (_ASSETS / "page.css").read_text(encoding="utf-8"),
        "script": script,
        "script_hash": b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # Without a "<", no text can end the element that holds it.
        "rows": msgspec.json.encode(_rows(tasks, figures)).decode().replace("<", "\\u003c"),
        "details": b64encode(details).decode(),
    }
    return render("report/page.html.j2", context)


def _rows(tasks: Sequence[ReportTask], figures: Figures) -> list[ReportRow]:
    """Tag each row with the figures that count it, so that a click on a figure lists its tasks."""
    behind = {group.name: group.tasks for group in figures.savings.groups} if figures.savings else {}
    behind["savings"] = tuple(task_id for ids in behind.values() for task_id in ids)
    for each in figures.reviewers:
        behind |= {f"{each.role} on {each.backend}: {name}": ids for name, ids in each.tasks.items()}
    names = defaultdict(list)
    for name, ids in behind.items():
        for task_id in ids:
            names[task_id].append(name)
    return [replace(task.row, figures=tuple(names[task.row.id])) for task in tasks]

"""A plan as text."""

from contextlib import suppress
from textwrap import indent

import msgspec

from orch_ci.config.problems import Validation
from orch_ci.markup import as_text
from orch_ci.planning.documents import DOCS_INDEX, DocsIndex
from orch_ci.planning.overview import Overview
from orch_ci.planning.plan import PLAN, Plan, PlanTask
from orch_ci.report.problems import validation_text
from orch_ci.report.style import paint
from orch_ci.wording import count, series, shorten

_CONFLICTS_SHOWN = 20
_HEADER = ("GROUP", "TASK", "NEEDS", "SKILL", "TITLE")


def plan_text(plan: Overview, validation: Validation) -> str:
    if not plan.tasks:
        return validation_text(validation)
    rows = [
        (str(row.group), row.id, shorten(", ".join(row.dependencies), 30) or "-", row.skill, shorten(row.title, 70))
        for row in plan.tasks
    ]
    widths = [max(map(len, column)) for column in zip(_HEADER, *rows, strict=True)]
    header, *table = ("  ".join(map(str.ljust, cells, widths)).rstrip() for cells in [_HEADER, *rows])
    in_turn = [f"  {each.first}, then {each.second}: {each.reason} (rule {each.rule})" for each in plan.conflicts]
    if rest := len(in_turn[_CONFLICTS_SHOWN:]):
        in_turn[_CONFLICTS_SHOWN:] = [f"  and {count(rest, 'more pair')}, which --format json lists"]
    sections = [
        [paint(header, "dim"), *map(paint, table)],
        [paint("In turn, though neither needs the other:", "bold"), *map(paint, in_turn)] if in_turn else [],
        [paint(str(problem)) for problem in plan.problems],
        [f"{count(len(rows), 'task')} in {count(len(plan.parallel_groups), 'group')}. Those in a group run together."],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def input_text(name: str, value: object) -> str:
    """Render a stage's input for a person who is asked to approve the stage."""
    with suppress(msgspec.ValidationError):
        if name == PLAN:
            plan = msgspec.convert(value, Plan)
            return "\n\n".join(filter(None, [plan.overview, plan.architecture_notes, *map(_task_text, plan.tasks)]))
        if name == DOCS_INDEX:
            return series(file.path for file in msgspec.convert(value, DocsIndex).files)
    return as_text(value)


def _task_text(task: PlanTask) -> str:
    details = [
        task.user_story,
        *(f"- {criterion}" for criterion in task.acceptance_criteria),
        f"writes {series(task.files) or 'any file'}" + (", destructively" if task.destructive else ""),
    ]
    if task.dependencies:
        details.append(f"needs {series(task.dependencies)}")
    return f"{task.id}  {task.title}\n" + indent("\n".join(filter(None, details)), "    ")

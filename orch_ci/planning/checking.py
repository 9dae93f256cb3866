"""Read a plan, and find every fault in it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from graphlib import CycleError

from orch_ci.config.checks.conformance import hold_to_schema
from orch_ci.config.checks.references import check_name
from orch_ci.config.document import Document, read_document
from orch_ci.config.globs import Globs
from orch_ci.config.problems import Validation
from orch_ci.planning.plan import PLAN, Plan, PlanTask, Where, build_plan, covers, written_tasks
from orch_ci.planning.safety import Schedule, ancestors, schedule

MOST_TASKS = 200
_MOST_STARS = 4


@dataclass(frozen=True)
class CheckedPlan:
    """It has a plan and a schedule unless the validation has errors."""

    validation: Validation
    plan: Plan | None = None
    schedule: Schedule | None = None


def check_plan(file: str, content: bytes, protected: Sequence[str], project: str = "") -> CheckedPlan:
    """``project`` is the folder that the plan must keep to, if any."""
    document = read_document(file, content)
    _unwrap(document)
    if document.data is not None:
        hold_to_schema(document, "plan")
    plan = arranged = None
    if not _validation(document).errors:
        plan = build_plan(document.data)
        places = [where for where, _ in written_tasks(document.data)]
        if _check_size(plan, document):
            for where, task in zip(places, plan.tasks, strict=True):
                _check_task(task, plan, document, where)
                _check_files(task, Globs(protected), project, document, where)
        if not _validation(document).errors and _check_acyclic(plan, document, places):
            arranged = schedule(plan)
            _check_parallel(plan, arranged, document, places)
    return CheckedPlan(_validation(document), plan if arranged else None, arranged)


def _unwrap(document: Document) -> None:
    """A planner's whole answer, ``{"plan": ...}``, serves as the plan."""
    if isinstance(document.data, dict) and isinstance(document.data.get(PLAN), dict):
        document.data, document.root = document.data[PLAN], document.node((PLAN,))


def _validation(document: Document) -> Validation:
    # Planners add keys of their own, and nothing is lost by that.
    problems = {problem for problem in document.problems if problem.rule != "unknown-key" or "mean" in problem.message}
    return Validation(tuple(sorted(problems)), (document.file,))


def _check_size(plan: Plan, document: Document) -> bool:
    if not plan.tasks:
        document.report(
            (), "missing-key", 'the plan has no task\nList them under "tasks", each with an id and a title.'
        )
    elif len(plan.tasks) > MOST_TASKS:
        document.report((), "too-large", f"the plan has {len(plan.tasks):,} tasks\nIt takes {MOST_TASKS} at most.")
    return 0 < len(plan.tasks) <= MOST_TASKS


def _check_task(task: PlanTask, plan: Plan, document: Document, where: Where) -> None:
    if plan.by_id[task.id] is not task:
        times = Counter(each.id for each in plan.tasks)[task.id]
        document.report((*where, "id"), "duplicate-task", f'{times} tasks are called "{task.id}"\nRename all but one.')
    for name in task.dependencies:
        check_name(document, (*where, "dependencies"), "task", name, plan.by_id)
    for name in task.parallelizable_with:
        check_name(document, (*where, "parallelizable_with"), "task", name, plan.by_id, instead="It is ignored.")


def _check_files(task: PlanTask, protected: Globs, project: str, document: Document, where: Where) -> None:
    for path in task.files:
        if path.startswith("/") or path[1:2] == ":" or not {"..", ".git"}.isdisjoint(path.split("/")) or path == ".":
            fault = "is not one of the repository's files\nName each by its path from the repository's root."
        elif path.count("*") > _MOST_STARS:
            fault = f"has over {_MOST_STARS} stars\nName the files, or their folder."
        elif project and not covers(project, path):
            fault = f"is outside the project\nStart each path with {project}/."
        elif path in protected:
            fault = "is protected, so no agent may edit it\nLeave it out, for a person to change."
        else:
            continue
        document.report(where, "bad-path", f'"{path}" in {task.id} {fault}')


def _check_acyclic(plan: Plan, document: Document, places: list[Where]) -> bool:
    try:
        return bool(ancestors(plan))
    except CycleError as error:
        cycle = error.args[1][::-1]
        where = (*places[list(plan.by_id).index(cycle[0])], "dependencies")
        document.report(where, "cycle", f"tasks wait for each other: {' needs '.join(cycle)}\nDrop one dependency.")
        return False


def _check_parallel(plan: Plan, arranged: Schedule, document: Document, places: list[Where]) -> None:
    reasons = {frozenset((each.first, each.second)): f"{each.reason} (rule {each.rule})" for each in arranged.conflicts}
    reasons |= {
        frozenset((name, need)): f"{name} needs {need}" for name, needs in ancestors(plan).items() for need in needs
    }
    for where, task in zip(places, plan.tasks, strict=True):
        for name in task.parallelizable_with:
            if reason := reasons.get(frozenset((task.id, name))):
                message = f"{task.id} cannot run beside {name}: {reason}\nThey go in turn."
                document.report((*where, "parallelizable_with"), "not-parallel", message, "warning")

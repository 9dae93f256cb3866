"""Read a plan, find every fault in it, and lay it out for ``plan check``."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from msgspec import Struct
from yaml import MappingNode, ScalarNode

from orch_ci.config.document import Document, read_document
from orch_ci.config.globs import Globs
from orch_ci.config.problems import Level, Validation
from orch_ci.config.validators.references import check_name
from orch_ci.config.validators.schema import validate_schema
from orch_ci.planning.normalise import normalise_plan
from orch_ci.planning.plan import PLAN, Plan, PlanTask, Where, build_plan, covers, written_tasks
from orch_ci.planning.safety import Schedule, ancestors, schedule
from orch_ci.wording import shorten

MOST_TASKS = 200
_MOST_STARS = 4
_MOST_ERRORS = 1000


class CheckedPlan(Struct, frozen=True):
    """The result of a check. ``plan`` and ``schedule`` are None if the validation has errors."""

    validation: Validation
    plan: Plan | None = None
    schedule: Schedule | None = None


def check_plan(file: str, content: bytes, protected: Sequence[str], project: str = "") -> CheckedPlan:
    """Read and check a plan. ``project`` is the folder that its files must keep to, if any."""
    document = _PlanDocument(**vars(read_document(file, content)))
    _unwrap(document)
    document.data = normalise_plan(document.data)
    plan = _checked_tasks(document, Globs(protected), project) if document.data is not None else None
    if not plan or not _validation(document).ok:
        return CheckedPlan(_validation(document))
    arranged = schedule(plan)
    _check_parallel(plan, arranged, document)
    return CheckedPlan(_validation(document), plan, arranged)


@dataclass
class _PlanDocument(Document):
    """A document whose problems name their task, since a planner is told of them without their lines."""

    task_ids: Mapping[Where, str] = field(default_factory=dict)

    def report(
        self, where: Sequence[str | int], rule: str, message: str, level: Level = "error", *, key: bool = False
    ) -> None:
        name = self.task_ids.get(tuple(where[:2])) or self.task_ids.get(tuple(where[:4]))
        super().report(where, rule, f"{shorten(name, 40)}: {message}" if name else message, level, key=key)


def _unwrap(document: Document) -> None:
    """Accept a planner's whole answer, ``{"plan": ...}``, or a bare list of tasks, as the plan."""
    data = document.data
    if isinstance(data, dict) and not data.get("tasks") and not data.get("phases"):
        inner = (key for key, value in data.items() if key.lower().endswith(PLAN) and isinstance(value, dict | list))
        if name := next(inner, None):
            document.data, document.root = data[name], document.node((name,))
    if isinstance(document.data, list) and (root := document.root):
        is_phased = all(isinstance(each, dict) and "tasks" in each for each in document.data)
        key = ScalarNode("", "phases" if is_phased else "tasks", root.start_mark)
        document.data, document.root = {key.value: document.data}, MappingNode("", [(key, root)], root.start_mark)


def _validation(document: Document) -> Validation:
    # Planners add keys of their own, so only an unknown key that looks like a typo is worth a warning.
    problems = set(document.problems) - document.extra_key_warnings
    return Validation(tuple(sorted(problems)), (document.file,))


def _checked_tasks(document: _PlanDocument, protected: Globs, project: str) -> Plan | None:
    data = document.data if isinstance(document.data, dict) else {}
    document.task_ids = {where: task.get("id", "") for where, task, _ in written_tasks(data)}
    if (size := len(document.task_ids)) > MOST_TASKS:
        document.report((), "too-large", f"the plan has {size:,} tasks\nIt takes {MOST_TASKS} at most.")
        return None
    plan = build_plan(data)  # First, since validation drops the faulty values, and the lists that hold them.
    validate_schema(document, "plan")
    if not plan.tasks and _validation(document).ok:
        advice = 'List them under "tasks", each with an id and a title.'
        document.report((), "missing-key", f"the plan has no task\n{advice}")
    for where, task in zip(document.task_ids, plan.tasks, strict=True):
        _check_names(task, plan, document, where)
        _check_files(task, protected, project, document, where)
        if sum(problem.severity == "error" for problem in document.problems) > _MOST_ERRORS:
            break
    _check_acyclic(plan, document)
    return plan


def _check_names(task: PlanTask, plan: Plan, document: Document, where: Where) -> None:
    if task.id and plan.by_id[task.id] is not task:
        times = Counter(each.id for each in plan.tasks)[task.id]
        document.report((*where, "id"), "duplicate-task", f"{times} tasks have this id\nRename all but one.")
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
        document.report(where, "bad-path", f'"{path}" {fault}')


def _check_acyclic(plan: Plan, document: _PlanDocument) -> None:
    """Report every cycle. Each is removed once it is reported, so that the next shows."""
    needs = {task.id: task.dependencies for task in plan.tasks}
    place_of = {name: where for where, name in document.task_ids.items()}
    while True:
        try:
            return TopologicalSorter(needs).prepare()
        except CycleError as error:
            cycle = error.args[1][::-1]
        message = f"tasks wait for each other: {' needs '.join(cycle)}\nDrop one dependency."
        document.report((*place_of[cycle[0]], "dependencies"), "cycle", message)
        needs = {name: each for name, each in needs.items() if name not in cycle}


def _check_parallel(plan: Plan, arranged: Schedule, document: _PlanDocument) -> None:
    reasons = {frozenset((each.first, each.second)): f"{each.reason} (rule {each.rule})" for each in arranged.conflicts}
    for name, needs in ancestors(plan).items():
        reasons |= {frozenset((name, need)): f"{name} needs {need}" for need in needs}
    for where, task in zip(document.task_ids, plan.tasks, strict=True):
        for name in task.parallelizable_with:
            if reason := reasons.get(frozenset((task.id, name))):
                message = f"it cannot run beside {name}: {reason}\nThey go in turn."
                document.report((*where, "parallelizable_with"), "not-parallel", message, "warning")

"""A plan: small tasks, the files that each writes, and what each needs first."""

from collections.abc import Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct

from orch_ci.model_words import means_none
from orch_ci.planning.normalise import ids

PLAN = "plan"  # The name of the output that holds one.
Where = tuple[str | int, ...]


class PlanTask(Struct, frozen=True, dict=True):
    id: str
    title: str
    user_story: str = ""
    acceptance_criteria: tuple[str, ...] = ()
    files_to_create: tuple[str, ...] = ()
    files_to_modify: tuple[str, ...] = ()
    test_files: tuple[str, ...] = ()
    touches: tuple[str, ...] = ()  # Files that the plan does not sort into the three above.
    test_strategy: str = ""
    dependencies: tuple[str, ...] = ()
    parallelizable_with: tuple[str, ...] = ()
    destructive: bool = False
    rollback_test: str = ""

    @cached_property
    def files(self) -> tuple[str, ...]:
        """List every file that the task may write. If there is none, it may write anything."""
        return tuple(dict.fromkeys([*self.files_to_create, *self.files_to_modify, *self.touches, *self.test_files]))


class Plan(Struct, frozen=True, dict=True):
    tasks: tuple[PlanTask, ...]
    overview: str = ""
    architecture_notes: str = ""

    @cached_property
    def by_id(self) -> dict[str, PlanTask]:
        return {task.id: task for task in self.tasks}


def written_tasks(data: dict[str, Any]) -> Iterator[tuple[Where, dict[str, Any], dict[str, Any]]]:
    """Yield each task of a normalised plan, after its position and before its phase, which may be empty."""
    for where, task in _entries(data, "tasks"):
        yield where, task, {}
    for place, phase in _entries(data, "phases"):
        for where, task in _entries(phase, "tasks"):
            yield (*place, *where), task, phase


def build_plan(data: dict[str, Any]) -> Plan:
    """Build the plan even from faulty data, so that one pass finds every fault. A missing key is empty."""
    written = [({"id": "", "title": "", **task}, phase) for _, task, phase in written_tasks(data)]
    members: dict[str, list[str]] = {}  # To need a phase is to need each of its tasks.
    for task, phase in written:
        for name in {phase[key] for key in ("id", "name") if key in phase}:
            members.setdefault(name, []).append(task["id"])
    by_title, by_id = ({task[key]: [task["id"]] for task, _ in written} for key in ("title", "id"))
    for_tasks, for_phases = by_title | members | by_id, by_id | members  # Numbered from 1, both have a "1".
    graph = data["dependencies"] if isinstance(data.get("dependencies"), dict) else {}  # Listed outside the tasks.

    def needs(task: dict[str, Any], phase: dict[str, Any]) -> list[str]:
        own = _resolve([*task["dependencies"], *ids(graph.get(task["id"]))], for_tasks)
        return list(dict.fromkeys([*own, *_resolve(phase.get("dependencies", ()), for_phases)]))

    tasks = [
        {**task, "dependencies": needs(task, phase), "destructive": bool(task.get("destructive"))}
        for task, phase in written
    ]
    return msgspec.convert({**data, "tasks": tasks}, Plan)


def covers(written: str, path: str) -> bool:
    """Tell whether a plan's file, folder or pattern includes the path. Only ``*`` is special, not ``[id]``."""
    pattern = written.casefold().replace("[", "[[]").replace("?", "[?]").replace("**/", "*")
    return any(fnmatchcase(path.casefold(), each) for each in (pattern, f"{pattern}/*"))


def _entries(holder: dict[str, Any], key: str) -> Iterator[tuple[Where, dict[str, Any]]]:
    entries = holder[key] if isinstance(holder.get(key), list) else []
    return (((key, index), entry) for index, entry in enumerate(entries) if isinstance(entry, dict))


def _resolve(names: Iterable[str], known: Mapping[str, list[str]]) -> Iterator[str]:
    """Yield the task ids that these names stand for. An unknown name may be several, separated by commas."""
    for name in names:
        for part in [name] if name in known else map(str.strip, name.split(",")):
            yield from known.get(part, [part] if part and not means_none(part) else [])

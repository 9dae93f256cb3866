"""A plan: small tasks, the files that each writes, and what each needs first."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from posixpath import normpath
from typing import Any

import msgspec

PLAN = "plan"  # The name of the output that holds one.
Where = tuple[str | int, ...]
_OTHER_NAMES = {"depends_on": "dependencies", "files": "touches", "description": "user_story"}
_OF_A_PHASE = ("id", "name", "dependencies", "depends_on")
_LISTS = ("acceptance_criteria", "dependencies", "parallelizable_with")
_PATH_LISTS = ("files_to_create", "files_to_modify", "test_files", "touches")


@dataclass(frozen=True)
class PlanTask:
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
        """All that it may write. With none, it may write anything."""
        return tuple(dict.fromkeys([*self.files_to_create, *self.files_to_modify, *self.touches, *self.test_files]))


@dataclass(frozen=True)
class Plan:
    tasks: tuple[PlanTask, ...]
    overview: str = ""
    architecture_notes: str = ""

    @cached_property
    def by_id(self) -> dict[str, PlanTask]:
        return {task.id: task for task in self.tasks}


def written_tasks(data: dict[str, Any]) -> Iterator[tuple[Where, dict[str, Any]]]:
    """Each task of a plan that fits the schema, and where it stands."""
    for index, task in enumerate(data.get("tasks", ())):
        yield ("tasks", index), task
    for number, phase in enumerate(data.get("phases", ())):
        for index, task in enumerate(phase.get("tasks", ())):
            yield ("phases", number, "tasks", index), task


def build_plan(data: dict[str, Any]) -> Plan:
    phases = [
        _in_one_spelling({key: phase[key] for key in _OF_A_PHASE if key in phase}) for phase in data.get("phases", ())
    ]
    placed = [
        (phases[int(where[1])] if where[2:] else {}, _in_one_spelling(task)) for where, task in written_tasks(data)
    ]
    members: dict[str, list[str]] = {}  # To need a phase is to need each of its tasks.
    for phase, task in placed:
        for name in {phase[key] for key in ("id", "name") if key in phase}:
            members.setdefault(name, []).append(task["id"])
    tasks, ids = [], {task["id"] for _, task in placed}
    for phase, task in placed:
        own = (
            each
            for name in task.get("dependencies", ())
            for each in ([name] if name in ids else members.get(name, _listed(name)))
        )
        inherited = (each for name in phase.get("dependencies", ()) for each in members.get(name, _listed(name)))
        tasks.append({**task, "dependencies": list(dict.fromkeys([*own, *inherited]))})
    notes = {key: _prose(data.get(key, "")) for key in ("overview", "architecture_notes")}
    return msgspec.convert({**notes, "tasks": tasks}, Plan)


def covers(written: str, path: str) -> bool:
    """Whether a plan's file, folder or pattern takes in this path. Only a star is special: ``[id].tsx`` is a name."""
    pattern = written.casefold().replace("[", "[[]").replace("?", "[?]").replace("**/", "*")
    return any(fnmatchcase(path.casefold(), each) for each in (pattern, f"{pattern}/*"))


def _in_one_spelling(task: dict[str, Any]) -> dict[str, Any]:
    lists: dict[str, list[str]] = {}
    spelled = {}
    for key, value in sorted(task.items(), key=lambda item: item[0] not in _OTHER_NAMES):
        name = _OTHER_NAMES.get(key, key)
        if name in _LISTS or name in _PATH_LISTS:
            items = map(str, value if isinstance(value, list) else [value])
            lists.setdefault(name, []).extend(map(_path if name in _PATH_LISTS else str, filter(str.strip, items)))
        else:
            spelled[name] = value if name == "destructive" else _prose(value)
    return {**spelled, **{name: list(dict.fromkeys(items)) for name, items in lists.items()}}


def _path(written: str) -> str:
    """Planners put it in backticks, or add a remark such as "(new)"."""
    return normpath(re.sub(r" \([^()/]*\)$", "", written.strip()).strip("`").replace("\\", "/"))


def _listed(names: str) -> list[str]:
    return [name for name in map(str.strip, names.split(",")) if name.lower() not in ("", "none")]


def _prose(value: object) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else str(value)

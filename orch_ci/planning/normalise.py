"""Bring a plan, in any of the shapes that planners write, to the one that the schema describes.

What makes no sense is left as it is, for the schema to name.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from posixpath import normpath
from typing import Any

from orch_ci.model_words import BOOLEANS, ensure_list, means_none, snake_case
from orch_ci.wording import printable

_CREATED, _MODIFIED, _TESTS, _OTHERS = "files_to_create", "files_to_modify", "test_files", "touches"
# By the verb in a key such as "files_to_add", in a key below "files", or in an entry's "action".
_FILE_LISTS = {
    **dict.fromkeys(["create", "created", "add", "added", "new"], _CREATED),
    **dict.fromkeys(["modify", "modified", "edit", "update", "change"], _MODIFIED),
    **dict.fromkeys(["test", "tests"], _TESTS),
    **dict.fromkeys(["", "touch", "touches", "affected", "delete", "deleted", "remove"], _OTHERS),
}
_ONLY_READ = ("read", "reference", "references", "context")
_PATH_KEYS = ("path", "file", "file_path", "filepath", "filename", "name")
_ACTION_KEYS = ("action", "change_type", "operation", "type")
_DEPENDENCY_KEYS = ("dependencies", "depends_on", "depends", "deps", "blocked_by")
# A synonym counts only where the proper key is absent.
_SYNONYMS = {"task_id": "id", "name": "title", "description": "user_story"}
_REMARK = re.compile(r" \([^()]*\)$|(?<=\w)(\.\w+|/)`?(?::| [-–—]) .*", re.S)


def normalise_plan(written: Any) -> Any:
    if not isinstance(written, dict):
        return written
    plan = _with_tasks(written)
    plan |= {key: _prose(plan[key]) for key in ("overview", "architecture_notes") if key in plan}
    return plan | ({"phases": _read_each(plan["phases"], _phase)} if "phases" in plan else {})


def ids(value: Any) -> list[str]:
    """Read ids from one id, a list of them, or entries such as ``{"id": "T1", "reason": ...}``."""
    found = []
    for entry in ensure_list(value):
        inner = _first(_snake_keys(entry), ("id", "task_id", "task")) if isinstance(entry, dict) else None
        found.append(_prose(inner or entry))
    return list(dict.fromkeys(filter(None, found)))


def _phase(written: dict[str, Any]) -> dict[str, Any]:
    phase = _with_dependencies(_with_tasks(written))
    names = {"id": _first(phase, ("id", "phase_id", "phase")), "name": _first(phase, ("name", "title"))}
    return phase | {key: _prose(name) for key, name in names.items() if name is not None}


def _with_tasks(written: dict[str, Any]) -> dict[str, Any]:
    holder = _snake_keys(written)
    if "phases" not in holder and "tasks" not in holder and "subtasks" in holder:
        holder["tasks"] = holder.pop("subtasks")
    return holder | ({"tasks": _read_each(holder["tasks"], _task)} if "tasks" in holder else {})


def _task(written: dict[str, Any]) -> dict[str, Any]:
    task: dict[str, Any] = {}
    for key, value in _with_dependencies(_snake_keys(written)).items():
        if kind := _file_list(key):
            for name, path in _files(value, kind):
                task.setdefault(name, []).append(path)
        else:
            task[key] = value
    task |= {name: list(dict.fromkeys(task[name])) for name in task.keys() & _FILE_LISTS.values()}
    for other, key in _SYNONYMS.items():
        if other in task:
            task.setdefault(key, task.pop(other))
    readers: dict[str, Callable[[Any], Any]] = {
        **dict.fromkeys(["id", "title", "user_story", "test_strategy"], _prose),
        "acceptance_criteria": lambda value: list(filter(None, map(_prose, ensure_list(value)))),
        "parallelizable_with": ids,
        "destructive": lambda value: {**BOOLEANS, "1": True, "0": False}.get(str(value).strip().lower(), value),
        "rollback_test": lambda value: _path(_prose(value)),
    }
    return task | {key: read(task[key]) for key, read in readers.items() if key in task}


def _with_dependencies(holder: dict[str, Any]) -> dict[str, Any]:
    needs = ids([each for key in _DEPENDENCY_KEYS for each in ensure_list(holder.get(key))])
    return {key: value for key, value in holder.items() if key not in _DEPENDENCY_KEYS} | {"dependencies": needs}


def _file_list(key: str) -> str | None:
    """Return the list of files that a task's key stands for, if it names files to write."""
    verb, is_about_files = re.subn(r"^files(_to_|_|$)|_files$", "", key)
    return _FILE_LISTS.get(verb) if is_about_files or key == _OTHERS else None


def _files(value: Any, kind: str) -> Iterator[tuple[str, str]]:
    """Yield the name of the list that each path belongs in, and the path."""
    for entry in ensure_list(value):
        if isinstance(entry, dict):
            yield from _described_files(entry, kind)
        else:
            paths = map(_path, re.split(r",\s+|\n", _without_remark(_prose(entry))))
            yield from ((kind, path) for path in paths if path and not means_none(path))


def _described_files(entry: dict[str, Any], kind: str) -> Iterator[tuple[str, str]]:
    """Read the files in ``{"path": PATH, "action": VERB}``, ``{VERB: PATHS}`` or ``{PATH: REMARK}``."""
    keys = _snake_keys(entry)
    if path := _first(keys, _PATH_KEYS):
        entry = {str(_first(keys, _ACTION_KEYS) or ""): [path]}
    for key, value in entry.items():
        verb = snake_case(key).removeprefix("to_")
        if verb in _ONLY_READ:
            continue
        if verb in _FILE_LISTS or isinstance(value, list):
            yield from _files(value, _FILE_LISTS.get(verb, kind) if kind == _OTHERS else kind)
        else:
            yield from _files(key, kind)


def _path(written: str) -> str:
    path = _without_remark(written.strip()).strip("`").replace("\\", "/")
    return path and normpath(path)


def _without_remark(path: str) -> str:
    """Strip the remark from ``a.py (new)`` or ``a.py: add a route``."""
    return _REMARK.sub(lambda found: found[1] or "", path)


def _read_each(entries: Any, read: Callable[[dict[str, Any]], dict[str, Any]]) -> Any:
    """Read each task or phase, from a list or from a mapping by id."""
    if isinstance(entries, dict) and all(isinstance(entry, dict) for entry in entries.values()):
        entries = [{"id": name, **entry} for name, entry in entries.items()]
    if not isinstance(entries, list):
        return entries
    return [read(entry) if isinstance(entry, dict) else entry for entry in entries]


def _prose(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_prose(each)}" for key, each in value.items())
    if isinstance(value, list):
        return "\n".join(map(_prose, value))
    return "" if value is None else printable(str(value)).strip()


def _snake_keys(written: Mapping[str, Any]) -> dict[str, Any]:
    return {snake_case(key): value for key, value in written.items()}


def _first(entry: Mapping[str, Any], keys: tuple[str, ...]) -> Any:
    return next((entry[key] for key in keys if entry.get(key) is not None), None)

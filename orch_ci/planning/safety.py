"""Schedule a plan's tasks in groups that may run together, going only by what the plan says of each."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from graphlib import TopologicalSorter
from posixpath import basename, dirname

from msgspec import Struct

from orch_ci.config.lock_files import is_lock_file
from orch_ci.planning.plan import Plan, PlanTask, covers

_MIGRATIONS = re.compile(r"(^|/)(migrations?|migrate|alembic)(/|$)", re.I)
_MANIFEST = re.compile(r"package\.json|pyproject\.toml|requirements.*\.(txt|in)|go\.mod|Cargo\.toml|Gemfile|.*\.lock")


class Conflict(Struct, frozen=True):
    """The reason why two tasks run in turn, though neither depends on the other."""

    first: str
    second: str
    rule: str
    reason: str


class Schedule(Struct, frozen=True):
    groups: tuple[tuple[str, ...], ...]
    conflicts: tuple[Conflict, ...]

    def after(self, task_id: str) -> tuple[str, ...]:
        """Return the tasks that this one waits for because of a conflict."""
        return tuple(conflict.first for conflict in self.conflicts if conflict.second == task_id)


def schedule(plan: Plan) -> Schedule:
    """Put each task of an acyclic plan in the first group that is safe, after those that make files that it uses."""
    earlier = ancestors(plan)
    for maker in plan.tasks:
        for user in plan.tasks:
            if user is not maker and user.id not in earlier[maker.id] and _created_file_used(user, maker):
                _put_before(earlier, maker.id, user.id)
    declared = ancestors(plan)
    group_of: dict[str, int] = {}
    conflicts: list[Conflict] = []
    for task in sorted(plan.tasks, key=lambda task: len(earlier[task.id])):
        others = (plan.by_id[name] for name in group_of if name not in declared[task.id])
        found = {other.id: [*_broken_rules(other, task), *_broken_rules(task, other)] for other in others}
        faults = {name: min(rules) for name, rules in found.items() if rules}
        group = max((group_of[name] + 1 for name in earlier[task.id]), default=0)
        while group in map(group_of.get, faults):
            group += 1
        group_of[task.id] = group
        for name, fault in faults.items():
            first, second = sorted([name, task.id], key=group_of.__getitem__)
            conflicts.append(Conflict(first, second, *fault))
    groups = (tuple(name for name in plan.by_id if group_of[name] == at) for at in sorted(set(group_of.values())))
    return Schedule(tuple(groups), tuple(conflicts))


def ancestors(plan: Plan) -> dict[str, set[str]]:
    """Map each task to all that it needs, directly or not. Raises ``CycleError``."""
    found: dict[str, set[str]] = {}
    for name in TopologicalSorter({task.id: task.dependencies for task in plan.tasks}).static_order():
        needs = plan.by_id[name].dependencies
        found[name] = set(needs).union(*map(found.__getitem__, needs))
    return found


def _put_before(earlier: dict[str, set[str]], first: str, second: str) -> None:
    for name, before in earlier.items():
        if name == second or second in before:
            before |= {first, *earlier[first]}


def _broken_rules(one: PlanTask, other: PlanTask) -> Iterator[tuple[str, str]]:
    if not one.files:
        yield "A", f"{one.id} names no files, so it may write any"
    if shared := next((path for path in one.files if any(covers(each, path) for each in other.files)), None):
        yield "A", f"both write {shared}"
    if made := _created_file_used(one, other):
        yield "B", f"{one.id} uses {made}, which {other.id} makes"
    if needed := _mentioned(other.files, one.test_strategy):
        yield "C", f"{one.id} is verified through {needed}, which {other.id} writes"
    if all(any(map(_MIGRATIONS.search, task.files)) for task in (one, other)):
        yield "D", "both write migrations, which can be undone only in order"
    if read := _mentioned([*other.files_to_modify, *other.touches], _story(one)):
        yield "E", f"{one.id} reads {read}, which {other.id} changes"
    if not _manifest_folders(one).isdisjoint(_manifest_folders(other)):
        yield "E", "both change the same project's dependencies"
    if one.destructive and one.rollback_test not in one.test_files:
        yield "F", f"{one.id} is destructive, and no rollback_test proves that it can be undone"


def _created_file_used(user: PlanTask, maker: PlanTask) -> str | None:
    edited = (path for path in maker.files_to_create if path in user.files and path not in user.files_to_create)
    return next(edited, None) or _mentioned(maker.files_to_create, _story(user))


def _story(task: PlanTask) -> str:
    return "\n".join([task.title, task.user_story, *task.acceptance_criteria])


def _mentioned(paths: Iterable[str], text: str) -> str | None:
    """Return the first path that the text gives whole, or by its file's name. A bare folder name does not count."""
    return next((path for path in paths if not _path_words(text).isdisjoint((path, basename(path)))), None)


@lru_cache(maxsize=1024)
def _path_words(text: str) -> frozenset[str]:
    words = (word.removeprefix("./").rstrip(".") for word in re.findall(r"[\w./-]+", text))
    return frozenset(word for word in words if "." in word or "/" in word)


def _manifest_folders(task: PlanTask) -> set[str]:
    return {dirname(path) for path in task.files if _MANIFEST.fullmatch(basename(path)) or is_lock_file(path)}

"""The Markdown pages in the record: a task's page, and its dead letter."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import yaml

from orch_ci.engine.tasks.progress import progress_of
from orch_ci.engine.tasks.results import TaskResult
from orch_ci.engine.tasks.task import Task
from orch_ci.engine.tasks.unit_id import UnitId
from orch_ci.markup import render
from orch_ci.routing.task_id import short_id
from orch_ci.wording import count

CHECKSUM_KEY = "checksum"
# A page is written at every transition. To list every stage each time would cost the square of their number.
_MOST_STAGES_IN_PROGRESS = 50
_WORD = re.compile(r"\w([\w.:-]*\w)?", re.ASCII)
_resolve: Callable[..., str] = yaml.resolver.Resolver().resolve
_Dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)


def task_page(task: Task, result: Callable[[], TaskResult]) -> str:
    front_matter = _front_matter(task)
    if task.is_in_progress and len(task.stages) > _MOST_STAGES_IN_PROGRESS:
        return _page("task-progress.md.j2", front_matter, {"description": task.definition.description, **front_matter})
    return _page("task.md.j2", front_matter, {"task": result()})


def _front_matter(task: Task) -> dict[str, Any]:
    definition, route, progress = task.definition, task.definition.route, progress_of(task)
    called = (stage.agent for stage in task.outline if stage.agent and task.stages[stage.id].usage.agent_calls)
    front_matter: dict[str, Any] = {
        "format_version": definition.format_version,
        "entity_name": f"session.current.task.{short_id(task.id)}",
        "namespace": "session.current",
        "category": "request" if definition.request else "change",
        "task_id": task.id,
        "task_type": route.task_type,
        "pipeline": route.pipeline,
        "current_stage": progress.current,
        "state": task.state,
        "agents_used": list(dict.fromkeys(UnitId.parse(agent).base for agent in called)),
        "stages_completed": progress.completed,
        "stages_remaining": progress.remaining,
        "retry_count": task.retry_count,
        "max_retries": definition.max_retries,
        "started_at": definition.started_at,
        "updated_at": task.updated_at or definition.started_at,
        "tags": definition.tags,
        "status": "closed" if task.has_ended else "active",
    }
    if definition.subtasks:
        front_matter["subtasks"] = [subtask.task_id for subtask in definition.subtasks]
        front_matter["completed_subtasks"] = task.completed_subtasks
    return front_matter


def dead_letter_page(task: Task, result: TaskResult) -> str:
    failed = next((stage for stage in result.stages if stage.state == "failed"), None)
    chain, attempts = [], Counter[str]()
    for failure in task.failures:
        name = failure.stage or ""
        attempts[name] += 1
        error = f"{failure.error_kind}: {failure.cause}"
        chain.append({"stage": name, "attempt": attempts[name], "error": error, "timestamp": failure.at})
    backends = dict.fromkeys(failure.backend for failure in task.failures if failure.backend)
    strategies = [count(task.retry_count, "retry", "retries")] if task.retry_count else []
    for name, run in task.stages.items():
        if run.rounds:
            strategies.append(f"{count(run.rounds, 'round')} of feedback from {name}")
    strategies += [f"the back end {backend}" for backend in backends]
    front_matter = {
        "format_version": task.definition.format_version,
        "original_task_id": task.id,
        "failed_stage": failed.id if failed else None,
        "retry_count": task.retry_count,
        "failure_chain": chain,
        "strategies_attempted": strategies,
        "tags": task.definition.tags,
        "created_at": task.updated_at,
    }
    context = {"task": result, "failed": failed, "chain": chain, "short": short_id(task.id)}
    return _page("dead-letter.md.j2", front_matter, context)


def checksum(body: str) -> str:
    """Return the checksum that reveals an edit to a page, even if a later version words the page differently."""
    return f"sha256-{hashlib.sha256(body.encode()).hexdigest()[:16]}"


def _page(template: str, front_matter: dict[str, Any], context: dict[str, Any]) -> str:
    body = render(template, context)
    header = "".join(_yaml_entry(key, value) for key, value in {**front_matter, CHECKSUM_KEY: checksum(body)}.items())
    return f"---\n{header}---\n\n{body}"


def _yaml_entry(key: str, value: Any) -> str:
    if not isinstance(value, list | tuple):
        return _scalar_entry(key, value)
    if value and not isinstance(value[0], str):
        return _dump({key: list(value)}, None)
    return f"{key}: [{', '.join(map(_item, value))}]\n"


@lru_cache(maxsize=100, typed=True)
def _scalar_entry(key: str, value: object) -> str:
    if isinstance(value, str) and _WORD.fullmatch(value):
        return f"{key}: {_word(value)}\n"
    return _dump({key: value}, False)


@lru_cache(maxsize=5000)
def _item(text: str) -> str:
    return _word(text) if _WORD.fullmatch(text) and ":" not in text else _dump([text], True).strip()[1:-1]


def _word(text: str) -> str:
    """Quote a word as the YAML writer would. That is slow to set up, and a page is written at every transition."""
    return text if _resolve(yaml.ScalarNode, text, (True, False)).endswith(":str") else f"'{text}'"


def _dump(data: object, inline: bool | None) -> str:
    return yaml.dump(
        data, Dumper=_Dumper, sort_keys=False, default_flow_style=inline, allow_unicode=True, width=1 << 20
    )

"""The protocol that every store keeps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from orch_ci.errors import InvalidInputError, NoSuchTaskError
from orch_ci.wording import series

EVENTS = "events.jsonl"


@dataclass(frozen=True)
class Entry:
    """One step in a task's life, stored whole or not at all.

    One with no events only writes its files. It overtakes nobody, so it can renew a claim but not make one.
    """

    task_id: str
    started_at: str
    seen: int  # How many events the writer knows of. With none, the entry creates the task.
    events: tuple[str, ...]
    page: str  # The task file that people read, as it is after these events.
    summary: str
    files: Mapping[str, str] = field(default_factory=dict)
    dead_letters: Mapping[str, str | None] = field(default_factory=dict)  # By task id. None removes one.


class OvertakenError(Exception):
    """Another writer has added to the task since it was read. Nothing was stored."""


class Store(Protocol):
    def append(self, entry: Entry) -> None:
        """Raises ``OvertakenError`` unless the task has exactly ``entry.seen`` events."""

    def refresh(self) -> None:
        """Let later reads see what other machines have pushed. It costs a fetch, and nothing unless pushing."""

    def read(self, task_id: str, name: str) -> str | None:
        """One of a task's files, such as ``EVENTS``."""

    def page(self, task_id: str) -> str | None: ...

    def dead_letter(self, task_id: str) -> str | None: ...

    def ids(self, start: str) -> list[str]:
        """The ids that begin like this."""

    def newest_first(self) -> Iterator[str]:
        """Every id. The first few cost the same however many there are."""

    def close(self) -> None: ...


def find_task(store: Store, given: str) -> str:
    """The one task whose id starts like this, with or without ``task-``."""
    start = given.strip().lower()
    found = store.ids(start if start.startswith("task-") else f"task-{start}") if start else []
    if not found:
        raise NoSuchTaskError(f"There is no task '{given}'. Run orch-ci status to list them.")
    if len(found) > 1:
        raise InvalidInputError(f"'{given}' fits {series(found, most=5)}. Give more of the id.")
    return found[0]

"""The interface that every store implements, and the values that pass through it."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Protocol

from msgspec import Struct

from orch_ci.errors import InvalidInputError, NoSuchTaskError, UnavailableError
from orch_ci.wording import series

EVENTS = "events.jsonl"


class TaskUpdate(Struct, frozen=True):
    """One step in a task's life, stored whole or not at all.

    An update with no events only writes its files. It conflicts with no writer, so it can renew a claim but not make
    one.
    """

    task_id: str
    started_at: str
    seen: int  # How many events the writer knows of. With none, the update creates the task.
    events: tuple[str, ...]
    page: str  # The task file that people read, as it is after these events.
    summary: str
    files: Mapping[str, str] = {}
    dead_letters: Mapping[str, str | None] = {}  # By task id. None removes one.
    topics: tuple[str, ...] = ()  # Digests, in hex, by which ``ids_about`` is to find the task from now on.

    def files_after(self, log: str) -> dict[str, str]:
        """Return the files to write, given the stored log. Raise ``OvertakenError`` if the log has changed."""
        if log.count("\n") != self.seen:
            raise OvertakenError
        return {**self.files, EVENTS: log + "".join(f"{event}\n" for event in self.events)}


class StoredTask(Struct, frozen=True):
    """All that a store holds of one task. It has no files if the store lacks the task."""

    task_id: str
    files: Mapping[str, str] = {}
    page: str | None = None
    dead_letter: str | None = None

    @property
    def log(self) -> str:
        return self.files.get(EVENTS, "")

    def read(self, task_id: str, name: str) -> str | None:
        return self.files.get(name) if task_id == self.task_id else None


class OvertakenError(Exception):
    """Another writer has added to the task since it was read. Nothing was stored."""


class Source(Protocol):
    def read(self, task_id: str, name: str) -> str | None:
        """Return one of a task's files, such as ``EVENTS``."""


class Store(Source, Protocol):
    def append(self, *updates: TaskUpdate) -> None:
        """Store all of the updates, each for a different task, or none.

        Raises ``OvertakenError`` unless each task has exactly ``update.seen`` events.
        """

    def refresh(self) -> None:
        """Let later reads see what other machines have pushed. Only a store that pushes has to fetch for this."""

    def page(self, task_id: str) -> str | None: ...

    def dead_letter(self, task_id: str) -> str | None: ...

    def ids(self, start: str) -> list[str]:
        """Return the ids with this prefix, sorted."""

    def newest_first(self) -> Iterator[str]:
        """Yield every id, newest first. The first few cost the same however many there are."""


class OwnStore(Store, Protocol):
    """A store that ``state.store`` can name, with the methods that syncing and pruning need."""

    def stored(self, task_id: str) -> StoredTask:
        """Return a consistent snapshot of the task, even while another process writes."""

    def ids_about(self, topic: str) -> list[str]:
        """Return the ids of the tasks that were stored with this topic, sorted. It costs the same in any record."""

    def remove(self, task_ids: Collection[str]) -> None: ...

    def forget_history(self) -> None:
        """Drop whatever the store still keeps of removed tasks and replaced files."""

    def close(self) -> None: ...


def find_id(ids: Callable[[str], list[str]], given: str) -> str:
    """Return the one task id with this prefix, which may be given with or without ``task-``."""
    start = given.strip().lower()
    found = ids(f"task-{start.removeprefix('task-')}") if start else []
    if not found:
        raise NoSuchTaskError(f"There is no task '{given}'. Run orch-ci status to list them.")
    if len(found) > 1:
        raise InvalidInputError(f"'{given}' fits {series(found, most=5)}. Give more of the id.")
    return found[0]


def cannot_write(error: OSError) -> UnavailableError:
    reason = error.strerror or "the disk took only part of a file"
    place = f" ({error.filename})" if error.filename else ""
    return UnavailableError(f"Cannot write the record: {reason}{place}. Put that right, then run this again.")

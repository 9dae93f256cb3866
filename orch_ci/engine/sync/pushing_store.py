"""A store that pushes each update. Origin decides which writer was first, and work goes on if it is unreachable."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from orch_ci.engine.project import Project
from orch_ci.engine.sync.push_pull import OriginSync
from orch_ci.engine.sync.task_copies import Copy, compare_copies
from orch_ci.engine.tasks.record import read_task
from orch_ci.errors import UnavailableError
from orch_ci.git.origin import OriginError
from orch_ci.store.protocol import OvertakenError, StoredTask, TaskUpdate
from orch_ci.store.remote import Remote
from orch_ci.values import replace

_PAUSE_SECONDS = 20.0  # The wait before origin is tried again, so that not every transition waits for it to fail.


class NotPushedError(UnavailableError):
    follows_result = True


class PushingStore:
    def __init__(self, project: Project) -> None:
        self._own = project.own_store
        self._remote = Remote(project.repository)
        self._sync = OriginSync(project, self._remote, is_the_runner=True)
        self.report = self._sync.report
        self._uses_origin = False  # Set by the first write or refresh, so that reading needs no network.
        self._paused_until = 0.0
        self._used: set[str] = set()
        self._current: set[str] = set()

    def append(self, *updates: TaskUpdate) -> None:
        self._uses_origin = True
        self._used.update(update.task_id for update in updates)
        if self._should_try_origin():
            with self._session():
                offered: set[str] = set()
                self._remote.publish(lambda: list(filter(None, (self._plan_push(each, offered) for each in updates))))
                self._own.append(*updates)  # Inside the session, or a process here might pull it from origin first.
                return
        self._own.append(*updates)

    def refresh(self) -> None:
        self._uses_origin = True
        self._current.clear()
        self._remote.expire()

    def read(self, task_id: str, name: str) -> str | None:
        self._pull_once(task_id)
        return self._own.read(task_id, name)

    def page(self, task_id: str) -> str | None:
        self._pull_once(task_id)
        return self._own.page(task_id)

    def dead_letter(self, task_id: str) -> str | None:
        self._pull_once(task_id)
        return self._own.dead_letter(task_id)

    def ids(self, start: str) -> list[str]:
        theirs: list[str] = []
        if self._should_try_origin():
            with self._session():
                theirs = self._remote.ids(start)
                # Our copy of a task that origin has pruned is about to go, and must not be found.
                self._sync.pull_tasks(set(self._own.ids(start)) - set(theirs) - self._used)
        return sorted({*self._own.ids(start), *theirs})

    def newest_first(self) -> Iterator[str]:
        if self._should_try_origin():
            with self._session():
                self._sync.pull()
        return self._own.newest_first()

    def push_remaining(self) -> None:
        """Push whatever origin still lacks of the tasks that were used."""
        if not (self._uses_origin and self._used):
            return
        self._remote.expire()
        try:
            with self._remote.session():
                self._sync.push(self._used)
        except OriginError as error:
            raise NotPushedError(
                f"The record is kept here, but was not pushed: {error.reason}. "
                "Put that right, then run orch-ci state push."
            ) from None
        if held_back := self._used & self.report.problems.keys():
            raise NotPushedError(f"The record is kept here, but was not pushed. {self.report.problems[min(held_back)]}")

    def _pull_once(self, task_id: str) -> None:
        if task_id not in self._current and self._should_try_origin():
            with self._session():
                ours, theirs = self._own.stored(task_id), self._remote.stored_tasks([task_id])[task_id]
                # A writer knows a log only by its length, so no other log may take its place unannounced.
                if task_id not in self._used or compare_copies(ours, theirs) in ("same", "behind"):
                    self._sync.pull_tasks([task_id])
                self._raise_problem(task_id)
                self._current.add(task_id)
        self._used.add(task_id)

    def _plan_push(self, update: TaskUpdate, offered: set[str]) -> TaskUpdate | None:
        """Return the update as origin needs it, with any earlier events that origin has missed."""
        task_id = update.task_id
        ours = self._own.stored(task_id)
        proposed = StoredTask(task_id, {**ours.files, **update.files_after(ours.log)}, update.page, ours.dead_letter)
        task = read_task(proposed, task_id)
        if self._sync.has_commits_to_push(task):
            self._remote.expire()  # A runner that has been replaced must learn that before it moves the branch.
        theirs = self._remote.stored_tasks([task_id])[task_id]
        if task_id in offered and update.events and compare_copies(proposed, theirs) in ("same", "behind"):
            return None  # The push arrived, and only its answer was lost.
        how = compare_copies(ours, theirs)
        if self._sync.is_pruned(ours) or (how == "diverged" and not update.events):
            return None
        if how in ("behind", "diverged"):
            self._sync.pull_tasks([task_id])
            self._raise_problem(task_id)
            raise OvertakenError
        self._sync.push_commits(task)
        offered.add(task_id)
        lacking = Copy(task, proposed).update_for(theirs)
        if not lacking:
            return None
        return replace(lacking, summary=update.summary, dead_letters={**lacking.dead_letters, **update.dead_letters})

    def _raise_problem(self, task_id: str) -> None:
        if problem := self.report.problems.get(task_id):
            raise problem

    def _should_try_origin(self) -> bool:
        return self._uses_origin and time.monotonic() >= self._paused_until

    @contextmanager
    def _session(self) -> Iterator[None]:
        """Open a session with origin. If origin fails, leave the block with a warning and do not try it for a while."""
        try:
            with self._remote.session():
                yield
        except OriginError as error:
            self._paused_until = time.monotonic() + _PAUSE_SECONDS
            self.report.warn(f"Went on without origin: {error.reason}.")


@contextmanager
def pushing_store(project: Project, warn: Callable[[str], None]) -> Iterator[PushingStore]:
    """Yield the store, and push what origin still lacks on leaving the block."""
    store = PushingStore(project)
    try:
        yield store
        store.push_remaining()
    finally:
        for warning in store.report.warnings:
            warn(warning)

"""The record on origin.

No clone pushes a history of its own. Each push is one commit on origin's tip, made in a mirror, so the record is
shared from any store, a push costs the same however old the record is, and dropped history has no way back.
"""

import random
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count, filterfalse

from orch_ci.git.mirror import Mirror
from orch_ci.git.origin import OriginError
from orch_ci.git.repository import Repository
from orch_ci.store import layout
from orch_ci.store.git_store import CommitTree
from orch_ci.store.layout import BRANCH
from orch_ci.store.protocol import StoredTask, TaskUpdate
from orch_ci.store.tree import summary_of
from orch_ci.system.files import locked
from orch_ci.wording import count as counted

_MAX_BACKOFF = 6  # The longest wait after a lost race, as a multiple of the time that the attempt took.
_CONTENTION_SIGNS = ("failed to update ref", "lock")


class Remote:
    """The record on origin. Call its other methods inside ``session``."""

    def __init__(self, repository: Repository) -> None:
        self._folder = repository.own_folder / "origin"
        self._mirror = Mirror(repository, self._folder / "mirror", BRANCH)
        self._fetched = False
        self._fetched_at = 0.0
        self._last_tip: str | None = None

    @contextmanager
    def session(self) -> Iterator[None]:
        """Open the mirror, under a lock that keeps this machine's other processes out."""
        self._folder.mkdir(parents=True, exist_ok=True)
        with locked(self._folder):
            self._mirror.open()
            try:
                self._fetched = self._fetched and self._mirror.tip == self._last_tip
                yield
            except OriginError:
                self._fetched = False
                raise
            finally:
                self._last_tip = self._mirror.tip
                self._mirror.close()

    def expire(self, after_seconds: float = 0) -> None:
        """Make the next read fetch, if the last fetch is that old. A stale tip is safe, since a push on it fails."""
        if time.monotonic() - self._fetched_at >= after_seconds:
            self._fetched = False

    def ids(self, start: str) -> list[str]:
        self._fetch_shards(start)
        return self._tree.ids(start)

    def ids_about(self, topic: str) -> list[str]:
        self._fetch_paths([f"{layout.topic_folder(topic)}/"])
        return self._tree.ids_about(topic)

    def changed_ids(self, task_ids: Collection[str], page_of: Callable[[str], str | None]) -> list[str]:
        """Return the tasks that differ on origin, by comparing the git ids of their pages, which every event edits."""
        self._fetch_paths(map(layout.page_path, task_ids))
        shards = {shard: self._tree.children(shard) for shard in set(map(layout.shard, task_ids))}

        def is_same(task_id: str) -> bool:
            theirs = shards[layout.shard(task_id)].get(f"{task_id}.md")
            return bool(theirs) and theirs == self._mirror.database.id_of("blob", (page_of(task_id) or "").encode())

        return sorted(filterfalse(is_same, task_ids))

    def stored_tasks(self, task_ids: Collection[str]) -> dict[str, StoredTask]:
        places = (layout.folder_path, layout.page_path, layout.dead_letter_path, layout.pruned_path)
        self._fetch_paths((), whole=(place(task_id) for task_id in task_ids for place in places))
        return {task_id: self._tree.stored(task_id) for task_id in task_ids}

    def pruned_at(self, task_id: str) -> str | None:
        """Return when the task was pruned, if it was. Call ``stored_tasks`` for it first, to fetch that."""
        return self._tree.text(layout.pruned_path(task_id))

    def publish(self, plan: Callable[[], Sequence[TaskUpdate]]) -> None:
        """Push the updates that ``plan`` returns, calling it again whenever another machine pushed first."""

        def attempt() -> None:
            if updates := plan():
                paths = [
                    layout.started_path(update.task_id, update.started_at) for update in updates if not update.seen
                ]
                paths += [f"{layout.topic_folder(topic)}/" for update in updates for topic in update.topics]
                letters = [layout.dead_letter_path(task_id) for update in updates for task_id in update.dead_letters]
                self._fetch_paths([*paths, *letters], whole=(layout.folder_path(update.task_id) for update in updates))
                self._mirror.push(self._tree.edited(self._tree.edits_to_append(updates), summary_of(updates)))

        self._retry_races(attempt)

    def prune(self, task_ids: Collection[str], at: str, *, rewrite: bool) -> None:
        def attempt() -> None:
            self._mirror.close()
            self._mirror.open(anew=True)
            self._mirror.fetch(whole=True)  # A commit without parents is pushed with all of its files.
            if self._mirror.tip and (task_ids or rewrite):
                edits = {**self._tree.edits_to_remove(task_ids), **dict.fromkeys(map(layout.pruned_path, task_ids), at)}
                commit = self._tree.edited(edits, f"Prune {counted(len(task_ids), 'task')}", with_history=not rewrite)
                self._mirror.push(commit, replace=rewrite)

        self._retry_races(attempt)
        self._mirror.discard()  # It has all that was just dropped.

    def _retry_races(self, attempt: Callable[[], None]) -> None:
        """Repeat the attempt while other machines push first. Each lost race is their progress, so this ends."""
        stalls = 0
        self._fetch_paths(())
        for losses in count():
            began = time.monotonic()
            try:
                attempt()
                return
            except OriginError as error:
                # The wait scales with the attempt's time, so that writers spread out however slow their link is.
                time.sleep(random.uniform(0, min(losses, _MAX_BACKOFF) * (time.monotonic() - began)))
                tip = self._mirror.tip
                self._fetch()
                stalls = stalls + 1 if self._mirror.tip == tip else 0
                max_stalls = _MAX_BACKOFF if any(words in error.reason for words in _CONTENTION_SIGNS) else 0
                if stalls > max_stalls:
                    raise

    def _fetch(self) -> None:
        self._mirror.fetch()
        self._fetched, self._fetched_at = True, time.monotonic()

    def _fetch_paths(self, paths: Iterable[str], *, whole: Iterable[str] = ()) -> None:
        if not self._fetched:
            self._fetch()
        self._mirror.fetch_paths(paths, whole=whole)

    def _fetch_shards(self, start: str) -> None:
        folders = [layout.shard(start)]
        while folders:
            self._fetch_paths(f"{folder}/" for folder in folders)
            folders = [f"{each}/{name[0]}" for each in folders for name in self._tree.names(each) if name[1:] == "/"]

    @property
    def _tree(self) -> CommitTree:
        return CommitTree(self._mirror.trees, self._mirror.tip)

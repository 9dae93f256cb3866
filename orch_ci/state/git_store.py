"""The record as commits on an orphan branch."""

from collections.abc import Iterator

from orch_ci.errors import UnavailableError
from orch_ci.git.commits import move_branch, require_unused
from orch_ci.git.objects import Objects
from orch_ci.git.repository import Repository
from orch_ci.state import layout
from orch_ci.state.store import EVENTS, Entry, OvertakenError

BRANCH = "orch-ci/state"
_LOCAL, _FETCHED = f"refs/heads/{BRANCH}", f"refs/remotes/origin/{BRANCH}"


class GitStore:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._objects = Objects(repository)
        self._writable = False

    def append(self, entry: Entry) -> None:
        if not self._writable:
            require_unused(self._repository, BRANCH)
            self._writable = True
        while True:  # Each lost race is another writer's progress, so this ends.
            local = self._objects.resolve(_LOCAL)
            tip = local or self._objects.resolve(_FETCHED)
            try:
                commit = self._objects.commit(tip, self._files(tip, entry), entry.summary)
            except OSError as error:
                raise UnavailableError(
                    f"Cannot write the record: {error.strerror}. Put that right, then run this again."
                ) from None
            if move_branch(self._repository, BRANCH, commit, local):
                return

    def refresh(self) -> None:
        pass

    def read(self, task_id: str, name: str) -> str | None:
        return self._text(self._tip(), layout.file_path(task_id, name))

    def page(self, task_id: str) -> str | None:
        return self._text(self._tip(), layout.page_path(task_id))

    def dead_letter(self, task_id: str) -> str | None:
        return self._text(self._tip(), layout.dead_letter_path(task_id))

    def ids(self, start: str) -> list[str]:
        def below(folder: str) -> Iterator[str]:
            for name in self._objects.names(f"{tip}:{folder}"):
                if len(name) == 1:
                    yield from below(f"{folder}/{name}")
                elif name.startswith(start) and "." not in name:
                    yield name

        tip = self._tip()
        return list(below(layout.shard(start))) if tip else []

    def newest_first(self) -> Iterator[str]:
        if tip := self._tip():
            for path, _ in self._objects.walk(f"{tip}:{layout.STARTED}", reverse=True):
                yield layout.started_id(path)

    def close(self) -> None:
        self._objects.close()

    def _tip(self) -> str | None:
        """A fresh clone has the record only as origin's branch, and goes on from there."""
        return self._objects.resolve(_LOCAL) or self._objects.resolve(_FETCHED)

    def _text(self, tip: str | None, path: str) -> str | None:
        content = self._objects.read(f"{tip}:{path}") if tip else None
        return None if content is None else content.decode(errors="replace")

    def _files(self, tip: str | None, entry: Entry) -> dict[str, bytes | None]:
        log_path = layout.file_path(entry.task_id, EVENTS)
        log = self._text(tip, log_path) or ""
        if log.count("\n") != entry.seen:
            raise OvertakenError
        files: dict[str, str | None] = {
            **{layout.dead_letter_path(task_id): text for task_id, text in entry.dead_letters.items()},
            **{layout.file_path(entry.task_id, name): text for name, text in entry.files.items()},
            log_path: log + "".join(f"{event}\n" for event in entry.events),
            layout.page_path(entry.task_id): entry.page,
        }
        if not entry.seen:
            files[layout.started_path(entry.task_id, entry.started_at)] = ""
        if not tip:
            files["README.md"] = layout.README
        return {path: None if text is None else text.encode() for path, text in files.items()}

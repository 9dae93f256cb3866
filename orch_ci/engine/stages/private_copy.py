"""One private copy of a commit: the folder that a command or an agent works in."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from orch_ci.engine.local_files import KEEP_SUFFIX
from orch_ci.engine.tool_output.source_files import SourceFiles
from orch_ci.git.worktree import Worktree
from orch_ci.system.file_trees import changed_since, file_clock, with_parents
from orch_ci.system.files import write_whole


class KeptCopy(Struct):
    """The note beside a copy that holds built files, by which a task that is resumed takes it up again."""

    commit: str
    baseline: str
    borrowed: list[str]
    built: dict[str, list[str]]


class PrivateCopy(Struct, eq=False):
    worktree: Worktree
    variables: dict[str, str] = {}  # They make a command use the code that is here.
    borrowed: list[str] = []
    built: dict[str, list[str]] = {}  # By stage: the untracked files and folders it wrote.
    # By ``file_clock``: when the copy was ready, and when it was last seen to change.
    prepared_at: int = 0
    checked_at: int = 0
    _untracked: set[str] = set()

    @property
    def directory(self) -> Path:
        return self.worktree.path

    def source_files(self, folder: str = "") -> SourceFiles:
        return SourceFiles(self.directory, self.worktree.entries, folder)

    def holds_file(self, path: str) -> bool:
        """Say whether this is a file, and no link that leads out of the copy."""
        file = self.directory / path
        return file.is_file() and file.resolve().is_relative_to(self.directory)

    def now(self) -> int:
        return file_clock(self.directory.with_suffix(".clock"))

    def start_watching(self, untracked: Iterable[str] | None = None) -> None:
        """Note what is here now. Git is asked for the ``untracked`` paths unless the caller knows them."""
        self._untracked = self.worktree.untracked() if untracked is None else set(untracked)
        self.checked_at = self.now()

    def tidy_after(self, stage: str) -> list[str]:
        """Note what the stage built, undo its edits to tracked files, and return their paths."""
        changed = list(changed_since(self.directory, self.checked_at))
        if not changed:  # Then no git need be started.
            return []
        undone, before = self.worktree.undo_edits(), self._untracked
        self.start_watching()
        written = self._untracked.intersection(with_parents(changed))
        if written or before != self._untracked:
            self.built[stage] = sorted(written.union(self.built.get(stage, ())) & self._untracked)
        if self.built:
            note = KeptCopy(self.worktree.commit, self.worktree.baseline, self.borrowed, self.built)
            write_whole(self.directory.with_suffix(KEEP_SUFFIX), msgspec.json.encode(note))
        return undone

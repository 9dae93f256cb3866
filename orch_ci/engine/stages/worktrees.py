"""Make the private copies that a task's stages run in. Nothing ever runs in the user's checkout.

A copy has one stage in it at a time. The next stage takes it over if it holds nothing but what that stage's
ancestors built, and no parallel stage needs those files too. Otherwise that stage gets a new copy, and the files.
"""

import os
import shutil
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from itertools import count
from pathlib import Path

import msgspec

from orch_ci.config.models.pipeline import Pipeline, Stage
from orch_ci.engine.local_files import KEEP_SUFFIX
from orch_ci.engine.project import Project
from orch_ci.engine.stages.borrow_installed import borrow, borrow_setup, can_lend_setup
from orch_ci.engine.stages.copy_variables import variables_for
from orch_ci.engine.stages.private_copy import KeptCopy, PrivateCopy
from orch_ci.engine.tasks.definition import Definition
from orch_ci.errors import UnavailableError
from orch_ci.git.ci_range import trial_merge
from orch_ci.git.worktree import Worktree
from orch_ci.outcomes import StageError
from orch_ci.system.editable_installs import note_site_folders
from orch_ci.system.file_trees import remove_tree
from orch_ci.system.transplant import Transplant

SetUp = Callable[[PrivateCopy], None]  # Runs commands.setup.


class Worktrees:
    def __init__(self, project: Project, definition: Definition, scratch: Path, hold_agents_code: bool) -> None:
        self.hold_agents_code = hold_agents_code
        self._project = project
        self._definition = definition
        self._scratch = scratch
        notes = sorted(scratch.glob(f"*{KEEP_SUFFIX}"), key=_number)
        self._numbers = count(max(map(_number, notes), default=0) + 1)
        self._lock = threading.Lock()
        self._setup_lock = threading.Lock()
        self._originals: dict[str, PrivateCopy | None] = {}  # By commit. None if what the setup made cannot be moved.
        self._idle = list(filter(None, map(self._restore_kept_copy, notes)))
        self._built_in = {stage: copy for copy in reversed(self._idle) for stage in copy.built}
        self.stages_run_here = set(self._built_in)  # What any other stage has built is not on this machine.
        self.knows_site_folders = False

    def note_site_folders(self, folders: Iterable[Path]) -> None:
        """Note the active Python's folders. What commands.setup installs there is mended when the copies go."""
        note_site_folders(folders, self._scratch, self._project.repository.root)
        self.knows_site_folders = True

    def folder(self) -> Path:
        """Return a new folder for one attempt's own files."""
        folder = self._scratch / f"files-{next(self._numbers)}"
        folder.mkdir()
        return folder

    @contextmanager
    def private(self, commit: str, set_up: SetUp | None = None, *, for_agent: bool = False) -> Iterator[PrivateCopy]:
        """Yield a copy for one use. With ``set_up`` it is ready to run code in, and without it only has the files."""
        copy = self._make(commit, set_up, for_agent)
        try:
            yield copy
        finally:
            _remove(copy)

    @contextmanager
    def for_command(self, commit: str, set_up: SetUp, stage: Stage, pipeline: Pipeline) -> Iterator[PrivateCopy]:
        """Yield a copy with what the stage's ancestors built. The caller ends with ``tidy_after``."""
        self.stages_run_here.add(stage.id)
        if commit == self._definition.head:
            commit = self._judged_commit
        copy = self._claim_idle_copy(commit, stage, pipeline) or self._make_for_command(commit, set_up)
        if self._bring_built_files(copy, stage, pipeline) or not copy.checked_at:
            copy.start_watching()
        try:
            yield copy
        except StageError:  # Such as a timeout. Its retry needs what is here.
            copy.tidy_after(stage.id)
            self._release(copy, stage, pipeline)
            raise
        self._release(copy, stage, pipeline)

    @cached_property
    def _judged_commit(self) -> str:
        """The change's head or, for a pull request in CI, its trial merge."""
        head, policy = self._definition.head or "", self._project.ci_policy
        is_proposal = policy.trusted_commit and policy.ci_event and policy.ci_event.head == head
        if not (is_proposal and policy.trusted_commit) or self._definition.request or self._definition.options.fix:
            return head
        return trial_merge(self._project.repository, policy.trusted_commit, head)

    def _claim_idle_copy(self, commit: str, stage: Stage, pipeline: Pipeline) -> PrivateCopy | None:
        earlier = {stage.id, *pipeline.ancestors[stage.id]}

        def is_free(copy: PrivateCopy) -> bool:
            others = (each for each in _commands_after(copy, pipeline) if each not in earlier)
            return copy.built.keys() <= earlier and all(stage.id in pipeline.ancestors[each] for each in others)

        with self._lock:
            outdated = [copy for copy in self._idle if copy.worktree.commit != commit]
            current = [copy for copy in self._idle if copy not in outdated]
            chosen = max(filter(is_free, current), key=lambda copy: len(copy.built), default=None)
            self._idle = [copy for copy in current if copy is not chosen]
        for copy in outdated:
            _remove(copy)
        return chosen

    def _bring_built_files(self, copy: PrivateCopy, stage: Stage, pipeline: Pipeline) -> bool:
        """Copy in what ancestors built in other copies of this commit. Return whether there was any."""
        with self._lock:
            sources = {
                builder: source
                for builder, source in self._built_in.items()
                if builder in pipeline.ancestors[stage.id] and source is not copy
                if source.worktree.commit == copy.worktree.commit
            }
        for builder, source in sources.items():
            transplant = Transplant(source.directory, copy.directory)
            copy.built[builder] = list(filter(transplant.copy, source.built[builder]))
        return bool(sources)

    def _release(self, copy: PrivateCopy, stage: Stage, pipeline: Pipeline) -> None:
        is_of_use = not copy.built or _commands_after(copy, pipeline)
        with self._lock:
            self._built_in.pop(stage.id, None)
            if is_of_use:
                self._idle.append(copy)
                self._built_in |= {stage.id: copy} if stage.id in copy.built else {}
        if not is_of_use:
            _remove(copy)

    def _make_for_command(self, commit: str, set_up: SetUp) -> PrivateCopy:
        """Make a copy. Packages need many, so there the setup runs once, in an original that nothing else uses."""
        settings = self._project.settings
        if not (settings.packages and settings.commands.setup):
            return self._make(commit, set_up, for_agent=False)
        with self._setup_lock:
            if commit not in self._originals:
                first = self._make(commit, set_up, for_agent=False)
                if not can_lend_setup(first.worktree):
                    self._originals[commit] = None
                    return first
                self._originals[commit] = first
        if original := self._originals[commit]:
            set_up = partial(borrow_setup, original.worktree)
        return self._make(commit, set_up, for_agent=False)

    def _make(self, commit: str, set_up: SetUp | None, for_agent: bool) -> PrivateCopy:
        project, definition = self._project, self._definition
        worktree = Worktree(project.repository, self._scratch / f"copy-{next(self._numbers)}", commit)
        copy, has_setup = PrivateCopy(worktree), bool(set_up and project.settings.commands.setup)
        is_staged = not definition.head and commit == definition.start
        for_agent = for_agent or self.hold_agents_code
        worktree.path.mkdir()
        with ThreadPoolExecutor(1) as background:
            checked_out = background.submit(
                worktree.check_out, definition.branch, definition.base if is_staged else None
            )
            if set_up and not has_setup:
                copy.borrowed = borrow(project, worktree, for_agent=for_agent, filling=checked_out)
            checked_out.result()
        if set_up:
            self._fill_submodules(worktree)
        for path, inner in worktree.submodules.items() if not has_setup else ():
            copy.borrowed += [f"{path}/{each}" for each in borrow(project, inner, for_agent=for_agent)]
        if set_up and has_setup:
            set_up(copy)
            worktree.mark_prepared()
        if set_up:  # Otherwise it is only read, and its code must not reach a reviewer's own program.
            copy.variables = variables_for(project.repository.root, worktree, was_set_up=has_setup, for_agent=for_agent)
        if not has_setup:
            copy.start_watching(untracked=copy.borrowed)
        copy.prepared_at = copy.checked_at or copy.now()
        return copy

    def _fill_submodules(self, worktree: Worktree) -> None:
        for path in worktree.pins:
            try:
                worktree.check_out_submodule(path)
            except UnavailableError as error:
                raise StageError("validation_error", str(error)) from None

    def _restore_kept_copy(self, note: Path) -> PrivateCopy | None:
        """Return the copy that an earlier runner left, unless it has lost files since."""
        directory, project = note.with_suffix(""), self._project
        with suppress(msgspec.DecodeError, UnavailableError, StageError):
            kept = msgspec.json.decode(note.read_bytes(), type=KeptCopy)
            if all(os.path.lexists(directory / path) for paths in kept.built.values() for path in paths):
                worktree = Worktree(project.repository, directory, kept.commit)
                worktree.baseline = kept.baseline
                worktree.check_out(self._definition.branch)  # The runner may have died in the middle of a stage.
                self._fill_submodules(worktree)
                root, has_setup = project.repository.root, bool(project.settings.commands.setup)
                variables = variables_for(root, worktree, was_set_up=has_setup, for_agent=self.hold_agents_code)
                return PrivateCopy(worktree, variables, kept.borrowed, kept.built)
        return None


def lacks_lfs(copy: PrivateCopy) -> bool:
    """Return whether the copy has pointers in place of LFS files, because git-lfs is not installed."""
    if ".gitattributes" not in copy.worktree.entries or not copy.holds_file(".gitattributes"):
        return False
    return b"filter=lfs" in (copy.directory / ".gitattributes").read_bytes() and not shutil.which("git-lfs")


def _commands_after(copy: PrivateCopy, pipeline: Pipeline) -> list[str]:
    """Return the stages that may use the files built in this copy."""
    after = pipeline.descendants(copy.built) if copy.built else []
    return [name for name in after if pipeline.by_id[name].may_run_a_command]


def _number(note: Path) -> int:
    return int(note.stem.rpartition("-")[2])


def _remove(copy: PrivateCopy) -> None:
    copy.directory.with_suffix(KEEP_SUFFIX).unlink(missing_ok=True)
    remove_tree(copy.directory)

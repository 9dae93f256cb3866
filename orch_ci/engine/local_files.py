"""What stays on this machine, inside ``.git``: full logs, unmasked outputs, locks and scratch folders' paths."""

import hashlib
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from urllib.parse import quote

from orch_ci.system.editable_installs import point_at_checkout
from orch_ci.system.file_trees import remove_tree
from orch_ci.system.files import SCRATCH_PREFIX, locked, scratch_root, write_whole
from orch_ci.system.process import end_processes
from orch_ci.system.temporary_folders import remove_abandoned_folders

KEEP_SUFFIX = ".kept"  # In the scratch folder, NAME.kept marks NAME and NAME.* as files to keep for the next run.
_SCRATCH_POINTER = "scratch"  # This file holds the path of the scratch folder.
_LONGEST_NAME = 250


class TaskLockedError(Exception):
    pass


def _refuse() -> None:
    raise TaskLockedError


class LocalFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._logs = folder / "logs"

    def write_log(self, task_id: str, stage: str, log: str) -> None:
        _write(self._stage_file(task_id, stage, "log"), log)

    def read_log(self, task_id: str, stage: str) -> str:
        return _read(self._stage_file(task_id, stage, "log"))

    def write_outputs(self, task_id: str, stage: str, outputs: str) -> None:
        _write(self._stage_file(task_id, stage, "out"), outputs)

    def read_outputs(self, task_id: str, stage: str) -> str:
        return _read(self._stage_file(task_id, stage, "out"))

    def write_usage(self, task_id: str, stage: str, usage: bytes) -> None:
        self.logs_of(task_id).mkdir(parents=True, exist_ok=True)
        write_whole(self._usage_path(task_id, stage), usage)

    def read_usage(self, task_id: str, stage: str) -> str:
        return _read(self._usage_path(task_id, stage))

    def logs_of(self, task_id: str) -> Path:
        return self._logs / task_id

    def artifacts_of(self, task_id: str, stage: str = "") -> Path:
        return self._folder / "artifacts" / task_id / _file_name(stage)

    def copy_artifacts(self, from_task: str, to_task: str, stage: str) -> None:
        if (kept := self.artifacts_of(from_task, stage)).is_dir():
            shutil.copytree(kept, self.artifacts_of(to_task, stage), dirs_exist_ok=True)

    @contextmanager
    def runner_lock(
        self, task_id: str, on_wait: Callable[[], None] = _refuse, unit: str | None = None
    ) -> Iterator[None]:
        """Lock the task, or one unit of it, against other processes on this machine.

        If another holds the lock, ``on_wait`` is called before waiting. The default raises ``TaskLockedError``.
        """
        whole, own = self.logs_of(task_id), self._unit_folder(task_id, unit)
        own.mkdir(parents=True, exist_ok=True)
        with locked(whole, on_wait, shared=bool(unit)), locked(own, on_wait) if unit else nullcontext():
            for pointer in list(own.rglob(_SCRATCH_POINTER)):
                _clear_scratch(pointer, keep_marked=pointer.parent == whole)
            remove_abandoned_folders()
            yield

    @contextmanager
    def scratch(self, task_id: str, unit: str | None, will_resume: Callable[[], bool]) -> Iterator[Path]:
        """Yield the lock holder's scratch folder. If the task ``will_resume``, the marked files stay in it."""
        pointer = self._unit_folder(task_id, unit) / _SCRATCH_POINTER
        folder = _scratch_folder(pointer)
        if not folder:
            # Not inside .git: many tools ignore whatever is below one, or would find the checkout's files above it.
            folder = scratch_root() / f"{SCRATCH_PREFIX}{secrets.token_hex(6)}"
            pointer.parent.mkdir(parents=True, exist_ok=True)
            pointer.write_bytes(bytes(folder))  # First, so that a crash cannot orphan the folder.
            folder.mkdir(mode=0o700)
        try:
            yield folder
        finally:
            _clear_scratch(pointer, folder, keep_marked=not unit and will_resume())

    def drop_scratch(self, task_id: str) -> None:
        """Delete the scratch folder of a task that will not resume. If a runner has the lock, leave that to it."""
        if (pointer := self.logs_of(task_id) / _SCRATCH_POINTER).exists():
            with suppress(TaskLockedError), locked(pointer.parent, _refuse):
                _clear_scratch(pointer)

    def forget(self, task_id: str) -> None:
        _clear_scratch(self.logs_of(task_id) / _SCRATCH_POINTER)
        remove_tree(self.logs_of(task_id))
        remove_tree(self.artifacts_of(task_id))

    def _unit_folder(self, task_id: str, unit: str | None) -> Path:
        return self.logs_of(task_id) / f"{_file_name(unit)}.unit" if unit else self.logs_of(task_id)

    def _usage_path(self, task_id: str, stage: str) -> Path:
        return self.logs_of(task_id) / f"{hashlib.sha256(stage.encode()).hexdigest()[:16]}.count"

    def _stage_file(self, task_id: str, stage: str, suffix: str) -> Path:
        return self._logs / f"{task_id}/{_file_name(stage)}.{suffix}"


def _write(file: Path, text: str) -> None:
    if text or file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text, encoding="utf-8")


def _read(file: Path) -> str:
    return file.read_text(encoding="utf-8", errors="replace") if file.exists() else ""


def _file_name(name: str) -> str:
    quoted = quote(name, safe="")
    return quoted if len(quoted) <= _LONGEST_NAME else hashlib.sha256(name.encode()).hexdigest()


def _scratch_folder(pointer: Path) -> Path | None:
    """Return the scratch folder that the file names, if it still exists and belongs to this user."""
    with suppress(OSError, ValueError):
        folder = Path(os.fsdecode(pointer.read_bytes()))
        if re.fullmatch(rf"{SCRATCH_PREFIX}[0-9a-f]{{12}}", folder.name) and folder.lstat().st_uid == os.getuid():
            return folder
    return None


def _clear_scratch(pointer: Path, folder: Path | None = None, *, keep_marked: bool = False) -> None:
    folder = folder or _scratch_folder(pointer)
    if folder:
        end_processes(f"{folder}/")
        point_at_checkout(folder)
        kept = {mark.stem for mark in folder.glob(f"*{KEEP_SUFFIX}")}
        if keep_marked and kept:
            for entry in [each for each in folder.iterdir() if each.name.partition(".")[0] not in kept]:
                if entry.is_dir():
                    remove_tree(entry)
                else:
                    entry.unlink()
            return
        remove_tree(folder)
    pointer.unlink(missing_ok=True)

"""What the job that ran the code leaves for the next job: a note, and its record. The reader trusts neither."""

import io
import re
import secrets
import zipfile
import zlib
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Struct

from orch_ci.config.files import read_bounded
from orch_ci.engine.project import Project
from orch_ci.engine.sync.export_import import MAX_BYTES, export_tasks, import_tasks
from orch_ci.engine.sync.sync_report import SyncReport
from orch_ci.errors import InvalidInputError
from orch_ci.github.record_sync import with_its_subtasks
from orch_ci.github.rest.api import GitHub
from orch_ci.store.layout import TASK_ID
from orch_ci.system.ci_event import Sha

_ARTIFACT = "orch-ci"
_OUR_FILES = re.compile(r"note\.json|record-\w{1,32}\.json")


class Note(msgspec.Struct, frozen=True, omit_defaults=True):
    task_id: Annotated[str, msgspec.Meta(pattern=rf"\A({TASK_ID.pattern})?\Z")] = ""
    thread: Annotated[int, msgspec.Meta(gt=0)] | None = None
    base: str = ""  # The branch that the pull request was for.
    rules: Sha | None = None  # The commit of that branch whose configuration the job obeyed.
    error: str = ""  # Why the job could not do its work.
    refusal: str = ""  # Why it would not do what a command asked.
    began: Annotated[str, msgspec.Meta(max_length=30)] = ""  # When the work job started.


class Handover(Struct, frozen=True):
    folder: Path

    def read(self) -> Note | None:
        file = self.folder / "note.json"
        try:
            return msgspec.json.decode(read_bounded(file), type=Note) if file.is_file() else None
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise InvalidInputError(f"The other job's note is damaged: {error}. Run that job again.") from None

    def write(self, note: Note) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / "note.json").write_bytes(msgspec.json.encode(note))

    def download(self, github: GitHub, run: int) -> None:
        """Fill the folder from another run's artifact, which Enterprise Server's own action cannot reach."""
        if not (content := github.artifact(run, _ARTIFACT, MAX_BYTES)):
            return
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                files = [each for each in archive.infolist() if _OUR_FILES.fullmatch(each.filename)]
                if sum(each.file_size for each in files) > MAX_BYTES:
                    raise zipfile.BadZipFile(f"it holds over {MAX_BYTES >> 20} MiB")
                archive.extractall(self.folder, files)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise InvalidInputError(f"The other run's artifact cannot be read: {error}. Run it again.") from None

    def export(self, project: Project, task_id: str) -> SyncReport:
        """Write the record in place of those imported. Its name is unique, since jobs' folders are merged."""
        imported = self._records()
        report = export_tasks(
            project, with_its_subtasks(project, task_id), self.folder / f"record-{secrets.token_hex(4)}.json"
        )
        for file in imported:
            file.unlink()
        return report

    def receive(self, project: Project, task_id: str) -> str:
        """Import the records and return the task's id here, which differs if another run already has that id."""
        renamed: dict[str, str] = {}
        for file in self._records():
            renamed |= import_tasks(project, file).renamed
        return renamed.get(task_id, task_id)

    def _records(self) -> list[Path]:
        return sorted(self.folder.glob("record-*.json"))

"""Keep the files that ``artifacts`` names, since the copy that a command wrote them in is thrown away."""

import filecmp
import shutil
import tempfile
from pathlib import Path

from msgspec import Struct

from orch_ci.config.globs import Globs
from orch_ci.engine.stages.attempt import Attempt
from orch_ci.engine.stages.private_copy import PrivateCopy
from orch_ci.system.environment import asked_for
from orch_ci.system.file_trees import changed_since, remove_tree
from orch_ci.system.masking import Masker
from orch_ci.wording import clauses, series

_BLOCK_BYTES = 1 << 20


class Leaks(Struct, frozen=True):
    """The artifacts that held one of the run's secrets, or may have."""

    masked: tuple[str, ...] = ()
    withheld: tuple[str, ...] = ()  # Binary files, which masking would damage.
    unsearchable: tuple[str, ...] = ()

    @property
    def note(self) -> str | None:
        return f"a secret was masked in the artifact {series(self.masked, most=3)}" if self.masked else None

    @property
    def warning(self) -> str:
        """Say which artifacts are not kept, and why."""
        reasons = []
        if self.withheld:
            reasons.append(f"a secret is in the artifact {series(self.withheld, most=3)}, so it is not kept")
        if self.unsearchable:
            reasons.append(
                f"the artifact {series(self.unsearchable, most=3)} cannot be searched for the run's secrets, "
                "so it is not kept; use zip or tar.gz"
            )
        return clauses(*reasons)


def keep_artifacts(attempt: Attempt, copy: PrivateCopy) -> Leaks:
    """Keep the files, without the run's secrets.

    The settings' globs match what this stage wrote. The stage's own also match what its ancestors built.
    """
    wanted = [(attempt.project.settings.artifacts, copy.checked_at), (attempt.stage.artifacts, 0)]
    if not any(globs for globs, _ in wanted):
        return Leaks()
    folder = attempt.project.local.artifacts_of(attempt.task.id, attempt.stage.id)
    remove_tree(folder)
    for globs, since in wanted:
        matches = Globs(globs)
        for path in changed_since(copy.directory, max(since, copy.prepared_at)) if globs else ():
            if path and path in matches and copy.holds_file(path):
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(copy.directory / path, folder / path)
    if not attempt.project.held_secrets:
        return Leaks()
    masker, files = Masker(attempt.project.held_secrets), sorted(filter(Path.is_file, folder.rglob("*")))
    masked, withheld, unsearchable = [], [], []
    for file in files:
        name, holds_secret = file.relative_to(folder).as_posix(), _holds_secret(file, masker)
        if holds_secret and _mask(file, masker):
            masked.append(name)
        elif holds_secret:
            withheld.append(name)
            file.unlink()
        elif holds_secret is None and _could_reach_a_secret(attempt, masker):
            unsearchable.append(name)
            file.unlink()
    return Leaks(tuple(masked), tuple(withheld), tuple(unsearchable))


def _could_reach_a_secret(attempt: Attempt, masker: Masker) -> bool:
    """Say whether the command was unconfined, or it or a stage that built for it was given one of the secrets."""
    pipeline, stage = attempt.graph.pipeline, attempt.stage
    stages = [stage, *(pipeline.by_id[name] for name in pipeline.ancestors[stage.id])]
    given = {**attempt.environment, **asked_for(name for each in stages for name in each.env)}
    return not attempt.last_sandbox or any(map(masker.holds_value, given.values()))


def _holds_secret(file: Path, masker: Masker) -> bool | None:
    """Return None if no secret was found, and a part of the file could not be searched.

    Search by value only: built code may well have a secret's form. Dropping NULs makes UTF-16 searchable.
    """
    from orch_ci.system.archives import unpacked_blocks

    is_whole = True
    with file.open("rb") as content:
        for block in unpacked_blocks(content):
            if block is None:
                is_whole = False
            elif masker.holds_value(block.replace(b"\0", b"").decode(errors="surrogateescape")):
                return True
    return False if is_whole else None


def _mask(file: Path, masker: Masker) -> bool:
    """Mask a text file, and say whether that changed it."""
    changed = False
    with file.open("rb") as original, tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as written:
        while block := original.read(_BLOCK_BYTES) + original.readline(_BLOCK_BYTES):
            if b"\0" in block:  # An archive or a program would be damaged.
                changed = False
                break
            masked = masker.mask_values(block.decode(errors="surrogateescape")).encode(errors="surrogateescape")
            changed = changed or masked != block
            written.write(masked)
    if changed:
        shutil.copymode(file, written.name)
        Path(written.name).replace(file)
    Path(written.name).unlink(missing_ok=True)
    return changed


def export_artifacts(kept: list[Path], destination: Path) -> None:
    """Put each stage's files at their own paths. A second, different file with one path goes under its stage's name."""
    taken: dict[Path, Path] = {}
    for folder in kept:
        for file in filter(Path.is_file, folder.rglob("*")):
            path = file.relative_to(folder)
            is_first = filecmp.cmp(taken.setdefault(path, file), file, shallow=False)
            target = destination / path if is_first else destination / folder.name / path
            target.parent.mkdir(parents=True, exist_ok=True)
            target.unlink(missing_ok=True)
            shutil.copy(file, target)

"""Tasks and their commits as one JSON file. Whoever wrote the file is not trusted."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from orch_ci.engine.project import Project
from orch_ci.engine.tasks.definition import FORMAT_VERSION
from orch_ci.engine.tasks.record import DamagedTaskError, Header, NewerFormatError
from orch_ci.engine.tasks.task import Task
from orch_ci.engine.upkeep import commits
from orch_ci.engine.upkeep.copies import COMMIT, Copy, examine, standing
from orch_ci.engine.upkeep.tally import Tally
from orch_ci.errors import InvalidInputError
from orch_ci.git.origin import Origin
from orch_ci.git.parcels import Parcel, inspect, unpublished, unwrap, wrap
from orch_ci.git.repository import GitError, Repository
from orch_ci.state.store import Dossier, Entry, OvertakenError
from orch_ci.system.files import write_whole
from orch_ci.wording import shorten

LARGEST = 256 << 20
_TOO_LARGE = f"more than the {LARGEST >> 20} MiB that an import takes"


@dataclass(frozen=True)
class _Packed:
    """Without its pages, which an import makes from the log."""

    task_id: str
    files: dict[str, str]
    has_dead_letter: bool = False
    commits: Parcel | None = None


@dataclass(frozen=True)
class _Archive:
    format_version: int
    tasks: list[_Packed]


def export_tasks(project: Project, task_ids: Collection[str], file: Path) -> Tally:
    tally, packed = Tally(), []
    for task_id in task_ids:
        with tally.past_damage(task_id):
            copy = examine(project.own_store.dossier(task_id))
            has_letter = copy.dossier.dead_letter is not None
            packed.append(_Packed(task_id, dict(copy.dossier.files), has_letter, _parcel(project, copy.task, tally)))
            tally.sent.append(task_id)
    content = msgspec.json.encode(_Archive(FORMAT_VERSION, packed))
    if len(content) > LARGEST:
        raise InvalidInputError(f"These tasks come to {_TOO_LARGE}. Name fewer of them.")
    write_whole(file, content)
    return tally


def import_tasks(project: Project, file: Path) -> Tally:
    """All of the file is checked before any of it is stored."""
    repository, tally = project.repository, Tally()
    try:
        packed = _read(file)
        copies = [
            examine(Dossier(each.task_id, each.files, None, "" if each.has_dead_letter else None)) for each in packed
        ]
        parcels = [each.commits for each in packed if each.commits and _fits(repository, each.commits)]
    except NewerFormatError:
        raise
    except (msgspec.DecodeError, ValueError, RecursionError, DamagedTaskError, GitError) as error:
        cause = error.cause if isinstance(error, DamagedTaskError) else getattr(error, "reason", str(error))
        raise InvalidInputError(
            f"Nothing was imported from {file}: {shorten(cause, 300).rstrip('.')}. Export it again."
        ) from None
    for parcel in parcels:
        unwrap(repository, parcel)
    copies.sort(key=lambda copy: copy.task.definition.started_at)
    while True:
        with suppress(OvertakenError):
            arrivals = dict(filter(None, (_admit(project, copy, tally) for copy in copies)))
            project.own_store.append(*(entry for _, entry in arrivals.values()))
            break
    for task, _ in arrivals.values():
        tally.received.append(task.id)
        if commits.has_own_commits(task):
            commits.fetch_commits(repository, task)
            tally.warn(commits.hold_commits(repository, task))
    return tally


def _parcel(project: Project, task: Task, tally: Tally) -> Parcel | None:
    repository, definition = project.repository, task.definition
    if not (own := commits.at_hand(repository, task)):
        return None
    # With no origin to say what the receiver has, it is taken to have what the task began from.
    foundation = {definition.head or definition.base} - {repository.empty_tree}
    stretch = unpublished(repository, *own, known=() if Origin(repository).exists else tuple(foundation))
    reason = commits.why_withheld(project, task, stretch)
    tally.warn(reason)
    return wrap(repository, stretch) if stretch.parents and not reason else None


def _read(file: Path) -> list[_Packed]:
    if file.stat().st_size > LARGEST:
        raise InvalidInputError(f"{file} has {_TOO_LARGE}. Export fewer tasks at a time.")
    with file.open("rb") as stream:
        content = stream.read(LARGEST)  # A pipe has no size to go by.
    msgspec.json.decode(content, type=Header).require_known(str(file))
    packed = msgspec.json.decode(content, type=_Archive).tasks
    if len({each.task_id for each in packed}) < len(packed):
        raise ValueError("it has a task twice")
    return packed


def _fits(repository: Repository, parcel: Parcel) -> bool:
    """Whether this repository has what the commits rest on. Raises if they are unsound."""
    if not all(map(COMMIT.fullmatch, parcel.needs)):
        raise ValueError("its commits rest on something that is no commit")
    commits.fetch(repository, commits.missing(repository, parcel.needs), depth=1)
    if commits.missing(repository, parcel.needs):
        return False
    inspect(repository, parcel)
    return True


def _admit(project: Project, copy: Copy, tally: Tally) -> tuple[str, tuple[Task, Entry]] | None:
    """An import only ever adds: where it is apart from our copy and cannot be joined to it, it gets a new id."""
    given, store = copy.task.id, project.own_store
    with tally.past_damage(given):
        while (how := standing(copy.dossier, ours := store.dossier(copy.task.id))) == "apart":
            # Examined in any case, since a damaged copy is apart from every other.
            copy = examine(ours).grafted(copy, project.repository) or copy.renamed(ours)
        if how == "ahead" and (entry := copy.entry_onto(ours)):
            if copy.task.id != given:
                tally.rename(given, copy.task.id)
            return copy.task.id, (copy.task, entry)
    return None

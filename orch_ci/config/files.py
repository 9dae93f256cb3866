"""Find the configuration's files, and read them from a folder, a commit or the index."""

import os
from pathlib import Path
from typing import Literal

from msgspec import Struct

from orch_ci.errors import InvalidInputError
from orch_ci.git.change import LINK, TouchedFile, files_between, indexed_files
from orch_ci.git.repository import Repository
from orch_ci.git.sparse import left_out_file, left_out_names

MAX_BYTES = 1024 * 1024
FOLDER = "configurations"
Kind = Literal["settings", "routing-table", "skills", "manifest", "model", "pipeline"]
_KINDS: dict[str, Kind] = {
    "orch-ci.yml": "settings",
    "orch-ci.yaml": "settings",
    "routing-table.yml": "routing-table",
    "routing-table.yaml": "routing-table",
    "skills.yml": "skills",
    "skills.yaml": "skills",
    "manifest.json": "manifest",
    "commit-model.json": "model",
}


class SourceFile(Struct, frozen=True):
    kind: Kind
    label: str  # The path to show to the user.
    content: bytes
    layer: int = 0  # The position of its folder among those of the configuration. Later ones win.

    @property
    def name(self) -> str:
        """Return a pipeline's name. Of the other kinds there is one file each, so the kind is the name."""
        return Path(self.label).stem if self.kind == "pipeline" else self.kind

    @property
    def identity(self) -> bytes:
        """Return the label and the content, which are all that a cache of this file depends on."""
        return os.fsencode(self.label) + b"\0" + self.content


def kind_of(path: str) -> Kind | None:
    """Return the kind of the file at this path below the configuration folder, if it is one of ours."""
    folder, _, name = path.rpartition("/")
    if folder == "pipelines" and name.endswith((".yml", ".yaml")) and not name.startswith("."):
        return "pipeline"
    return _KINDS.get(path)


def read_bounded(path: Path) -> bytes:
    """Read up to one byte more than the limit, so that the caller can tell a file that is over it."""
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InvalidInputError(f"Cannot read {label(path)}: {error.strerror}. Check the path.") from None


def label(path: Path) -> str:
    """Name the file as a compiler would: relative to the current directory, if it is below that."""
    absolute = Path(os.path.abspath(path))  # noqa: PTH100 - resolve() would follow links, and rename the file.
    try:
        return absolute.relative_to(Path.cwd()).as_posix()
    except ValueError:
        return str(absolute)


def chosen_folder(given: Path | None) -> Path | None:
    """Return the folder that ``--config`` or the environment names, if any. It need not exist."""
    chosen = given or os.environ.get("ORCH_CI_CONFIG")
    return Path(chosen) if chosen else None


def configuration_folder(root: Path, given: Path | None) -> Path:
    chosen = chosen_folder(given)
    if chosen and not chosen.is_dir():
        raise InvalidInputError(f"{chosen} is not a folder. Give --config or ORCH_CI_CONFIG one that exists.")
    return chosen.resolve() if chosen else root / FOLDER


def folder_files(folder: Path, shown_as: str = "") -> list[SourceFile]:
    """Read the folder's files. ``shown_as`` names the folder in their labels, if it is a copy of another."""
    names = [*_names_in(folder), *(f"pipelines/{name}" for name in _names_in(folder / "pipelines"))]
    files = []
    for name in sorted(names):
        path = folder / name
        if (kind := kind_of(name)) and path.is_file():
            shown = f"{shown_as}/{name}".removeprefix("./") if shown_as else label(path)
            files.append(SourceFile(kind, shown, read_bounded(path)))
    return files


def checkout_files(repository: Repository, folder: Path) -> list[SourceFile]:
    """Read the folder's files, with those that a sparse checkout leaves out."""
    files = folder_files(folder)
    for path in (each / name for each in (folder, folder / "pipelines") for name in left_out_names(repository, each)):
        if (kind := kind_of(path.relative_to(folder).as_posix())) and not path.exists():
            files.append(SourceFile(kind, label(path), left_out_file(repository, path) or b""))
    return files


def _names_in(folder: Path) -> list[str]:
    return [path.name for path in folder.iterdir()] if folder.is_dir() else []


def prefix_of(repository: Repository, folder: Path) -> str:
    """Return what git's paths below this folder start with, which for the root is nothing."""
    return "".join(f"{part}/" for part in folder.relative_to(repository.root).parts)


def commit_files(repository: Repository, commit: str, prefix: str) -> list[SourceFile]:
    tree = repository.ask("rev-parse", "--verify", "--quiet", f"{commit}:{prefix}")
    if not tree or repository.ask("cat-file", "-t", tree) != "tree":  # It may be a link, or a submodule.
        return []
    files = files_between(repository, repository.empty_tree, tree)
    return _stored(repository, prefix, {file.path: file for file in files if file.is_file})


def staged_files(repository: Repository, folder: Path) -> list[SourceFile]:
    """Read the folder from the index. What git does not hold itself (links, submodules) comes from the disk."""
    if not folder.is_relative_to(repository.root) or folder.is_symlink() or (folder / ".git").is_file():
        return folder_files(folder)
    prefix = prefix_of(repository, folder)
    files = {file.path.removeprefix(prefix): file for file in indexed_files(repository, prefix)}
    links = {label(folder / name) for name, file in files.items() if file.mode == LINK}
    linked = [file for file in folder_files(folder) if links & {file.label, file.label.rpartition("/")[0]}]
    return [*_stored(repository, prefix, {name: file for name, file in files.items() if file.is_file}), *linked]


def _stored(repository: Repository, prefix: str, files: dict[str, TouchedFile]) -> list[SourceFile]:
    kinds = {name: kind for name in files if (kind := kind_of(name))}
    return [SourceFile(kind, prefix + name, repository.blob(files[name].blob)) for name, kind in kinds.items()]

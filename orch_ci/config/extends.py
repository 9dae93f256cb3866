"""Follow ``extends``, to find all the folders that make up a configuration. The commit hooks import this."""

import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from orch_ci.config.cache import cached, caching
from orch_ci.config.files import FOLDER, SourceFile, checkout_files, commit_files, folder_files, kind_of, prefix_of
from orch_ci.git.change import indexed_files
from orch_ci.git.repository import GitError, Repository
from orch_ci.values import replace
from orch_ci.wording import without_credentials

if TYPE_CHECKING:
    from orch_ci.config.models.configuration import Configuration
    from orch_ci.config.problems import Level, Problem, Validation

MAX_EXTENDED = 20
NOT_FETCHED = "not-fetched"
ReadFolder = Callable[[Path], list[SourceFile]]
_COMMIT_ID = re.compile(r"[0-9a-fA-F]{40}|[0-9a-fA-F]{64}")


class Layers(Struct):
    """The files of a configuration folder, after those of the folders that it extends."""

    files: list[SourceFile] = []
    folders: list[Path] = []
    urls: set[str] = set()  # Of the repositories that it extends.
    problems: list["Problem"] = []  # With the entries that could not be followed.

    def read(self) -> tuple["Configuration", "Validation"]:
        from orch_ci.config.loading import read_configuration

        return read_configuration(self.files, self.problems)

    @property
    def identity(self) -> list[bytes]:
        """Return all that a cache of the configuration depends on."""
        return [*(file.identity for file in self.files), *(os.fsencode(str(each)) for each in self.problems)]

    def includes(self, path: Path) -> bool:
        """Return whether a file at this path is, or would be, a part of the configuration."""
        inside = (path.relative_to(folder) for folder in self.folders if path.is_relative_to(folder))
        return any(kind_of(each.as_posix()) for each in inside)


class _ExtendsEntry(Struct, frozen=True):
    """One item of ``extends``, and its place."""

    file: str
    line: int
    column: int
    path: str = ""
    git: str = ""
    rev: str = ""


class _EntryError(Exception):
    def __init__(self, rule: str, message: str, level: "Level" = "error") -> None:
        self.rule, self.message, self.level = rule, message, level

    def problem_at(self, entry: _ExtendsEntry) -> "Problem":
        from orch_ci.config.problems import Problem

        return Problem(entry.file, entry.line, entry.column, self.level, self.rule, without_credentials(self.message))


def find_layers(
    folder: Path,
    own: Sequence[SourceFile] | None = None,
    read: ReadFolder = folder_files,
    allowed_urls: Collection[str] | None = None,
) -> Layers:
    """Follow the folder's ``extends``. ``own`` are its files, and ``read`` reads a folder that a path names."""
    layers, followed = Layers(), [folder]

    def add(home: Path, files: Sequence[SourceFile], above: tuple[Path, ...]) -> None:
        for entry in _entries(files):
            try:
                if len(followed) > MAX_EXTENDED:
                    raise _EntryError("too-large", f"over {MAX_EXTENDED} folders are extended\nJoin some of them.")
                _check(entry)
                if entry.git:
                    layers.urls.add(entry.git)
                    other, its_files = _from_git(entry, home, allowed_urls)
                else:
                    other, its_files = _from_path(entry, home, read)
                if other in (*above, home):
                    raise _EntryError("cycle", "this entry of extends leads back to this file\nTake it out.")
            except _EntryError as error:
                layers.problems.append(error.problem_at(entry))
                continue
            # A folder that two others extend counts where it comes first, so that it cannot undo the first of them.
            if other not in followed:
                followed.append(other)
                add(other, its_files, (*above, home))
        layers.files += [replace(file, layer=len(layers.folders)) for file in files]
        layers.folders.append(home)

    add(folder, read(folder) if own is None else own, ())
    return layers


def checkout_layers(repository: Repository, folder: Path) -> Layers:
    """Do as ``find_layers``, with what a sparse checkout leaves out."""
    return find_layers(folder, read=partial(checkout_files, repository))


def layers_at(
    repository: Repository,
    commit: str,
    folder: Path,
    own: Sequence[SourceFile] | None = None,
    allowed_urls: Collection[str] | None = None,
) -> Layers:
    """Do as ``find_layers``, with each folder that the repository holds as this commit has it."""

    def read(each: Path) -> list[SourceFile]:
        if each.is_relative_to(repository.root):
            prefix = prefix_of(repository, each)
            files = commit_files(repository, commit, prefix)
            if files or each == folder or any(file.is_file for file in indexed_files(repository, prefix)):
                return files
        return folder_files(each)

    return find_layers(folder, own, read, allowed_urls)


def hook_layers(repository: Repository, folder: Path, own: list[SourceFile], read: ReadFolder) -> Layers:
    """Do as ``find_layers``, without parsing a file that the last commit parsed."""
    if not any(map(_may_extend, own)):
        return Layers(own, [folder])
    with caching(repository.git_dir / "orch-ci/extends.memory", (file.identity for file in own)):
        return find_layers(folder, own, read)


def _may_extend(file: SourceFile) -> bool:
    return file.kind == "settings" and b"extends" in file.content.replace(b"\0", b"")  # It may be in UTF-16.


def _entries(files: Sequence[SourceFile]) -> list[_ExtendsEntry]:
    file = next(filter(_may_extend, files), None)
    if not file:
        return []
    return cached(f"extends {file.identity!r}", list[_ExtendsEntry], lambda: list(_parse(file)))


def _parse(file: SourceFile) -> Iterator[_ExtendsEntry]:
    """Yield the entries. What breaks the schema is left out here, and reported when the file is validated."""
    from orch_ci.config.document import read_document
    from orch_ci.config.validators.schema import validate_schema

    document = read_document(file.label, file.content)
    if document.data is not None:
        validate_schema(document, "settings")
    written = (document.data or {}).get("extends", [])
    for position, item in enumerate(written if isinstance(written, list) else [written]):
        keys = {"path": item} if isinstance(item, str) else item
        path, git, rev = (str(keys.get(key, "")) for key in ("path", "git", "rev"))
        yield _ExtendsEntry(file.label, *document.position(("extends", position)), path, git, rev)


def _check(entry: _ExtendsEntry) -> None:
    if "://" in entry.path or entry.path.startswith("git@"):
        raise _EntryError("bad-extends", f'"{entry.path}" is no path\nWrite {{git: {entry.path}, rev: COMMIT}}.')
    if bool(entry.path) == bool(entry.git) or (entry.path and entry.rev) or "\0" in entry.path + entry.git:
        raise _EntryError("bad-extends", "this entry of extends is unclear\nGive a path, or {git: URL, rev: COMMIT}.")
    if entry.git and not _COMMIT_ID.fullmatch(entry.rev):
        fault = f'rev is "{entry.rev}", which can come to mean other rules' if entry.rev else 'there is no "rev"'
        command = f"git ls-remote {entry.git} {entry.rev or 'HEAD'}"
        if re.fullmatch(r"[0-9a-f]{7,}", entry.rev):  # A server finds no commit by the start of its id.
            command = f"git rev-parse {entry.rev}, in a clone"
        raise _EntryError("moving-rev", f"{fault}\nGive a commit's full id. This prints it: {command}")


def _from_path(entry: _ExtendsEntry, home: Path, read: ReadFolder) -> tuple[Path, list[SourceFile]]:
    """Read the folder, or the ``configurations`` in it. The path starts from the folder that holds ``home``."""
    named = Path(os.path.normpath(home.parent / os.path.expanduser(entry.path)))
    for folder in (named / FOLDER, named):
        if files := read(folder):
            return folder, files
    advice = "The path starts from the folder that holds configurations/. In a pull request, the base must have it."
    raise _EntryError("bad-extends", f'there is no configuration in "{entry.path}"\n{advice}')


def _from_git(entry: _ExtendsEntry, home: Path, allowed_urls: Collection[str] | None) -> tuple[Path, list[SourceFile]]:
    import hashlib

    name = f"{without_credentials(entry.git)}@{entry.rev[:7]}"
    if allowed_urls is not None and entry.git not in allowed_urls:
        message = f"{name} is not checked\nA pull request cannot make the job fetch from a new address."
        raise _EntryError(NOT_FETCHED, message, "warning")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "orch-ci/extends")
    copy = cache / hashlib.sha256(f"{entry.git} {entry.rev}".encode()).hexdigest()[:32]
    if not copy.is_dir():
        from orch_ci.git.download import download_folder

        try:
            download_folder(entry.git, entry.rev.lower(), FOLDER, copy, cwd=home.parent)
        except (GitError, OSError) as error:
            reason = error.reason if isinstance(error, GitError) else error
            advice = "Check the address and the commit, and that git can sign in there."
            raise _EntryError("bad-extends", f"{name} cannot be fetched: {reason}\n{advice}") from None
    files = folder_files(copy / FOLDER, shown_as=f"{name}/{FOLDER}")
    if not files:
        raise _EntryError("bad-extends", f"{name} has no configuration\nIt belongs in {FOLDER}/ there.")
    return copy / FOLDER, files

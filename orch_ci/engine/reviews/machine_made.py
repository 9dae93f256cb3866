"""Find the files of a change that no person wrote. Marks count only as the base has them, so none can hide new code."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import Enum
from functools import cache, lru_cache
from pathlib import PurePosixPath

import msgspec

from orch_ci.bundled import bundled_data
from orch_ci.config.lock_files import is_lock_file
from orch_ci.git.attributes import boolean_attributes
from orch_ci.git.change import TouchedFile, folders_in
from orch_ci.git.repository import Repository

_HEADER_LINES = 10
_MOST_BYTES_READ = 8 << 20
_LEAST_MINIFIED_LINE = 200  # Characters, on average.


class MachineMade(Enum):
    LOCK_FILE = "lock file"
    VENDORED = "vendored"
    MINIFIED = "minified"
    GENERATED = "generated"


_ATTRIBUTES = {"linguist-generated": MachineMade.GENERATED, "linguist-vendored": MachineMade.VENDORED}


class _Signs(msgspec.Struct, frozen=True):
    vendor_folders: frozenset[str]
    minified: tuple[str, ...]
    generated_header: str
    plain_string: str
    code_in_a_lock_file: str


@lru_cache(maxsize=1)  # Each reviewer of a change asks the same.
def machine_made(repository: Repository, base: str, files: tuple[TouchedFile, ...]) -> Mapping[str, MachineMade]:
    marks = boolean_attributes(repository, base, (file.path for file in files), _ATTRIBUTES)
    base_folders = folders_in(repository, base)
    found, unknown = {}, []
    for file in files:
        marked = {kind: marks.get((file.path, name)) for name, kind in _ATTRIBUTES.items()}
        if False in marked.values() or not _versions(file):
            continue
        kind = _kind_by_path(file.path, base_folders) or next(filter(marked.get, marked), None)
        if kind:
            found[file.path] = kind
        elif file.status != "A":  # A new file's name and header are only the change's own word.
            unknown.append(file)
    contents = _contents(repository, [blob for file in unknown for blob in _versions(file)])
    for file in unknown:
        kinds = {_kind_by_content(file, next(contents)) for _ in _versions(file)}
        if len(kinds) == 1 and (kind := kinds.pop()):
            found[file.path] = kind
    return found


def looks_like_code(lock_file_line: str) -> bool:
    """A new lock file cannot wait for the base to vouch for it, and any file can be given such a name."""
    outside_strings = re.sub(_signs().plain_string, "", lock_file_line)
    return bool(re.search(_signs().code_in_a_lock_file, outside_strings))


def _contents(repository: Repository, blobs: Sequence[str]) -> Iterator[bytes]:
    """Yield each blob's content, or nothing for a huge one."""
    sizes = repository.text("cat-file", "--batch-check=%(objectsize)", stdin="\n".join([*blobs, ""]).encode())
    for blob, size in zip(blobs, sizes.split(), strict=True):
        yield repository.blob(blob) if int(size) <= _MOST_BYTES_READ else b""


def _versions(file: TouchedFile) -> list[str]:
    """Return the file's blobs before and after the change, or none if either is a link or a submodule."""
    versions = [(mode, blob) for mode, blob in ((file.old_mode, file.old_blob), (file.mode, file.blob)) if int(mode)]
    if not all(mode.startswith("100") for mode, _ in versions):
        return []
    return [blob for _, blob in versions]


def _kind_by_path(path: str, base_folders: set[str]) -> MachineMade | None:
    place = PurePosixPath(path)
    if is_lock_file(path):
        return MachineMade.LOCK_FILE
    if any(folder.name in _signs().vendor_folders and str(folder) in base_folders for folder in place.parents):
        return MachineMade.VENDORED
    return None


def _kind_by_content(file: TouchedFile, content: bytes) -> MachineMade | None:
    if file.path.endswith(_signs().minified) and len(content) >= _LEAST_MINIFIED_LINE * max(1, content.count(b"\n")):
        return MachineMade.MINIFIED
    first_lines = content[:4096].decode("utf-8-sig", "replace").splitlines()[:_HEADER_LINES]
    if any(re.search(_signs().generated_header, line[:300]) for line in first_lines):
        return MachineMade.GENERATED
    return None


@cache
def _signs() -> _Signs:
    return msgspec.convert(bundled_data("machine-made.yml"), _Signs)

"""Read what a sparse checkout leaves out. It comes from HEAD, and links are followed as they would be on disk."""

import os
from pathlib import Path

from orch_ci.git.object_reader import GitObject
from orch_ci.git.repository import Repository


def left_out_file(repository: Repository | None, path: Path) -> bytes | None:
    """Return the file's content if the checkout is sparse and does not have it for that reason alone."""
    name = _name_in_sparse(repository, path)
    if not (repository and name) or repository.left_out.isdisjoint(each.as_posix() for each in (name, *name.parents)):
        return None
    found = _at_head(repository, name)
    return found.content if found and found.kind == "blob" else None


def left_out_names(repository: Repository | None, folder: Path) -> list[str]:
    """Return the names of the folder's files that a sparse checkout leaves out."""
    name = _name_in_sparse(repository, folder)
    found = _at_head(repository, name) if repository and name else None
    if not (repository and found and found.kind == "tree"):
        return []
    names = repository.text("ls-tree", "-z", "--name-only", found.id).split("\0")[:-1]
    return [each for each in names if left_out_file(repository, folder / each) is not None]


def _name_in_sparse(repository: Repository | None, path: Path) -> Path | None:
    """Return the path from the root of a sparse checkout, with the links that are on disk resolved."""
    if not (repository and repository.left_out):
        return None
    real = Path(os.path.realpath(path))
    return real.relative_to(repository.root) if real.is_relative_to(repository.root) else None


def _at_head(repository: Repository, name: Path) -> GitObject | None:
    return repository.objects.read(f"{repository.head_or_empty_tree()}:{'/'.join(name.parts)}")

"""Commits on their way to another repository: which they are, what they add, and as a pack."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass

from orch_ci.git.patch import commit_additions
from orch_ci.git.repository import Repository


@dataclass(frozen=True)
class Parcel:
    needs: tuple[str, ...]  # The commits that the receiver must have already.
    pack: bytes


@dataclass(frozen=True)
class Stretch:
    """The commits that lead to ``tips`` from ``boundary``, each with its parents."""

    tips: tuple[str, ...]
    parents: dict[str, list[str]]

    @property
    def boundary(self) -> tuple[str, ...]:
        return tuple(sorted({parent for each in self.parents.values() for parent in each} - self.parents.keys()))


def unpublished(repository: Repository, *tips: str, known: tuple[str, ...] = ()) -> Stretch:
    """What origin is not known to have. Its copies of tasks' branches do not count: a receiver may lack them."""
    revisions = "".join(
        f"{line}\n" for line in [*tips, *(f"^{commit}" for commit in (*known, *repository.shallow_commits()))]
    )
    others = ("--not", "--exclude=origin/orch-ci/*", "--remotes=origin")
    lines = repository.text("rev-list", "--parents", "--stdin", *others, stdin=revisions.encode()).splitlines()
    return Stretch(tips, {commit: parents for commit, *parents in map(str.split, lines)})


def new_texts(repository: Repository, stretch: Stretch) -> Iterator[tuple[str, str]]:
    """Each commit with its message, and with each run of lines that it adds."""
    for commit in stretch.parents:
        yield commit, repository.text("cat-file", "commit", commit)
    for addition in commit_additions(repository, list(stretch.parents)):
        yield addition.commit, addition.without_nulls().text


def wrap(repository: Repository, stretch: Stretch) -> Parcel:
    revisions = "".join(f"{line}\n" for line in [*stretch.tips, *(f"^{commit}" for commit in stretch.boundary)])
    return Parcel(stretch.boundary, repository.git("pack-objects", "--revs", "--stdout", stdin=revisions.encode()))


def inspect(repository: Repository, parcel: Parcel) -> None:
    """Raises ``GitError`` for a pack that is cut short, malformed, or has paths such as ``.git``. Nothing is kept."""
    with tempfile.TemporaryDirectory() as aside:
        env = {
            "GIT_OBJECT_DIRECTORY": aside,
            "GIT_ALTERNATE_OBJECT_DIRECTORIES": str(repository.common_dir / "objects"),
        }
        repository.git("index-pack", "--stdin", "--strict", env=env, stdin=parcel.pack)


def unwrap(repository: Repository, parcel: Parcel) -> None:
    repository.git("index-pack", "--stdin", stdin=parcel.pack)

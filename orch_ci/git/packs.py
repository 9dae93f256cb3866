"""Find the commits that origin lacks, and carry them to another repository as a git pack."""

from collections.abc import Iterator

from msgspec import Struct

from orch_ci.git.change import revision_input
from orch_ci.git.lfs import LfsStore
from orch_ci.git.patch import Addition, commit_additions
from orch_ci.git.repository import Repository
from orch_ci.system.temporary_folders import temporary_folder


class Pack(Struct, frozen=True):
    needs: tuple[str, ...]  # The commits that the receiver must have already.
    pack: bytes
    lfs_objects: tuple[bytes, ...] = ()  # The content that its LFS pointers stand for.


class CommitRange(Struct, frozen=True):
    """The commits that lead to ``tips`` from ``boundary``, each with its parents."""

    tips: tuple[str, ...]
    parents: dict[str, list[str]]

    @property
    def boundary(self) -> tuple[str, ...]:
        return tuple(sorted({parent for each in self.parents.values() for parent in each} - self.parents.keys()))


def unpublished(repository: Repository, *tips: str, known: tuple[str, ...] = ()) -> CommitRange:
    """Return the commits that origin may lack. Its task branches do not count, since a receiver may lack them."""
    revisions = revision_input(tips, [*known, *repository.shallow_commits()])
    others = ("--not", "--exclude=origin/orch-ci/*", "--remotes=origin")
    lines = repository.text("rev-list", "--parents", "--stdin", *others, stdin=revisions).splitlines()
    return CommitRange(tips, {commit: parents for commit, *parents in map(str.split, lines)})


def new_texts(repository: Repository, commit_range: CommitRange) -> Iterator[Addition]:
    """Yield each commit's raw text, and each run of lines that it adds."""
    for commit in commit_range.parents:
        yield Addition("COMMIT_EDITMSG", 1, repository.commit_text(commit), commit)
    for addition in commit_additions(repository, list(commit_range.parents)):
        yield addition.without_nulls()


def write_pack(repository: Repository, commit_range: CommitRange) -> Pack:
    revisions = revision_input(commit_range.tips, commit_range.boundary)
    return Pack(commit_range.boundary, repository.git("pack-objects", "--revs", "--stdout", stdin=revisions))


def inspect_pack(repository: Repository, pack: Pack) -> None:
    """Raise ``GitError`` if the pack is truncated, malformed, or has paths such as ``.git``. Keep nothing of it."""
    with temporary_folder() as aside:
        objects = str(repository.common_dir / "objects")
        env = {"GIT_OBJECT_DIRECTORY": str(aside), "GIT_ALTERNATE_OBJECT_DIRECTORIES": objects}
        repository.git("index-pack", "--stdin", "--strict", env=env, stdin=pack.pack)


def unpack(repository: Repository, pack: Pack) -> None:
    store = LfsStore(repository)
    for content in pack.lfs_objects:
        store.add(content)
    repository.git("index-pack", "--stdin", stdin=pack.pack)

"""A private working copy of a commit, and what has been done in it."""

import os
import posixpath
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

from orch_ci.git.change import LINK, SUBMODULE, TouchedFile, files_between, read_index
from orch_ci.git.origin import Origin
from orch_ci.git.repository import Repository
from orch_ci.git.submodules import repository_with_pin
from orch_ci.system.file_trees import CACHES
from orch_ci.system.fork_pool import usable_cores

INPUTS = ".orch-inputs"  # Files for an agent to read. Some programs can read nothing outside the tree.
_OUR_BRANCH = re.compile(rb" refs/heads/orch-ci[/\n]")
_CACHES = [f"--exclude={name}/" for name in CACHES]
# What installing and running a project leaves behind, even where its .gitignore does not say so.
_IGNORED = ["--exclude-standard", *_CACHES]
_IGNORED += [f"--exclude={name}/" for name in (f"/{INPUTS}", "*.egg-info", ".venv", "node_modules")]
# Whatever the checkout was made with, a copy gets the content of LFS files.
_LFS = (("filter.lfs.process", "git-lfs filter-process"), ("filter.lfs.required", "true"), ("lfs.fetchexclude", ""))


class Worktree:
    """A folder with a throwaway ``.git`` of its own, which borrows the repository's objects.

    ``git worktree add`` would share hooks, configuration and refs with whatever runs in the folder, and
    stay registered after a crash. Here those are nobody's: we never run git through that ``.git`` once
    the folder is in use, but through the user's repository, with an index that lies outside the folder.
    """

    def __init__(self, repository: Repository, path: Path, commit: str, index: Path | None = None) -> None:
        self.repository = repository
        self.path = path
        self.commit = commit
        self.baseline = commit  # The tree that edits are measured from.
        self.submodules: dict[str, Worktree] = {}
        self._view = repository.with_files(path, index or path.with_suffix(".index"))
        self._prepared: set[str] = set()
        self._head = ("main", commit)

    @cached_property
    def entries(self) -> dict[str, str]:
        """The commit's paths, each with the pinned commit if it is a submodule, and else an empty string."""
        return _entries(self.repository, self.commit)

    @cached_property
    def pins(self) -> dict[str, str]:
        return {path: pin for path, pin in self.entries.items() if pin}

    def check_out(self, branch: str, head: str | None = None) -> None:
        """Write the commit's files. Given an earlier ``head``, the folder's own git shows the difference as staged."""
        self.path.mkdir(exist_ok=True)
        self._head = (branch, head or self.commit)
        self._reset()

    def check_out_submodule(self, path: str) -> None:
        """Fill a submodule's folder, and those inside it. Raises ``UnavailableError`` if its commit cannot be had."""
        if source := repository_with_pin(self.repository, self.commit, path, self.pins[path]):
            index = self._view.index.with_name(f"{self._view.index.name}-{len(self.submodules)}")
            inner = self.submodules[path] = Worktree(source, self.path / path, self.pins[path], index)
            inner.check_out(self._head[0])
            for each in inner.pins:
                inner.check_out_submodule(each)

    @cached_property
    def object_folders(self) -> list[Path]:
        """Return the folders outside this one from which its own git, and its submodules', read objects."""
        inner = (folder for each in self.submodules.values() for folder in each.object_folders)
        return [*_with_alternates(self.repository.common_dir / "objects"), *inner]

    def mark_prepared(self) -> None:
        """What has been done here so far belongs to the environment, and is not measured."""
        self._prepared = set(self._new_files())
        self._stage_all()
        self.baseline = self._view.text("write-tree")
        for inner in self.submodules.values():
            inner.mark_prepared()

    def leave_out(self, paths: Sequence[str]) -> None:
        """Never count these files, or those in these folders, as new."""
        self._prepared.update(paths)

    def changes(self) -> tuple[TouchedFile, ...]:
        """Return the edits by what the folder holds, whatever was committed or checked out in it."""
        self._stage_all()
        return read_index(self._view, self.baseline).files

    def uncommittable(self) -> Iterator[tuple[str, str]]:
        """Yield each edit that ``changes`` cannot carry, with the reason."""
        new = self._new_files()
        for path in [*new, *self._modified()]:
            if path.endswith("/"):
                yield path, "is a repository of its own"
            elif path.encode(errors="replace").decode() != path:
                yield path.encode(errors="replace").decode(), "has a name that is not UTF-8"
        for folder in self.pins:
            inner = self.submodules.get(folder)
            edited = [*inner._new_files(), *inner._edited()] if inner else []
            yield from ((f"{folder}/{path}", "is in a submodule") for path in edited)
            if not inner and not (self.path / folder / ".git").exists() and any((self.path / folder).glob("*")):
                yield folder, "is a submodule"

    def ignored_files(self) -> list[str]:
        return _names(self._view, "ls-files", "-z", "--others", "--ignored", "--exclude-standard")

    def untracked(self) -> set[str]:
        """Return the untracked paths, ignored or not, but for caches. A new folder counts as one."""
        own = {path.rstrip("/") for path in _names(self._view, "ls-files", "-z", "--others", "--directory", *_CACHES)}
        return own.union(*({f"{at}/{path}" for path in inner.untracked()} for at, inner in self.submodules.items()))

    def undo_edits(self) -> list[str]:
        """Put every tracked file back, and return the paths of those that had been edited."""
        edited = self._modified()
        if edited:
            self._reset()
        for path in edited:  # Python would take its compiled edit for current, had it the same size and second.
            cache = (self.path / path).with_name("__pycache__")
            if cache.resolve() == cache:
                shutil.rmtree(cache, ignore_errors=True)
        return edited + [f"{at}/{path}" for at, inner in self.submodules.items() for path in inner.undo_edits()]

    def _edited(self) -> list[str]:
        return self._modified() + [f"{at}/{path}" for at, inner in self.submodules.items() for path in inner._edited()]

    def _modified(self) -> list[str]:
        return [path for path in _names(self._view, "ls-files", "-z", "--modified") if path not in self.pins]

    def _new_files(self) -> list[str]:
        """Return the untracked files that git does not ignore. A name that ends in a slash is a repository."""
        found = _names(self._view, "ls-files", "-z", "--others", *_IGNORED)
        return [path for path in found if self._prepared.isdisjoint([path, *map(str, Path(path).parents)])]

    def _stage_all(self) -> None:
        # Git would run "git status" in a submodule, and so obey whatever was written to its configuration.
        self._view.git("add", "--update", "--", *(f":(exclude,literal){path}" for path in self.pins))
        if new := b"\0".join(os.fsencode(path) for path in self._new_files() if not path.endswith("/")):
            self._view.git("update-index", "--add", "--replace", "-z", "--stdin", stdin=new)

    def _reset(self) -> None:
        workers = max(1, usable_cores() // 2)  # The other cores copy what is borrowed.
        settings = (("checkout.workers", str(workers)), *(_LFS if shutil.which("git-lfs") else ()))
        env = {**Origin(self.repository, settings).variables(), "GIT_LFS_SKIP_SMUDGE": "0"}
        self._view.git("read-tree", "--reset", "-u", self.baseline, env=env)
        self._make_git_folder(*self._head)

    def _make_git_folder(self, branch: str, head: str) -> None:
        git_dir, shared = self.path / ".git", self._view.common_dir
        shutil.rmtree(git_dir, ignore_errors=True)
        git_dir.unlink(missing_ok=True)
        self._view.init_compatible(self.path, f"--initial-branch={branch}")
        (git_dir / "objects/info/alternates").write_bytes(bytes(shared / "objects") + b"\n")
        (git_dir / "info").mkdir()
        for name in ("shallow", "info/exclude"):
            if (shared / name).exists():
                shutil.copy(shared / name, git_dir / name)
        # Many builds take their version from "git describe", and many tools compare with origin's default branch.
        listing = self._view.git(
            "for-each-ref", "--format=%(objectname) %(refname)", "refs/tags", "refs/remotes", "refs/heads"
        )
        others = [row for row in listing.splitlines(keepends=True) if not _OUR_BRANCH.search(row)]
        own = [] if head == self.repository.empty_tree else [f"{head} refs/heads/{branch}\n".encode()]
        (git_dir / "packed-refs").write_bytes(b"".join([*own, *others]))
        shutil.copy2(self._view.index, git_dir / "index")


@lru_cache(maxsize=1)  # A run makes many copies of one commit.
def _entries(repository: Repository, commit: str) -> dict[str, str]:
    rows = (row.partition("\t") for row in _names(repository, "ls-tree", "-r", "-z", commit))
    return {path: about.split()[2] if about.startswith(SUBMODULE) else "" for about, _, path in rows}


def _with_alternates(objects: Path) -> Iterator[Path]:
    yield objects
    listing = objects / "info/alternates"
    if listing.is_file():
        yield from (objects / line for line in os.fsdecode(listing.read_bytes()).splitlines() if line)


def _names(repository: Repository, *args: str) -> list[str]:
    return os.fsdecode(repository.git(*args)).split("\0")[:-1]


def ignored_in(checkout: Repository) -> list[str]:
    """Return what git ignores in a checkout. A folder with nothing else in it counts as one."""
    listed = _names(checkout, "ls-files", "-z", "--others", "--ignored", "--directory", *_IGNORED)
    paths = {path.rstrip("/") for path in listed}
    return sorted(path for path in paths if paths.isdisjoint(map(str, Path(path).parents)))


def linked_worktrees(repository: Repository) -> list[Path]:
    """Return the folders of the checkouts that ``git worktree add`` has made, and of the one they were made from."""
    if not (repository.common_dir / "worktrees").is_dir():
        return []
    rows = repository.rows("worktree", "list", "--porcelain")
    return [Path(row.removeprefix("worktree ")) for row in rows if row.startswith("worktree ")]


def skip_deleted_files(checkout: Path, worktree: Path) -> None:
    """Make the worktree's own git treat the files that are missing from it as unchanged."""
    view = Repository.find(checkout).with_files(worktree, worktree / ".git/index")
    view.git("update-index", "--skip-worktree", "-z", "--stdin", stdin=view.git("ls-files", "-z", "--deleted"))


def tracked_files(repository: Repository, commit: str) -> list[str]:
    return repository.text("ls-tree", "-r", "-z", "--name-only", commit).split("\0")[:-1]


def export_files(repository: Repository, commit: str, folder: Path, wanted: Callable[[str], bool]) -> None:
    """Write the commit's wanted files to the folder, with the targets of any links among them."""
    files = [file for file in files_between(repository, repository.empty_tree, commit) if file.mode != SUBMODULE]
    chosen, new = [], [file for file in files if wanted(file.path)]
    while new:
        chosen += new
        targets = [
            posixpath.normpath(posixpath.join(posixpath.dirname(link.path), os.fsdecode(repository.blob(link.blob))))
            for link in new
            if link.mode == LINK
        ]
        reached = (file for target in targets for file in files if f"{file.path}/".startswith(f"{target}/"))
        new = list(set(reached).difference(chosen))
    folder.mkdir(parents=True, exist_ok=True)
    view = repository.with_files(folder, folder.with_name(f"{folder.name}.index"))
    entries = "".join(f"{file.mode} {file.blob}\t{file.path}\0" for file in chosen)
    view.git("update-index", "-z", "--index-info", stdin=entries.encode())
    view.git("checkout-index", "--all", "--force")

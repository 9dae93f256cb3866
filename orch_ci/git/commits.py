"""Make commits and move references, without a checkout and without the user's index."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property

from orch_ci.errors import UnavailableError
from orch_ci.git.change import TouchedFile
from orch_ci.git.repository import OWN_IDENTITY, GitError, Repository, start_git


def commit_tree(repository: Repository, tree: str, parent: str, message: str) -> str:
    """Commit the tree under the user's identity, or under ours if git knows none."""
    known = all(
        repository.ask("-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT") for role in ("AUTHOR", "COMMITTER")
    )
    return _commit(repository, tree, [parent], message, {} if known else _identity_variables(OWN_IDENTITY))


def user_name(repository: Repository) -> str:
    """Return the name to record as the author of a decision."""
    identity = repository.ask("-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT") or ""
    return identity.partition(" <")[0] or os.environ.get("USER") or "someone"


def scratch_commit(repository: Repository, tree: str, *parents: str) -> str:
    """Make a commit that exists only to be checked out. The same tree and parent always give the same id."""
    fixed = _identity_variables({**OWN_IDENTITY, "DATE": "2000-01-01T00:00:00Z"})
    return _commit(repository, tree, parents, "Uncommitted work", fixed)


def index_tree(repository: Repository) -> str:
    with repository.temporary_index() as view:
        if repository.index.exists():  # A copy, since write-tree writes to the index that it reads.
            shutil.copy2(repository.index, view.index)
        return view.text("write-tree")


def tree_with(repository: Repository, base: str, files: Iterable[TouchedFile]) -> str:
    """Return the tree of ``base`` with these file changes applied."""
    entries = "".join(f"{file.mode} {file.blob}\t{file.path}\0" for file in files)
    with repository.temporary_index() as view:
        view.git("read-tree", base)
        view.git("update-index", "-z", "--index-info", stdin=entries.encode())
        return view.text("write-tree")


def tree_without(repository: Repository, tip: str, commits: Sequence[str]) -> str | None:
    """Return the tree of ``tip`` with these commits reverted, or None if later work conflicts."""
    with repository.temporary_index() as view:
        view.git("read-tree", tip)
        for commit in reversed(commits):
            patch = repository.git("diff-tree", "-p", "--binary", "--full-index", commit, f"{commit}^")
            try:
                view.git("apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch)
            except GitError:
                return None
        return view.text("write-tree")


def move_branch(repository: Repository, branch: str, new: str, old: str | None) -> bool:
    """Move the branch if it is still at ``old`` (None: if it does not exist), and say whether it was."""
    reference = f"refs/heads/{branch}"
    try:
        repository.git("update-ref", reference, new, old or "", env=_identity_variables(OWN_IDENTITY))
    except GitError:
        if repository.resolve(reference) != old:
            return False
        raise
    return True


def require_unused(repository: Repository, branch: str) -> None:
    """Raise if the branch is checked out, since moving it would change that checkout, or if its name is blocked."""
    if f"branch refs/heads/{branch}" in repository.rows("worktree", "list", "--porcelain"):
        raise UnavailableError(f"{branch} is checked out, so it cannot be moved. Switch to another branch.")
    folder = branch.rpartition("/")[0]
    if folder and repository.may_have_reference(f"refs/heads/{folder}") and repository.resolve(f"refs/heads/{folder}"):
        raise UnavailableError(
            f"Git cannot have a branch {branch} beside the branch {folder}. "
            f"Rename that one: git branch -m {folder} {folder}-work"
        )


def _commit(repository: Repository, tree: str, parents: Sequence[str], message: str, env: Mapping[str, str]) -> str:
    flags = [f"-p{parent}" for parent in parents if parent != repository.empty_tree]
    return repository.text("commit-tree", "--no-gpg-sign", *flags, tree, env=env, stdin=f"{message}\n".encode())


def _identity_variables(fields: Mapping[str, str]) -> dict[str, str]:
    return {f"GIT_{role}_{name}": value for role in ("AUTHOR", "COMMITTER") for name, value in fields.items()}


def set_reference(repository: Repository, reference: str, commit: str) -> None:
    repository.git("update-ref", reference, commit)


def delete_reference(repository: Repository, reference: str) -> None:
    repository.git("update-ref", "-d", reference)


def references_below(repository: Repository, prefix: str) -> list[str]:
    return repository.rows("for-each-ref", "--format=%(refname)", prefix)


def expire_reflog(repository: Repository, reference: str) -> None:
    """Empty the reference's log, if it has one, so that the log keeps no old commit alive."""
    repository.ask("reflog", "expire", "--expire=now", reference)


class BranchMover:
    """Moves one branch many times through one git process. Each move is a transaction of its own."""

    def __init__(self, repository: Repository, branch: str) -> None:
        self._repository, self._branch = repository, branch
        self._process: subprocess.Popen[bytes] | None = None

    def move(self, new: str, old: str | None) -> bool:
        """Move the branch if it is still at ``old`` (None: if it does not exist), and say whether it was."""
        # The long-lived git exits when a move fails. A separate update-ref then finds out why.
        return self._move_streaming(new, old or "0" * len(new)) or move_branch(self._repository, self._branch, new, old)

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.communicate()

    def _move_streaming(self, new: str, old: str) -> bool:
        if not self._can_stream:
            return False
        if not self._process:
            env = {"GIT_DIR": str(self._repository.git_dir), **_identity_variables(OWN_IDENTITY)}
            pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            self._process = start_git(("update-ref", "--stdin"), self._repository.root, env, **pipes)
        commands, replies, moved = self._process.stdin, self._process.stdout, False
        try:
            if commands and replies:
                commands.write(f"start\nupdate refs/heads/{self._branch} {new} {old}\ncommit\n".encode())
                commands.flush()
                moved = replies.readline() + replies.readline() == b"start: ok\ncommit: ok\n"
        except BrokenPipeError:
            pass
        finally:
            if not moved:
                self.close()
        # If git died between moving and saying so, to try again would record the same thing twice.
        return moved or self._repository.resolve(f"refs/heads/{self._branch}") == new

    @cached_property
    def _can_stream(self) -> bool:
        """Tell whether git answers each command at once. Before 2.34 it buffers its replies."""
        return tuple(map(int, re.findall(r"\d+", self._repository.text("version"))[:2])) >= (2, 34)

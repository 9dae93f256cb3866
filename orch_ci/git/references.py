"""Set and drop references of our own."""

import re
import subprocess
from functools import cached_property

from orch_ci.git.commits import identity, move_branch
from orch_ci.git.repository import OWN_IDENTITY, Repository, start_git


def set_reference(repository: Repository, reference: str, commit: str) -> None:
    repository.git("update-ref", reference, commit)


def delete_reference(repository: Repository, reference: str) -> None:
    repository.git("update-ref", "-d", reference)


def references_below(repository: Repository, prefix: str) -> list[str]:
    return repository.text("for-each-ref", "--format=%(refname)", prefix).splitlines()


def expire_reflog(repository: Repository, reference: str) -> None:
    """So that the reference's past keeps no commit alive. One that has no log has nothing to expire."""
    repository.ask("reflog", "expire", "--expire=now", reference)


class BranchMover:
    """Moves one branch many times with one git process. Each move is a transaction of its own, as ever."""

    def __init__(self, repository: Repository, branch: str) -> None:
        self._repository, self._branch = repository, branch
        self._process: subprocess.Popen[bytes] | None = None

    def move(self, new: str, old: str | None) -> bool:
        """Move the branch if it is still at ``old`` (None: if it does not exist), and say whether it was."""
        # Git gives up at a move that fails. A process of its own then finds out why.
        return bool(old and self._streamed(new, old)) or move_branch(self._repository, self._branch, new, old)

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.communicate()

    def _streamed(self, new: str, old: str) -> bool:
        if not self._can_stream:
            return False
        if not self._process:
            env = {"GIT_DIR": str(self._repository.git_dir), **identity(OWN_IDENTITY)}
            pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            self._process = start_git(("update-ref", "--stdin"), self._repository.root, env, **pipes)
        orders, replies, moved = self._process.stdin, self._process.stdout, False
        try:
            if orders and replies:
                orders.write(f"start\nupdate refs/heads/{self._branch} {new} {old}\ncommit\n".encode())
                orders.flush()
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
        """Before 2.34, git keeps its replies in a buffer."""
        return tuple(map(int, re.findall(r"\d+", self._repository.text("version"))[:2])) >= (2, 34)

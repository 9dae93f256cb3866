"""The flags that name a change (--staged, --commit, --base, --range), and the change that they select."""

import re

from msgspec import Struct, structs

from orch_ci.errors import InvalidInputError, UsageError
from orch_ci.git.change import Change, read_change, read_index
from orch_ci.git.history import (
    DefaultBranch,
    default_branch,
    fetched_tips,
    find_commit,
    fork_point,
    is_single_branch,
    main_remote,
    newest_of,
    parent,
    parents,
)
from orch_ci.git.repository import Repository
from orch_ci.wording import count


class ChangeFlags(Struct, frozen=True):
    """At most one is set. The default is the CI event's range, else the commits that are new here."""

    staged: bool = False
    commit: str | None = None
    base: str | None = None
    range: str | None = None

    def __post_init__(self) -> None:
        if len(self.flags) > 1:
            raise UsageError(f"{' and '.join(self.flags)} each name a change. Give one of them.")

    @property
    def flags(self) -> list[str]:
        return [f"--{name}" for name, value in structs.asdict(self).items() if value not in (None, False)]


def select_change(repository: Repository, selection: ChangeFlags) -> Change:
    if selection.staged:
        return _staged(repository)
    if selection.commit is not None:
        return _commit(repository, find_commit(repository, selection.commit))
    if selection.base is not None:
        return _between(repository, selection.base, "HEAD")
    if selection.range is not None:
        ends = re.split(r"\.{2,3}", selection.range, maxsplit=1)
        if len(ends) == 1:
            raise UsageError(f"--range takes A..B, not '{selection.range}'. For one commit, use --commit.")
        return _between(repository, ends[0] or "HEAD", ends[1] or "HEAD")
    return default_change(repository)[0]


def default_change(repository: Repository) -> tuple[Change, str]:
    """Return the change that no flag names, with a note unless it is what the branch adds to the default branch."""
    default = default_branch(repository)
    if change := _branch_change(repository, default):
        return change, ""
    if change := _unpushed_change(repository, default):
        return change, f"the change is {count(len(change.commits), 'unpushed commit')}"
    head = find_commit(repository, "HEAD")
    if not default and parents(repository, head):
        _require_only_branch(repository)
    return last_commit(repository, head)


def last_commit(repository: Repository, head: str) -> tuple[Change, str]:
    """Return the last commit as the change, and a note that says so unless there is no other."""
    change = _commit(repository, head)
    return change, "" if change.base == repository.empty_tree else "the change is the last commit (see --base)"


def _require_only_branch(repository: Repository) -> None:
    """Raise unless the current branch is the only one, which makes it the default branch under any name."""
    current = repository.current_branch
    listed = repository.rows("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")
    names = {each.split("/", 2)[2]: re.sub(r"refs/(heads|remotes/[^/]+)/", "", each, count=1) for each in listed}
    others = [full for full, name in names.items() if name not in (current, "HEAD") and not name.startswith("orch-ci/")]
    if current and not others and not is_single_branch(repository):  # Such a clone knows of no other.
        return
    example = f", such as --base {others[0]}" if others else ""
    raise UsageError(
        "There is no default branch to compare with, and nothing is ahead of an upstream. "
        f"Name the branch that this work started from with --base{example}, or take the last commit with --commit HEAD."
    )


def _staged(repository: Repository) -> Change:
    change = read_index(repository, repository.head_or_empty_tree())
    if unmerged := [file.path for file in change.files if file.status == "U"]:
        raise InvalidInputError(f"{unmerged[0]} has an unresolved conflict. Resolve it and git add it.")
    return change


def _commit(repository: Repository, commit: str) -> Change:
    return read_change(repository, parent(repository, commit), commit)


def _between(repository: Repository, base: str, head: str) -> Change:
    base, head = find_commit(repository, base), find_commit(repository, head)
    return read_change(repository, fork_point(repository, head, base), head)


def new_change(repository: Repository) -> Change | None:
    """Return what the branch adds to the default branch, or else its unpushed commits, if there are any."""
    default = default_branch(repository)
    return _branch_change(repository, default) or _unpushed_change(repository, default)


def _branch_change(repository: Repository, default: DefaultBranch | None) -> Change | None:
    """Return what the current branch adds to the default branch, or None if it is that branch or adds nothing."""
    name, tips = default or ("", [])
    if not tips or name == repository.current_branch or not (head := repository.resolve("HEAD")):
        return None
    return _since_fork(repository, head, name, tips)


def _unpushed_change(repository: Repository, default: DefaultBranch | None) -> Change | None:
    """Return the commits that are neither on the branch's upstream nor on origin's default branch, if there are any."""
    name, _ = default or ("HEAD", [])
    theirs = f"refs/remotes/{main_remote(repository)}/{name}"
    places = ["@{upstream}", *filter(repository.may_have_reference, [theirs])]
    pushed = list(filter(None, map(repository.resolve, places)))
    head = repository.resolve("HEAD") if pushed else None
    return _since_fork(repository, head, name, pushed) if head else None


def _since_fork(repository: Repository, head: str, default: str, bases: list[str]) -> Change | None:
    base = fork_point(repository, head, *bases)
    # A fork's default branch may be behind its upstream's, whose commits are no part of the change.
    for tip in newest_of(repository, fetched_tips(repository, besides=main_remote(repository), branch=default)):
        shared = repository.ask("merge-base", head, tip)
        if shared and newest_of(repository, {base, shared}) == [shared]:
            base = shared
    return read_change(repository, base, head) if base != head else None

"""Find commits, logs and fork points, deepening a shallow clone only as far as that takes."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from typing import NamedTuple

from orch_ci.errors import InvalidInputError, UnavailableError
from orch_ci.git.change import Commit, commits_of
from orch_ci.git.origin import Origin, OriginError
from orch_ci.git.repository import Repository

_USUAL_DEFAULTS = ("main", "master", "trunk")
_FETCH_DEPTH_HINT = "Run git fetch --unshallow, or set fetch-depth: 0 on actions/checkout."


class UnknownRevisionError(InvalidInputError):
    pass


def find_commit(repository: Repository, revision: str) -> str:
    if commit := repository.resolve(revision):
        return commit
    if revision == "HEAD":
        raise UnavailableError("This repository has no commit yet. Make one, or check the index with --staged.")
    name = re.split(r"[~^]", revision)[0]
    start = repository.resolve(name) or _unfetched_branch(repository, name)
    from_start = (start or name) + revision.removeprefix(name)
    if repository.shallow_commits():
        if not start:
            raise UnavailableError(f"'{revision}' is not in this shallow clone. {_FETCH_DEPTH_HINT}")
        _deepen(repository, [start], lambda: bool(repository.resolve(from_start)), f"'{revision}'")
    if commit := repository.resolve(from_start):
        return commit
    raise UnknownRevisionError(f"Unknown revision '{revision}'. Check its spelling, or git fetch it.")


def is_single_branch(repository: Repository) -> bool:
    """Say whether git fetch brings this clone only the branches that its settings name."""
    fetched = repository.values_of(f"remote.{main_remote(repository)}.fetch")
    return bool(fetched) and not any("*" in refspec for refspec in fetched)


def _unfetched_branch(repository: Repository, name: str) -> str | None:
    """Fetch the remote's branch of this name, if the clone is of a kind that may lack it, and return its tip.

    No reference is made for it: git fetch would never move that, and it would go stale.
    """
    remote = Origin(repository, name=main_remote(repository))
    if not (remote.exists and (repository.shallow_commits() or is_single_branch(repository))):
        return None
    tip = remote.tip_of(name.removeprefix(f"{remote.name}/"))
    return tip and fetch_commit(repository, tip)


def main_remote(repository: Repository) -> str:
    """Return origin or, in a clone whose remotes all have other names, the first of those."""
    return "origin" if "origin" in repository.remotes else min(repository.remotes, default="origin")


def require_commit(repository: Repository, commit: str) -> str:
    """Make sure that we have a commit that is known to exist, such as a submodule's, on whatever branch."""
    if repository.shallow_commits():
        with suppress(UnavailableError):  # Not every remote serves a commit by its id.
            return fetch_commit(repository, commit)
    _deepen(repository, ["HEAD"], lambda: bool(repository.resolve(commit)), f"{repository.root.name}'s {commit[:7]}")
    if not repository.resolve(commit):
        raise UnavailableError(f"{repository.root.name} lacks the commit {commit[:12]}. Run git fetch in it.")
    return commit


def fetch_commit(repository: Repository, commit: str) -> str:
    """Fetch a commit by its id unless we have it. Origin serves even one that is on no branch, such as a fork's."""
    if not repository.resolve(commit):
        _fetch(repository, [commit], f"The commit {commit[:7]}", *_depth_flags(repository))
    return find_commit(repository, commit)


def fetch_branch(repository: Repository, name: str) -> str:
    """Return the tip of origin's branch, or else of the local one. Fetch the branch if we have neither."""
    theirs = f"refs/remotes/origin/{name}"
    if tip := repository.resolve(theirs) or repository.resolve(f"refs/heads/{name}"):
        return tip
    _fetch(repository, [f"+refs/heads/{name}:{theirs}"], f"The branch {name}", *_depth_flags(repository))
    return find_commit(repository, theirs)


def unshallow(repository: Repository, tip: str) -> None:
    _deepen(repository, [tip], lambda: False, f"The history of {tip[:7]}")


def parents(repository: Repository, commit: str) -> list[str]:
    """Read the parents from the object itself, since git pretends that a shallow clone's oldest commit has none."""
    return re.findall(r"^parent (\w+)$", repository.commit_text(commit).partition("\n\n")[0], re.M)


def parent(repository: Repository, commit: str) -> str:
    """Return the commit's first parent, or the empty tree for a root commit."""
    first = next(iter(parents(repository, commit)), None)
    if first and repository.shallow_commits():
        _deepen(repository, [commit], lambda: _is_complete(repository, first, commit), f"{commit[:7]}'s parent")
    return first or repository.empty_tree


def is_ancestor(repository: Repository, commit: str, of: str) -> bool:
    return repository.ask("merge-base", "--is-ancestor", "--end-of-options", commit, of) is not None


def fork_point(repository: Repository, head: str, *bases: str) -> str:
    """Return the commit at which ``head`` left the nearest of the bases."""

    def merge_base() -> str | None:
        return repository.ask("merge-base", head, *bases)

    if repository.shallow_commits():
        tips = [head, *bases]
        _deepen(repository, tips, lambda: _is_complete(repository, merge_base(), head), "The fork point")
    if found := merge_base():
        return found
    raise UnavailableError(
        f"{head[:7]} and {bases[0][:7]} share no history. Name a related base with --base, or use --commit."
    )


class DefaultBranch(NamedTuple):
    name: str
    tips: list[str]  # Here and on origin.


def default_branch(repository: Repository) -> DefaultBranch | None:
    theirs = f"refs/remotes/{main_remote(repository)}/"
    head = f"{theirs}HEAD"
    advertised = repository.may_have_reference(head) and repository.ask("symbolic-ref", "--quiet", head)
    names = [advertised.removeprefix(theirs)] if advertised else []
    for name in [*names, *_USUAL_DEFAULTS]:
        references = (f"refs/heads/{name}", f"{theirs}{name}")
        listed = repository.rows("for-each-ref", "--format=%(refname) %(objectname)", *references)
        if tips := [tip for reference, tip in (row.split(" ") for row in listed) if reference in references]:
            return DefaultBranch(name, tips)
    return None


def fetched_tips(repository: Repository, *, besides: str, branch: str = "*") -> set[str]:
    """Return where the other remotes' branches have been, such as those of a fork's upstream.

    What this clone pushed there is left out, since that is our own work.
    """
    others = [name for name in repository.remotes if name != besides]
    if not others:
        return set()
    # Git adds "/*" to a pattern that has no wildcard, which the brackets prevent.
    globs = [f"--glob=refs/remote[s]/{name}/{branch}" for name in others]
    tips = set(repository.text("rev-parse", *globs).split())
    if not tips:
        return set()
    log = repository.rows("log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", *globs, "--")
    moves = [line.partition(" ")[::2] for line in log]
    pushed = {commit for commit, reason in moves if reason == "update by push"}
    return (tips | {commit for commit, _ in moves}) - pushed


def newest_of(repository: Repository, commits: Collection[str]) -> list[str]:
    """Return the commits that are no ancestor of another among them."""
    if len(commits) < 2:
        return list(commits)
    return repository.text("merge-base", "--independent", *commits).split()


def _is_complete(repository: Repository, base: str | None, head: str) -> bool:
    """Tell whether the clone has every commit from base to head, with its parents."""
    commits = base and repository.ask("rev-list", f"{base}..{head}", "--")
    return commits is not None and repository.shallow_commits().isdisjoint(commits.split())


def _deepen(repository: Repository, tips: list[str], enough: Callable[[], bool], wanted: str) -> None:
    step = 1
    while not enough() and (before := repository.shallow_commits()):
        # A remote serves only what it has, and the tips may be local commits on top of the boundary.
        reachable = set(repository.text("rev-list", *tips, "--").split()) & before
        if not reachable:
            return
        _fetch(repository, sorted(reachable), wanted, f"--deepen={step}")
        if repository.shallow_commits() == before:
            raise UnavailableError(f"{wanted} is in neither this clone nor its remote. {_FETCH_DEPTH_HINT}")
        step *= 4


def _depth_flags(repository: Repository) -> list[str]:
    """Return the fetch flags that keep a shallow clone shallow and a full clone full."""
    return ["--depth=1"] if repository.shallow_commits() else []


def _fetch(repository: Repository, revisions: list[str], wanted: str, *flags: str) -> None:
    lacking = f"{wanted} is not in this {'shallow clone' if repository.shallow_commits() else 'clone'}"
    if not repository.remotes:
        raise UnavailableError(f"{lacking}, which has no remote. {_FETCH_DEPTH_HINT}")
    try:
        Origin(repository, name=main_remote(repository)).fetch(revisions, *flags)
    except OriginError as error:
        raise UnavailableError(f"{lacking}, and fetching failed: {error.reason}. {_FETCH_DEPTH_HINT}") from None


def read_log(repository: Repository, revisions: str) -> Iterator[Commit]:
    return commits_of(repository, b"".join(list_log(repository, revisions)))


def list_log(repository: Repository, revisions: str) -> list[bytes]:
    """Return a line with the id of each commit in ``REV``, ``A..B`` or ``A...B``, newest first, without merges."""
    if revisions == "HEAD" and not repository.resolve("HEAD"):
        raise UnavailableError("This repository has no commit yet. Make some, or give rows with --jsonl FILE.")
    parts = re.split(r"(\.{2,3})", revisions, maxsplit=1)
    parts[::2] = [find_commit(repository, end or "HEAD") for end in parts[::2]]
    return repository.git("rev-list", "--no-merges", "".join(parts), "--").splitlines(keepends=True)

"""The change that a CI event stands for. Where its range is unknown, a wider one is taken, never a narrower."""

from contextlib import suppress

from orch_ci.errors import UnavailableError
from orch_ci.git.change import Change, read_change
from orch_ci.git.commits import scratch_commit
from orch_ci.git.history import default_branch, fetch_branch, fetch_commit, fork_point, parents, unshallow
from orch_ci.git.origin import Origin
from orch_ci.git.repository import Repository
from orch_ci.git.selection import last_commit
from orch_ci.system.ci_event import CiEvent, is_job_remote, job_commit, job_folder
from orch_ci.values import replace


def is_event_repository(ci_event: CiEvent, repository: Repository) -> bool:
    """Tell the event's repository from others that a job may hold, such as submodules, tools and test fixtures."""
    if repository.root == job_folder():
        return True
    # A checkout of depth 1 has only the trial merge, or the tip of a branch that may have moved since the event.
    commits = filter(None, [ci_event.head, ci_event.base, job_commit()])
    if any(map(repository.resolve, commits)):
        return True
    if repository.resolve("HEAD") and ci_event.head in parents(repository, "HEAD"):
        return True
    return is_job_remote(repository.remotes.get("origin", ""))


def with_current_base(repository: Repository, ci_event: CiEvent) -> CiEvent:
    """Move a pull request's base to its branch's tip. It stays if origin cannot be asked, or has merged the head."""
    if not ci_event.base_branch:
        return ci_event
    base = ci_event.base
    with suppress(UnavailableError):
        tip = Origin(repository).tip_of(ci_event.base_branch)
        if tip and tip != base:
            head = fetch_commit(repository, ci_event.head)
            if fork_point(repository, head, fetch_commit(repository, tip)) != head:
                base = tip
    return replace(ci_event, base=base, base_branch=None)


def ci_event_change(repository: Repository, ci_event: CiEvent) -> tuple[Change, str]:
    """Return the change, and the reason if it is not the event's own range."""
    head = fetch_commit(repository, ci_event.head)
    if ci_event.kind == "deletion":
        return Change(head, head, (), ()), f"the push deleted {ci_event.branch}"
    if ci_event.kind == "proposal" and ci_event.base:
        return read_change(repository, fork_point(repository, head, fetch_commit(repository, ci_event.base)), head), ""
    default = ci_event.default_branch or next(iter(default_branch(repository) or ()), None)
    on_default = not default or default == ci_event.branch
    base = _base_of_push(repository, ci_event, head) if on_default or not ci_event.forced else None
    if base:
        return read_change(repository, base, head), ""
    if not on_default:
        fork = fork_point(repository, head, fetch_branch(repository, str(default)))
        if fork != head:
            why = ""
            if ci_event.base and not ci_event.forced:
                why = f"what the push replaced is not known, so the branch is compared with {default}"
            return read_change(repository, fork, head), why
    if ci_event.kind == "manual" or not on_default:  # Nothing here is new, as with a tag.
        return last_commit(repository, head)
    unshallow(repository, head)
    why = "what the push replaced is not known, so every file counts" if ci_event.base else ""
    return read_change(repository, repository.empty_tree, head), why


def _base_of_push(repository: Repository, ci_event: CiEvent, head: str) -> str | None:
    """Return where the push started, or None: after a forced push the old tip may be gone, unrelated or ahead."""
    if ci_event.base:
        with suppress(UnavailableError):
            base = fork_point(repository, head, fetch_commit(repository, ci_event.base))
            return base if base != head else None
    return None


def trial_merge(repository: Repository, base: str, head: str) -> str:
    """Return the commit that a pull request's commands judge: its merge into the base, as the forge would make it.

    That is the head itself where the workflow checked that out, where they conflict, and before git 2.38.
    """
    here = repository.resolve("HEAD")
    if here and (here == head or head in parents(repository, here)):
        return here
    tree = repository.ask("merge-tree", "--write-tree", "--no-messages", base, head)
    return scratch_commit(repository, tree, base, head) if tree else head

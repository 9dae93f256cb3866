"""The branch that a change is on. Its tasks share a topic in the record, under which reviews find each other."""

import hashlib

from orch_ci.engine.project import Project
from orch_ci.engine.tasks.definition import Definition
from orch_ci.errors import InvalidInputError, UnavailableError
from orch_ci.git.change import Change
from orch_ci.git.history import default_branch, fetch_commit, is_ancestor
from orch_ci.git.repository import Repository
from orch_ci.git.squashes import has_come_in
from orch_ci.system.environment import in_ci


def branch_topic(project: Project, change: Change) -> str | None:
    """Return the topic, or None if the change is the tip of no branch."""
    repository, event = project.repository, project.ci_policy.ci_event
    if event and event.head == change.head:
        name, default = event.branch, event.default_branch
    else:
        name = _local_branch(repository, change.head)
        default, _ = default_branch(repository) or ("", [])
    if not name:
        return None
    if name == default:  # One change follows another there, and each has findings of its own.
        name = f"{name} {change.base}"
    return hashlib.sha256(f"branch {name}".encode()).hexdigest()[:32]


def is_merged(project: Project, commit: str, base: str) -> bool:
    """Say whether the commit belongs to earlier work, as when a merged branch's name is used again."""
    return is_ancestor(project.repository, commit, base) and _has_landed(project, commit)


def is_squashed(project: Project, earlier: Definition, current: Definition) -> bool:
    """Say whether an earlier task's change has come into the current one's base as another commit."""
    repository, base = project.repository, current.base
    if not earlier.head or earlier.base == base:
        return False
    try:
        if in_ci():
            fetch_commit(repository, earlier.base)
            fetch_commit(repository, earlier.head)
        is_in_base = has_come_in(repository, (earlier.base, earlier.head), (base, current.start))
        return is_in_base and _has_landed(project, base)
    except (UnavailableError, InvalidInputError):  # Its commits are gone.
        return False


def _has_landed(project: Project, commit: str) -> bool:
    repository, event = project.repository, project.ci_policy.ci_event
    if event:
        return event.kind == "proposal"
    _, tips = default_branch(repository) or ("", [])
    return any(is_ancestor(repository, commit, tip) for tip in tips)


def _local_branch(repository: Repository, head: str | None) -> str | None:
    current = repository.current_branch
    if not head or (current and head == repository.resolve("HEAD")):
        return current
    names = repository.rows("for-each-ref", "--format=%(refname:lstrip=2)", f"--points-at={head}", "refs/heads")
    return next(iter(names), None)

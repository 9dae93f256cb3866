"""The event that started a CI job, read from GitHub Actions or GitLab CI."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Struct

from orch_ci.errors import InvalidInputError
from orch_ci.system.proposal import Proposal

_COMMIT = r"\A([0-9a-f]{40}|[0-9a-f]{64})\Z"
Sha = Annotated[str, msgspec.Meta(pattern=_COMMIT)]
Payload = TypeVar("Payload")


class CiEvent(Struct, frozen=True):
    """The commits that a CI job was started for.

    A ``proposal`` is not merged yet, so the configuration comes from its base. A ``manual`` job names no range. After
    the ``deletion`` of a branch or a tag, ``head`` is only what the job has checked out.
    """

    kind: Literal["proposal", "push", "deletion", "manual"]
    head: str
    base: str | None = None  # None for a push that created its branch.
    branch: str | None = None
    default_branch: str | None = None
    forced: bool = False
    proposal: Proposal = Proposal()
    base_branch: str | None = None  # Of a pull request, whose ``base`` may be days behind that branch's tip.


class Label(msgspec.Struct, frozen=True):
    name: str


class EventTip(msgspec.Struct, frozen=True):
    sha: Sha
    ref: str = ""


class EventPull(msgspec.Struct, frozen=True, kw_only=True):
    """As much of GitHub's pull request as a run needs."""

    base: EventTip
    head: EventTip
    title: str = ""
    body: str | None = None
    labels: tuple[Label, ...] = ()

    @property
    def ci_event(self) -> CiEvent:
        head, base = self.head, self.base
        proposal = Proposal(self.title, self.body or "", tuple(label.name for label in self.labels))
        return CiEvent(
            "proposal", head.sha, base.sha, head.ref or None, proposal=proposal, base_branch=base.ref or None
        )


class _Group(msgspec.Struct):
    base_sha: Sha
    head_sha: Sha


class _Repository(msgspec.Struct):
    default_branch: str | None = None


class _Event(msgspec.Struct, kw_only=True):
    repository: _Repository = msgspec.field(default_factory=_Repository)


class _PullEvent(_Event):
    pull_request: EventPull


class _GroupEvent(_Event):
    merge_group: _Group


class _PushEvent(_Event):
    before: Sha
    after: Sha
    ref: str = ""
    forced: bool = False


def current_ci_event() -> CiEvent | None:
    """Return the job's event, or None outside CI and for an event that is not about commits."""
    if name := os.environ.get("GITHUB_EVENT_NAME"):
        return _on_github(name)
    return _on_gitlab() if os.environ.get("GITLAB_CI") == "true" else None


def job_folder() -> Path | None:
    folder = os.environ.get("GITHUB_WORKSPACE") or os.environ.get("CI_PROJECT_DIR")
    return Path(folder).resolve() if folder else None


def job_commit() -> str | None:
    """Return the commit that a job checks out by default. For a pull request it is the trial merge."""
    return _variable("GITHUB_SHA") or _variable("CI_COMMIT_SHA")


def is_job_remote(url: str) -> bool:
    """Tell whether this is the address of the repository that the job belongs to."""
    name = os.environ.get("GITHUB_REPOSITORY") or os.environ.get("CI_PROJECT_PATH")
    return bool(name and re.search(rf"[/:]{re.escape(name)}(\.git)?/?$", url, re.I))


def read_payload(shape: type[Payload]) -> Payload:
    """Parse the GitHub event's JSON into ``shape``."""
    try:
        content = Path(os.environ.get("GITHUB_EVENT_PATH") or os.devnull).read_bytes()
        return msgspec.json.decode(content.decode("utf-8-sig", "replace"), type=shape)
    except (OSError, msgspec.DecodeError, RecursionError) as error:
        name, reason = os.environ.get("GITHUB_EVENT_NAME"), getattr(error, "strerror", None) or error
        raise InvalidInputError(
            f"Cannot read the {name} event: {reason}. Point GITHUB_EVENT_PATH at the event's JSON."
        ) from None


def _on_github(name: str) -> CiEvent | None:
    if name.startswith("pull_request"):
        return read_payload(_PullEvent).pull_request.ci_event
    if name == "merge_group":
        group = read_payload(_GroupEvent).merge_group
        return CiEvent("proposal", group.head_sha, group.base_sha)
    if name == "push":
        push = read_payload(_PushEvent)
        branch, default = push.ref.removeprefix("refs/heads/"), push.repository.default_branch
        if _unless_zero(push.after):
            return CiEvent("push", push.after, _unless_zero(push.before), branch, default, push.forced)
        return CiEvent("deletion", _variable("GITHUB_SHA") or "HEAD", None, branch, default)
    if name in ("workflow_dispatch", "schedule") and (head := _variable("GITHUB_SHA")):
        default = read_payload(_Event).repository.default_branch
        return CiEvent("manual", head, None, os.environ.get("GITHUB_REF", "").removeprefix("refs/heads/"), default)
    return None


def _on_gitlab() -> CiEvent | None:
    variables, head = os.environ, _variable("CI_COMMIT_SHA")
    if not head:
        return None
    if variables.get("CI_MERGE_REQUEST_IID"):
        # The target's tip where it is known, since an author chooses the merge base.
        base = _variable("CI_MERGE_REQUEST_TARGET_BRANCH_SHA") or _variable("CI_MERGE_REQUEST_DIFF_BASE_SHA")
        if not base:
            raise InvalidInputError("This merge request names no base. Set CI_MERGE_REQUEST_DIFF_BASE_SHA.")
        title, body, labels = (
            variables.get(f"CI_MERGE_REQUEST_{key}", "") for key in ("TITLE", "DESCRIPTION", "LABELS")
        )
        proposal = Proposal(title.removeprefix("Draft: "), body, tuple(filter(None, labels.split(","))))
        head = _variable("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA") or head
        return CiEvent("proposal", head, base, variables.get("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME"), proposal=proposal)
    branch, default = variables.get("CI_COMMIT_BRANCH"), variables.get("CI_DEFAULT_BRANCH")
    source, before = variables.get("CI_PIPELINE_SOURCE", "push"), _variable("CI_COMMIT_BEFORE_SHA")
    # A child pipeline is not told what started its parent, but inherits where a push began.
    if source == "push" or (source == "parent_pipeline" and before):
        return CiEvent("push", head, before, branch, default)
    return CiEvent("manual", head, None, branch, default)


def _variable(name: str) -> str | None:
    value = os.environ.get(name, "")
    if value and not re.match(_COMMIT, value):
        raise InvalidInputError(f"{name} is not a commit's id. Leave it as the CI service sets it.")
    return _unless_zero(value)


def _unless_zero(commit: str) -> str | None:
    return commit if commit.strip("0") else None

"""The fields of GitHub's objects that we read. Events and replies have the same shapes."""

from msgspec import Struct

from orch_ci.system.ci_event import EventPull, EventTip, Label, Sha


class Anything(Struct, frozen=True):
    pass


class User(Struct, frozen=True):
    login: str


class Repo(Struct, frozen=True):
    full_name: str
    default_branch: str = ""


class Tip(EventTip, frozen=True):
    repo: Repo | None = None  # None once a fork is deleted.


class Pull(EventPull, frozen=True, kw_only=True):
    number: int
    base: Tip
    head: Tip
    state: str = "open"
    draft: bool = False
    comments: int = 0
    html_url: str = ""

    @property
    def is_from_fork(self) -> bool:
        return not (self.head.repo and self.base.repo and self.head.repo.full_name == self.base.repo.full_name)


class Issue(Struct, frozen=True):
    number: int
    title: str = ""
    body: str | None = None
    state: str = "open"
    labels: tuple[Label, ...] = ()
    comments: int = 0
    updated_at: str = ""
    pull_request: Anything | None = None


class Comment(Struct, frozen=True):
    id: int
    body: str = ""
    user: User | None = None
    created_at: str = ""
    html_url: str = ""
    node_id: str = ""
    in_reply_to_id: int | None = None  # In a review thread, its first comment.

    def is_by(self, login: str) -> bool:
        return bool(self.user and self.user.login.lower() == login.lower())


class Status(Struct, frozen=True):
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None


class LineComment(Struct, frozen=True, omit_defaults=True):
    """A comment on a line, on those from ``start_line`` to ``line``, or on a whole file."""

    path: str
    body: str
    line: int | None = None
    side: str = ""
    start_line: int | None = None
    start_side: str = ""
    subject_type: str = ""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.start_line or self.line}" if self.line else self.path


class Rule(Struct, frozen=True):
    type: str


class Verification(Struct, frozen=True):
    verified: bool


class NewCommit(Struct, frozen=True):
    sha: Sha
    verification: Verification


class Artifact(Struct, frozen=True):
    id: int
    name: str
    size_in_bytes: int
    expired: bool


class Artifacts(Struct, frozen=True):
    artifacts: list[Artifact]

"""The calls that the bot makes, each with the permission that it needs. Making any of them twice is harmless."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import quote

import msgspec
from msgspec import Struct

from orch_ci.errors import InvalidInputError
from orch_ci.github.rest import graphql
from orch_ci.github.rest.client import Client, RefusedError
from orch_ci.github.rest.resources import (
    Anything,
    Artifacts,
    Comment,
    Issue,
    LineComment,
    NewCommit,
    Pull,
    Repo,
    Rule,
    Status,
)
from orch_ci.system.ci_event import Label

ACTIONS_BOT = "github-actions[bot]"
_READ_THREADS = "pull-requests: read (for an issue, issues: read)"
_WRITE_THREADS = "pull-requests: write (for an issue, issues: write)"


class _Permission(msgspec.Struct):
    permission: str


class GitHub(Struct, frozen=True):
    client: Client
    login: str = ACTIONS_BOT  # Who the token is.

    def may_write(self, login: str) -> bool | None:
        """Say whether the user may write here. None means a 404: an unknown name, or a token without access."""
        path = f"/collaborators/{quote(login, safe='')}/permission"
        with _ignoring(404):
            return self.client.call("GET", path, _Permission, needs="contents: read").permission in ("admin", "write")
        return None

    def default_branch(self) -> str:
        return self.client.call("GET", "", Repo, needs="contents: read").default_branch

    def requires_signatures(self, branch: str) -> bool:
        """Say whether a ruleset does. A plan or a server without rulesets refuses the question."""
        with _ignoring(403, 404):
            rules = self.client.pages(f"/rules/branches/{quote(branch, safe='')}", Rule, needs="contents: read")
            return any(rule.type == "required_signatures" for rule in rules)
        return False

    def create_commit(self, message: str, tree: str, parent: str) -> NewCommit:
        """Make a commit on no branch. It names no author, since GitHub would then not sign it."""
        body = {"message": message, "tree": tree, "parents": [parent]}
        return self.client.call("POST", "/git/commits", NewCommit, needs="contents: write", body=body)

    def artifact(self, run: int, name: str, most_bytes: int) -> bytes | None:
        """Return a run's artifact as a zip file, if it left one of this name. A run that was repeated has several."""
        path = f"/actions/runs/{run}/artifacts?per_page=100"
        listed = self.client.call("GET", path, Artifacts, needs="actions: read").artifacts
        ours = [each for each in listed if each.name == name and not each.expired]
        if not ours:
            return None
        latest = max(ours, key=lambda each: each.id)
        if latest.size_in_bytes > most_bytes:
            raise InvalidInputError(f"The run's artifact has over {most_bytes >> 20} MiB. Make the change smaller.")
        return self.client.download(f"/actions/artifacts/{latest.id}/zip", needs="actions: read")

    def pull(self, number: int) -> Pull:
        return self.client.call("GET", f"/pulls/{number}", Pull, needs="pull-requests: read")

    def issue(self, number: int) -> Issue:
        return self.client.call("GET", f"/issues/{number}", Issue, needs="issues: read")

    def open_pulls(self, **query: str) -> Iterator[Pull]:
        return self.client.pages("/pulls", Pull, needs="pull-requests: read", state="open", **query)

    def open_threads(self) -> Iterator[Issue]:
        """List the open issues and pull requests, the latest to change first."""
        return self.client.pages("/issues", Issue, needs="issues: read", state="open", sort="updated")

    def comments(self, number: int, **query: str) -> Iterator[Comment]:
        return self.client.pages(f"/issues/{number}/comments", Comment, needs=_READ_THREADS, **query)

    def own_comment(self, number: int, marker: str) -> Comment | None:
        """Find our comment that starts with the marker. Others can paste it, and another workflow may quote it."""
        return next(
            (each for each in self.comments(number) if each.is_by(self.login) and each.body.startswith(marker)), None
        )

    def write_comment(self, number: int, marker: str, body: str, old: Comment | None) -> Comment:
        if old and old.body == body:
            return old
        if old:
            with _ignoring(404):  # Somebody has just deleted it.
                path = f"/issues/comments/{old.id}"
                return self.client.call("PATCH", path, Comment, needs=_WRITE_THREADS, body={"body": body})
        return self.client.call(
            "POST",
            f"/issues/{number}/comments",
            Comment,
            needs=_WRITE_THREADS,
            body={"body": body},
            find_effect=lambda: self.own_comment(number, marker),
        )

    def react(self, comment: int, reaction: str) -> None:
        path = f"/issues/comments/{comment}/reactions"
        self.client.call("POST", path, Anything, needs=_WRITE_THREADS, body={"content": reaction})

    def labels(self, number: int) -> set[str]:
        return {label.name for label in self.client.pages(f"/issues/{number}/labels", Label, needs=_READ_THREADS)}

    def add_label(self, number: int, name: str, colour: str, about: str) -> None:
        with _ignoring(403, 422):  # The repository has it already, or GitHub will make it in grey.
            label = {"name": name, "color": colour, "description": about}
            self.client.call("POST", "/labels", Anything, needs=_WRITE_THREADS, body=label)
        self.client.call("POST", f"/issues/{number}/labels", list[Label], needs=_WRITE_THREADS, body={"labels": [name]})

    def remove_label(self, number: int, name: str) -> None:
        with _ignoring(404):
            path = f"/issues/{number}/labels/{quote(name, safe='')}"
            self.client.call("DELETE", path, list[Label], needs=_WRITE_THREADS)

    def status(self, commit: str, context: str) -> Status | None:
        newest_first = self.client.pages(f"/commits/{commit}/statuses", Status, needs="statuses: write")
        return next((each for each in newest_first if each.context.lower() == context.lower()), None)

    def set_status(self, commit: str, status: Status) -> None:
        def is_set() -> Status | None:
            return status if self.status(commit, status.context) == status else None

        if not is_set():
            body = msgspec.to_builtins(status)
            self.client.call(
                "POST", f"/statuses/{commit}", Status, needs="statuses: write", body=body, find_effect=is_set
            )

    def own_line_comments(self, number: int) -> list[Comment]:
        comments = self.client.pages(f"/pulls/{number}/comments", Comment, needs="pull-requests: read")
        return [comment for comment in comments if comment.is_by(self.login)]

    def review(self, number: int, commit: str, body: str, comments: Sequence[LineComment]) -> None:
        review = {"commit_id": commit, "event": "COMMENT", "body": body, "comments": msgspec.to_builtins(comments)}
        self._post_to_thread(number, "reviews", review, comments[0].body)

    def comment_on(self, number: int, commit: str, comment: LineComment) -> None:
        self._post_to_thread(number, "comments", {"commit_id": commit, **msgspec.to_builtins(comment)}, comment.body)

    def reply(self, number: int, first_comment: int, text: str) -> None:
        self._post_to_thread(number, f"comments/{first_comment}/replies", {"body": text}, text, first_comment)

    def _post_to_thread(self, number: int, path: str, body: dict[str, Any], text: str, to: int | None = None) -> None:
        def is_posted() -> Anything | None:
            posted = [each.body.strip() for each in self.own_line_comments(number) if each.in_reply_to_id == to]
            return Anything() if text.strip() in posted else None

        path = f"/pulls/{number}/{path}"
        self.client.call("POST", path, Anything, needs="pull-requests: write", body=body, find_effect=is_posted)

    def thread_ids(self, number: int) -> dict[str, str]:
        """Return the id of each review thread, by the ``node_id`` of its first comment."""
        owner, _, name = self.client.repository.partition("/")
        ids: dict[str, str] = {}
        after = None
        while True:
            variables = {"owner": owner, "name": name, "number": number, "after": after}
            answer = self.client.query(graphql.THREADS, variables, graphql.Threads, needs="pull-requests: read")
            page = answer.repository.pull_request.review_threads
            ids |= {first.id: thread.id for thread in page.nodes for first in thread.comments.nodes}
            if not page.page_info.has_next_page:
                return ids
            after = page.page_info.end_cursor

    def set_resolved(self, thread: str, *, resolved: bool) -> bool:
        """Resolve a review thread or reopen it, and say whether the token was allowed to."""
        with _ignoring(403):
            mutation = graphql.RESOLVE if resolved else graphql.REOPEN
            self.client.query(mutation, {"thread": thread}, Anything, needs="contents: write")
            return True
        return False

    def propose(self, owner: str, branch: str, base: str, title: str, body: str, *, draft: bool) -> Pull:
        """Open a pull request for the branch, unless it has had one, even one that is now closed."""

        def proposed() -> Pull | None:
            query = {"state": "all", "head": f"{owner}:{branch}"}
            return next(self.client.pages("/pulls", Pull, needs="pull-requests: read", **query), None)

        pull = {"head": branch, "base": base, "title": title, "body": body, "draft": draft}
        return proposed() or self.client.call(
            "POST", "/pulls", Pull, needs="pull-requests: write", body=pull, find_effect=proposed
        )


@contextmanager
def _ignoring(*statuses: int) -> Iterator[None]:
    try:
        yield
    except RefusedError as error:
        if error.status not in statuses:
            raise

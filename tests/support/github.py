"""GitHub's API on loopback, with its limits, permissions, pages and rate limits. Commits are the bare origin's."""

import hashlib
import json
import re
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from datetime import datetime, timezone
from http.server import BaseHTTPRequestHandler
from itertools import count
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.support.forge import REPOSITORY
from tests.support.network import serving

BOT = "github-actions[bot]"
SERVER = "https://github.example"
SCOPES = ("contents", "issues", "pull-requests", "statuses")
ROOT = f"/api/v3/repos/{REPOSITORY}"
ROUTES = {}


class HttpError(Exception):
    def __init__(self, status, message, **headers):
        self.reply = status, {"message": message}, {name.replace("_", "-"): value for name, value in headers.items()}


def route(method, path, scope):
    """``path`` is as in GitHub's description. The scope "thread" is that of the issue or pull request."""

    def register(function):
        ROUTES[method, path] = function, scope
        return function

    return register


def require(condition, complaint):
    if not condition:
        raise HttpError(422, f"Validation Failed: {complaint}")


def timestamp():
    return datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def user(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


class GitHub:
    def __init__(self, origin, description=None):
        self.origin, self.description = origin, description
        self.tokens = {"read": dict.fromkeys(SCOPES, "read"), "write": dict.fromkeys(SCOPES, "write")}
        self.permissions_of = self.tokens.get
        self.roles = {"maintainer": "write", "stranger": "read"}
        self.login = BOT
        self.may_open_pulls = True
        self.threads, self.known_labels = {}, set()
        self.comments, self.line_comments, self.statuses = defaultdict(list), defaultdict(list), defaultdict(list)
        self.reactions, self.reviews, self.calls, self.faults, self.complaints = {}, [], [], [], []
        self.resolved, self.too_large = {}, set()  # GitHub shows no diff of a file that is too large.
        self.limited_until, self.free_calls = 0.0, 0
        self._ids, self._lock = count(1000), threading.Lock()

    # What people do, and see.

    def open_issue(self, title, body="", **more):
        number = len(self.threads) + 1
        self.threads[number] = {"number": number, "title": title, "body": body, "state": "open", "labels": [], **more}
        return number

    def open_pull(self, title, branch, fork=None, draft=False, body="", base="main"):
        return self.open_issue(title, body, branch=branch, fork=fork, draft=draft, base=base)

    def say(self, number, login, body):
        identity = next(self._ids)
        url = f"{SERVER}/{REPOSITORY}/issues/{number}#issuecomment-{identity}"
        comment = {"id": identity, "user": user(login), "body": body, "created_at": timestamp(), "html_url": url}
        self.comments[number].append(comment)
        return comment

    def comment(self, number):
        """The bot's, of which there must be one."""
        (comment,) = (each for each in self.comments[number] if each["user"]["login"] == BOT)
        return comment["body"]

    def status(self, commit, context="orch-ci"):
        latest = {each["context"]: (each["state"], each["description"]) for each in self.statuses[commit]}
        return latest.get(context)

    def labels(self, number):
        return sorted(self.threads[number]["labels"])

    def review_threads(self, number):
        """For each: its place, whether it is resolved, and what each reply says."""
        return [
            (
                f"{first['path']}:{first.get('line', 'file')}",
                self.resolved.get(first["id"], False),
                [
                    each["body"].splitlines()[1]
                    for each in self.line_comments[number]
                    if each.get("in_reply_to_id") == first["id"]
                ],
            )
            for first in self._first_comments(number)
        ]

    @property
    def writes(self):
        return [call for call in self.calls if call[0] != "GET"]

    def fail(self, method, path, status, *, after_storing=False, **headers):
        """The next such call, once."""
        self.faults.append((method, path, after_storing, HttpError(status, "Something went wrong", **headers)))

    def issue(self, number):
        thread = self._thread(number)
        return {key: thread[key] for key in ("number", "title", "body", "state")} | {
            "labels": self._labels(number),
            "comments": len(self.comments[thread["number"]]),
            **({"pull_request": {}} if "branch" in thread else {}),
        }

    def pull(self, number):
        thread, issue = self._thread(number), self.issue(number)
        if issue.pop("pull_request", None) is None:
            raise HttpError(404, "Not Found")
        head = f"refs/pull/{number}/head" if thread["fork"] else thread["branch"]
        return issue | {
            "draft": thread["draft"],
            "html_url": f"{SERVER}/{REPOSITORY}/pull/{number}",
            "head": self._tip(head, thread["branch"], thread["fork"] or REPOSITORY),
            "base": self._tip(thread["base"], thread["base"], REPOSITORY),
        }

    # The API.

    @route("GET", "", "contents")
    def _repository(self, query, body):
        return 200, {"full_name": REPOSITORY, "default_branch": "main"}

    @route("GET", "/collaborators/{username}/permission", "contents")
    def _permission(self, login, query, body):
        if login not in self.roles:
            raise HttpError(404, f"{login} is not a user")
        return 200, {"permission": self.roles[login]}

    @route("GET", "/issues", "issues")
    def _issues(self, query, body):
        return 200, [self.issue(number) for number, each in reversed(self.threads.items()) if each["state"] == "open"]

    @route("GET", "/issues/{issue_number}", "thread")
    def _issue(self, number, query, body):
        return 200, self.issue(number)

    @route("GET", "/issues/{issue_number}/comments", "thread")
    def _comments(self, number, query, body):
        return 200, [each for each in self.comments[int(number)] if each["created_at"] >= query.get("since", "")]

    @route("POST", "/issues/{issue_number}/comments", "thread")
    def _add_comment(self, number, query, body):
        require(0 < len(body["body"]) <= 65536, "Body is too long")
        return 201, self.say(int(number), self.login, body["body"])

    @route("PATCH", "/issues/comments/{comment_id}", "thread")
    def _edit_comment(self, identity, query, body):
        require(0 < len(body["body"]) <= 65536, "Body is too long")
        comment = self._find_comment(identity)[1]
        comment["body"] = body["body"]
        return 200, comment

    @route("POST", "/issues/comments/{comment_id}/reactions", "thread")
    def _react(self, identity, query, body):
        self.reactions[int(identity)] = body["content"]
        return 201, {"content": body["content"]}

    @route("GET", "/issues/{issue_number}/labels", "thread")
    def _list_labels(self, number, query, body):
        return 200, self._labels(number)

    @route("POST", "/labels", "pull-requests")
    def _create_label(self, query, body):
        require(body["name"] not in self.known_labels, "already_exists")
        require(len(body["name"]) <= 50 and len(body["description"]) <= 100, "too long")
        require(re.fullmatch("[0-9a-f]{6}", body["color"]), "color")
        self.known_labels.add(body["name"])
        return 201, body

    @route("POST", "/issues/{issue_number}/labels", "thread")
    def _add_labels(self, number, query, body):
        require(all(len(name) <= 50 for name in body["labels"]), "too long")
        self._thread(number)["labels"] = [*{*self._thread(number)["labels"], *body["labels"]}]
        return 200, self._labels(number)

    @route("DELETE", "/issues/{issue_number}/labels/{name}", "thread")
    def _remove_label(self, number, name, query, body):
        if name not in self._thread(number)["labels"]:
            raise HttpError(404, "Label does not exist")
        self._thread(number)["labels"].remove(name)
        return 200, self._labels(number)

    @route("GET", "/commits/{ref}/statuses", "statuses")
    def _statuses(self, commit, query, body):
        return 200, self.statuses[commit][::-1]

    @route("POST", "/statuses/{sha}", "statuses")
    def _add_status(self, commit, query, body):
        require(self.origin.git("cat-file", "-t", commit, check=False) == "commit", "No commit found for SHA")
        require(len(body["description"]) <= 140 and max(body["description"]) <= "\uffff", "description")
        self.statuses[commit].append(body)
        return 201, body

    @route("GET", "/pulls", "pull-requests")
    def _pulls(self, query, body):
        return 200, [
            {key: value for key, value in self.pull(number).items() if key != "comments"}
            for number, each in self.threads.items()
            if "branch" in each and query["state"] in ("all", each["state"])
            if query.get("head") in (None, f"{(each['fork'] or REPOSITORY).partition('/')[0]}:{each['branch']}")
        ]

    @route("GET", "/pulls/{pull_number}", "pull-requests")
    def _pull(self, number, query, body):
        return 200, self.pull(number)

    @route("POST", "/pulls", "pull-requests")
    def _create_pull(self, query, body):
        if not self.may_open_pulls:
            raise HttpError(403, "GitHub Actions is not permitted to create or approve pull requests.")
        require(len(body["title"]) <= 256 and len(body["body"]) <= 65536, "too long")
        require(self.origin.git("rev-list", f"{body['base']}..{body['head']}", "--", check=False), "no commits")
        require(all(each.get("branch") != body["head"] for each in self.threads.values()), "it already exists")
        return 201, self.pull(
            self.open_pull(body["title"], body["head"], None, body["draft"], body["body"], body["base"])
        )

    @route("GET", "/pulls/{pull_number}/comments", "pull-requests")
    def _line_comments(self, number, query, body):
        return 200, self.line_comments[int(number)]

    @route("POST", "/pulls/{pull_number}/reviews", "pull-requests")
    def _review(self, number, query, body):
        require(body["event"] == "COMMENT" and body["body"], "a review needs a body")
        for comment in body["comments"]:
            require("subject_type" not in comment, "a review has no comment on a file")
            self._require_in_diff(number, body["commit_id"], comment)
        self.reviews.append(body)
        for comment in body["comments"]:
            self._add_line_comment(number, comment)
        return 200, {"body": body["body"]}

    @route("POST", "/pulls/{pull_number}/comments", "pull-requests")
    def _comment_on(self, number, query, body):
        self._require_in_diff(number, body["commit_id"], body)
        return 201, self._add_line_comment(number, body)

    @route("POST", "/pulls/{pull_number}/comments/{comment_id}/replies", "pull-requests")
    def _reply(self, number, identity, query, body):
        require(int(identity) in [each["id"] for each in self._first_comments(number)], "not a thread's first comment")
        return 201, self._add_line_comment(number, body | {"in_reply_to_id": int(identity)})

    def _require_in_diff(self, number, commit, comment):
        diff = self.origin.git("diff", f"{self._thread(number)['base']}...{commit}", "--", comment["path"])
        require(diff and comment["path"] not in self.too_large, "path not in the diff")
        if comment.get("subject_type") != "file":
            first, last = comment.get("start_line", comment["line"]), comment["line"]
            require(first < last or "start_line" not in comment, "start_line must precede the end line")
            hunks = [(int(at), int(size or 1)) for at, size in re.findall(r"^@@ \S+ \+(\d+),?(\d*)", diff, re.M)]
            require(any(at <= first and last < at + size for at, size in hunks), "lines not in one hunk")

    def _add_line_comment(self, number, comment):
        require(0 < len(comment["body"]) <= 65536, "Body is too long")
        identity = next(self._ids)
        stored = comment | {"id": identity, "node_id": f"PRRC_{identity}", "user": user(self.login)}
        self.line_comments[int(number)].append(stored)
        return stored

    def _first_comments(self, number):
        return [each for each in self.line_comments[int(number)] if "in_reply_to_id" not in each]

    def _graphql(self, granted, query, variables):
        if "reviewThreads" in query:
            assert f"{variables['owner']}/{variables['name']}" == REPOSITORY
            start, firsts = int(variables["after"] or 0), self._first_comments(variables["number"])
            nodes = [{"id": f"PRRT_{each['id']}", "comments": {"nodes": [{"id": each["node_id"]}]}} for each in firsts]
            more = {"hasNextPage": len(nodes) > start + 100, "endCursor": str(start + 100)}
            page = {"nodes": nodes[start : start + 100], "pageInfo": more}
            return {"data": {"repository": {"pullRequest": {"reviewThreads": page}}}}
        (mutation,) = re.findall(r"\w+ReviewThread", query)
        if granted.get("contents") != "write":
            error = {"type": "FORBIDDEN", "message": "Resource not accessible by integration"}
            return {"data": {mutation: None}, "errors": [error]}
        self.resolved[int(variables["thread"].removeprefix("PRRT_"))] = mutation == "resolveReviewThread"
        return {"data": {mutation: {"thread": {"id": variables["thread"]}}}}

    def _thread(self, number):
        if int(number) not in self.threads:
            raise HttpError(404, "Not Found")
        return self.threads[int(number)]

    def _labels(self, number):
        return [{"name": name} for name in self._thread(number)["labels"]]

    def _tip(self, reference, branch, repository):
        return {"sha": self.origin.tip(reference), "ref": branch, "repo": {"full_name": repository}}

    def _find_comment(self, identity):
        for number, comments in self.comments.items():
            for comment in comments:
                if comment["id"] == int(identity):
                    return number, comment
        raise HttpError(404, "Not Found")

    # The protocol.

    def answer(self, method, url, headers, body):
        with self._lock:
            try:
                return self._answer(method, urlsplit(url), headers, body)
            except HttpError as error:
                return error.reply
            except Exception as error:
                self.complaints.append(error)
                return 400, {"message": repr(error)}, {}

    def _answer(self, method, url, headers, body):
        assert headers["User-Agent"].startswith("orch-ci/")
        assert headers["X-GitHub-Api-Version"] == "2022-11-28"
        assert time.time() >= self.limited_until, "it did not wait as it was asked to"
        if (method, url.path) == ("POST", "/api/graphql"):
            reply = self._graphql(self._granted(headers), **body)
            if self.description:
                self.description.check_graphql(reply=reply, **body)
            return 200, reply, {}
        ((template, parts),) = (
            (path, [*map(unquote, match.groups())])
            for verb, path in ROUTES
            if verb == method and (match := re.fullmatch(ROOT + re.sub(r"\{\w+\}", "([^/]+)", path), url.path))
        )
        function, scope = ROUTES[method, template]
        query = dict(parse_qsl(url.query))
        self.calls.append((method, template))
        self._authorise(headers, method, scope, template, parts)
        self._misbehave(method, template, stored=False)
        status, reply = function(self, *parts, query, body)
        self._misbehave(method, template, stored=True)
        links = {}
        if method == "GET" and isinstance(reply, list):
            size, page = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
            if reply[size * page :]:
                links["Link"] = (
                    f'<http://{headers["Host"]}{url.path}?{urlencode(query | {"page": page + 1})}>; rel="next"'
                )
            reply = reply[size * (page - 1) : size * page]
        if self.description:
            reply = self.description.checked(method, template, query, body, status, reply)
        if method == "GET":
            links["ETag"] = f'W/"{hashlib.sha256(repr(reply).encode()).hexdigest()}"'
            if headers.get("If-None-Match") == links["ETag"]:
                self.free_calls += 1
                return 304, None, links
        return status, reply, links

    def _granted(self, headers):
        granted = self.permissions_of(headers.get("Authorization", "").removeprefix("Bearer "))
        if granted is None:
            raise HttpError(401, "Bad credentials")
        return granted

    def _authorise(self, headers, method, scope, template, parts):
        granted = self._granted(headers)
        if scope == "thread":
            number = self._find_comment(parts[0])[0] if "comment_id" in template else parts[0]
            scope = "pull-requests" if "branch" in self._thread(number) else "issues"
        if granted.get(scope) not in (("read", "write") if method == "GET" else ("write",)):
            raise HttpError(403, "Resource not accessible by integration")

    def _misbehave(self, method, template, stored):
        for fault in self.faults:
            if fault[:3] == (method, template, stored):
                self.faults.remove(fault)
                headers = fault[3].reply[2]
                asked = time.time() + int(headers.get("retry-after", 0))
                self.limited_until = int(headers.get("x-ratelimit-reset", 0)) or asked
                raise fault[3]


@contextmanager
def serving_github(origin, description=None, network=None):
    github = GitHub(origin, description)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            status, reply, headers = github.answer(self.command, self.path, self.headers, json.loads(body or "null"))
            content = b"" if status == 304 else json.dumps(reply).encode()
            self.send_response(status)
            for name, value in {"Content-Type": "application/json", "Content-Length": len(content), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        do_POST = do_PATCH = do_DELETE = do_GET  # noqa: N815

        def log_message(self, *_):
            pass

    with serving(Handler, network) as server:
        github.variables = {"GITHUB_API_URL": f"{server.url}/api/v3", "GITHUB_SERVER_URL": SERVER}
        yield github
    assert github.complaints == []

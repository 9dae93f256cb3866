import base64
import os
import subprocess
import time
from http.server import BaseHTTPRequestHandler

import pytest

from orch_ci.errors import UnavailableError
from orch_ci.git.origin import Origin
from orch_ci.git.repository import Repository
from orch_ci.github.rest.api import GitHub
from orch_ci.github.rest.client import Client, RefusedError, UnreachableError
from orch_ci.github.rest.resources import LineComment, Status
from tests.github.more_routes import serving_artifact
from tests.support.description import description
from tests.support.forge import REPOSITORY
from tests.support.github import ROUTES
from tests.support.network import serving
from tests.support.shop import SOUND

COMMENTS = "/issues/{issue_number}/comments"
MARKER = "<!-- ours -->"
HERE = LineComment("src/app.py", "Here", line=2, side="RIGHT", start_line=1, start_side="RIGHT")


@pytest.fixture
def waits():
    return []


@pytest.fixture
def api(shop, github, waits, monkeypatch):
    def sleep(seconds):
        waits.append(seconds)
        github.limited_until -= seconds

    shop.open_pull(SOUND)
    for name, value in (github.variables | {"GITHUB_TOKEN": "write"}).items():
        monkeypatch.setenv(name, value)
    return GitHub(Client(REPOSITORY, sleep))


def test_it_waits_as_a_rate_limit_asks(api, github, waits):
    github.fail("POST", COMMENTS, 403, retry_after="7")
    github.fail("POST", COMMENTS, 403, x_ratelimit_remaining="0", x_ratelimit_reset=str(int(time.time()) + 300))
    github.fail("POST", COMMENTS, 429)
    api.write_comment(1, MARKER, MARKER, None)
    assert (waits, github.comment(1)) == ([7, pytest.approx(295, abs=5), 240], MARKER)
    github.fail("GET", COMMENTS, 429, retry_after="3000")
    with pytest.raises(UnreachableError, match="again in 50 minutes"):
        api.own_comment(1, MARKER)


@pytest.mark.parametrize("stored", [True, False])
def test_a_502_is_tried_again_and_nothing_is_posted_twice(api, shop, github, stored):
    for path in (COMMENTS, "/statuses/{sha}", "/pulls/{pull_number}/reviews"):
        github.fail("POST", path, 502, after_storing=stored)
    api.write_comment(1, MARKER, MARKER, None)
    api.set_status(shop.head, Status("orch-ci", "success", "Passed"))
    api.review(1, shop.head, "One finding", [HERE])
    assert [len(each) for each in (github.comments[1], github.statuses[shop.head], github.reviews)] == [1, 1, 1]
    github.fail("POST", "/pulls/{pull_number}/comments/{comment_id}/replies", 502, after_storing=stored)
    api.reply(1, github.line_comments[1][0]["id"], "Fixed\n")
    assert len(github.line_comments[1]) == 2


def test_asking_again_for_what_has_not_changed_costs_none_of_the_rate_limit(api, github):
    assert [api.pull(1).comments for _ in range(3)] == [0, 0, 0]
    github.say(1, "maintainer", "/orch cancel")
    assert (api.pull(1).comments, github.free_calls) == (1, 2)


def test_threads_are_read_past_the_first_page(api, github):
    github.line_comments[1] = [{"id": number, "node_id": f"PRRC_{number}"} for number in range(150)]
    assert api.thread_ids(1)["PRRC_149"] == "PRRT_149"


def test_a_comment_that_was_deleted_meanwhile_is_written_anew(api, github):
    old = api.write_comment(1, MARKER, MARKER, None)
    github.comments[1].clear()
    api.write_comment(1, MARKER, f"{MARKER} again", old)
    assert github.comment(1).endswith("again")


def test_an_error_about_a_permission_is_never_a_yes(api, github):
    assert [api.may_write(login) for login in ("maintainer", "stranger", "a/../b")] == [True, False, None]
    github.fail("GET", "/collaborators/{username}/permission", 403)
    with pytest.raises(RefusedError):
        api.may_write("maintainer")


def test_a_bad_token_and_an_answer_that_is_not_githubs_are_named(api, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "expired")
    with pytest.raises(RefusedError, match=r"Bad credentials\. Check the token"):
        GitHub(Client(REPOSITORY)).pull(1)

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Link", '<http://127.0.0.1:1/next>; rel="next"')
            self.end_headers()
            self.wfile.write(b"[]" if "comments" in self.path else b"<html>Sign in</html>")

    with serving(Proxy) as server:
        monkeypatch.setenv("GITHUB_API_URL", server.url)
        with pytest.raises(UnreachableError, match="not GitHub's answer"):
            GitHub(Client(REPOSITORY)).pull(1)
        with pytest.raises(UnreachableError, match="another host"):
            GitHub(Client(REPOSITORY)).own_comment(1, MARKER)


@pytest.mark.parametrize(
    ("name", "value"), [("GITHUB_API_URL", "http://127.0.0.1:port"), ("GITHUB_TOKEN", "a\nb"), ("GITHUB_TOKEN", "“a”")]
)
def test_a_mistyped_variable_is_named(api, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(UnavailableError, match=name):
        GitHub(Client(REPOSITORY, lambda _: None)).own_comment(1, MARKER)


def test_git_gives_the_token_to_github_alone_and_keeps_it_nowhere(shop, monkeypatch):
    heard = []

    class Git(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(self.headers.get_all("Authorization"))
            command = ["git", "upload-pack", "--http-backend-info-refs", shop.origin.root]
            self.send_response(200)
            self.send_header("Content-Type", "application/x-git-upload-pack-advertisement")
            self.end_headers()
            self.wfile.write(b"001e# service=git-upload-pack\n0000" + subprocess.check_output(command))

    with serving(Git) as server, serving(Git) as elsewhere:
        monkeypatch.setenv("GITHUB_TOKEN", "write")
        monkeypatch.setenv("GITHUB_SERVER_URL", server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        origin = Origin(Repository.find(shop.repo.root))
        for url in (elsewhere.url, server.url):
            shop.repo.git("remote", "set-url", "origin", f"{url}/{REPOSITORY}")
            assert origin.references("refs/heads/*") == ["refs/heads/main"]
        assert "Authorization" not in (shop.repo.root / ".git/config").read_text() + str(os.environ)
        shop.repo.git("config", f"http.{server.url}/.extraheader", "Authorization: Basic kept")
        Origin(Repository.find(shop.repo.root)).references("refs/heads/*")
    assert heard == [None, [f"Basic {base64.b64encode(b'x-access-token:write').decode()}"], ["Basic kept"]]


@pytest.mark.real
def test_every_call_and_reply_is_as_github_describes_it(api, shop, github):
    github.description = description()
    comment = api.write_comment(1, MARKER, f"{MARKER} again", api.write_comment(1, MARKER, MARKER, None))
    api.react(comment.id, "+1")
    api.add_label(1, "orch:a/b c", "ffffff", "About")
    assert api.labels(1) == {"orch:a/b c"}
    api.remove_label(1, "orch:a/b c")
    api.set_status(shop.head, Status("orch-ci", "success", "Passed"))
    api.review(1, shop.head, "One finding", [HERE])
    shop.repo.git("push", "origin", "HEAD:refs/heads/other")
    assert api.propose("acme", "other", api.default_branch(), "Title", "Body", draft=True).draft
    api.comment_on(1, shop.head, LineComment("src/app.py", "All of it", subject_type="file"))
    first = api.own_line_comments(1)[0]
    api.reply(1, first.id, "Fixed")
    assert [each.in_reply_to_id for each in api.own_line_comments(1)] == [None, None, first.id]
    assert all(api.set_resolved(api.thread_ids(1)[first.node_id], resolved=each) for each in (False, True))
    assert (api.may_write("maintainer"), api.labels(1)) == (True, set())
    assert [each.number for each in (*api.open_pulls(), *api.open_threads(), api.issue(1))] == [1, 2, 2, 1, 1]
    assert (api.pull(1).head.sha, api.own_comment(1, MARKER).id) == (shop.head, comment.id)
    assert not api.requires_signatures("other")
    assert api.create_commit("Again", shop.repo.git("rev-parse", "HEAD^{tree}"), shop.head).verification.verified
    github.tokens["write"]["actions"] = "read"
    with serving_artifact(github, 7, shop.repo.notes):
        assert api.artifact(7, "orch-ci", most_bytes=100).startswith(b"PK")
    assert set(github.calls) == set(ROUTES)
    with pytest.raises(RefusedError):
        api.react(comment.id, "thumbs-up")
    assert "is not one of" in str(github.complaints.pop())

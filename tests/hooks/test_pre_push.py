import pytest

from orch_ci.git.repository import Repository
from orch_ci.git.selection import default_change
from tests.support.secrets import GITHUB_TOKEN

LEAK = {"src/keys.py": f"token = '{GITHUB_TOKEN}'\n"}
AS_PRE_COMMIT = "#!/bin/sh\nPRE_COMMIT_REMOTE_NAME=origin PRE_COMMIT_TO_REF=main orch-ci hook pre-push </dev/null\n"


@pytest.fixture
def shop(shop):
    return shop.install("pre-push")


def push(shop, *refs, **more):
    return shop.tries("push", "--quiet", "origin", *refs, **more)


def test_a_secret_stops_the_push_even_after_it_was_removed(shop):
    shop.commit("Sign in", LEAK)
    said = push(shop, "main", refused=True)
    assert "src/keys.py:1  critical" in said
    assert GITHUB_TOKEN not in said
    shop.commit("Take it out", {"src/keys.py": None})
    assert "since removed" in push(shop, "main", refused=True)
    assert shop.json("hook", "pre-push", exits=1)["failed"] == ["secrets"]


def test_every_pushed_branch_is_checked_and_no_other(shop):
    shop.git("switch", "--quiet", "-c", "leaky")
    shop.commit("Sign in", LEAK)
    shop.git("branch", "clean", "main")
    shop.git("tag", "--annotate", "-m", "One", "v1")
    push(shop, "clean", "leaky", refused=True)
    push(shop, "v1", refused=True)
    assert push(shop, "clean") == ""
    assert push(shop, "clean") == ""
    assert push(shop, ":clean") == ""
    assert push(shop, "leaky:refs/heads/orch-ci/state") == ""


@pytest.mark.parametrize("name", ["fix/login\u00a0page", "修正\u3000ログイン", "one\u2028two", "caf\udce9"])
def test_no_name_of_a_branch_hides_it(shop, name):
    shop.git("switch", "--quiet", "-c", name)
    shop.write(LEAK)
    shop.git("add", "src/keys.py")
    shop.git("commit", "--quiet", "--message", "Sign in")
    assert "secrets failed" in push(shop, "HEAD", refused=True)
    shop.git("switch", "--quiet", "main")
    (shop.root / ".git/hooks/pre-push").write_text(AS_PRE_COMMIT)
    assert "secrets failed" in push(shop, "--all", refused=True)


def test_a_secret_in_a_tags_message_stops_the_push(shop):
    shop.git("tag", "--annotate", "-m", "One", "v1")
    shop.git("tag", "--annotate", "-m", f"Built with {GITHUB_TOKEN}", "v2")
    assert push(shop, "v1") == ""
    assert "In the message of the tag" in push(shop, "v2", refused=True)
    shop.git("tag", "--annotate", "-m", "Harmless", "of-a-tag", "v2")
    assert "In the message of the tag" in push(shop, "of-a-tag", refused=True)
    shop.git("tag", "--annotate", "-m", f"Built with {GITHUB_TOKEN}", "of-a-file", "HEAD:README.md")
    assert "In the message of the tag" in push(shop, "of-a-file", refused=True)


def test_input_that_cannot_be_read_stops_the_push(shop):
    (shop.root / ".git/hooks/pre-push").write_text('#!/bin/sh\ncut -d" " -f1,2 | orch-ci hook pre-push "$@"\n')
    shop.commit("Sign in", LEAK)
    assert "not what git gives it" in push(shop, "main", refused=True)


def test_a_first_push_is_checked_from_its_root(shop):
    shop.git("switch", "--quiet", "--orphan", "fresh")
    shop.commit("Begin", LEAK)
    assert "secrets failed" in push(shop, "fresh", refused=True)


def test_a_merge_answers_for_its_conflicts_but_not_for_what_the_remote_has(shop):
    shop.git("branch", "side")
    shop.commit("Sign in", {**LEAK, "README.md": "# Ours\n"})
    push(shop, "--no-verify", "main")
    shop.git("switch", "--quiet", "side")
    shop.commit("Rename", {"README.md": "# Theirs\n"})
    push(shop, "side")
    shop.git("merge", "main", check=False)
    shop.git("commit", "--all", "--no-edit")
    said = push(shop, "side", refused=True)
    assert "README.md:1  high  A merge conflict" in said
    assert "keys.py" not in said


def test_the_settings_give_each_check_its_level(shop):
    shop.commit("Sign in", {**LEAK, "CODEOWNERS": "* @us\n"})
    shop.configure(checks={"secrets": "warn", "protected-paths": "ignore"})
    assert push(shop, "main").endswith("orch-ci: 1 commit checked, 1 warning\n")


def test_a_forced_push_over_commits_that_were_never_fetched(shop):
    other = shop.clone("other")
    other.commit("Elsewhere", {"a.txt": "a\n"})
    other.git("push", "--quiet", str(shop.root.parent / "origin.git"), "main")
    shop.commit("Break it", {"configurations/pipelines/own.yml": "stages: 3\n"})
    shop.write({"configurations/pipelines/own.yml": None})
    assert "configuration failed" in push(shop, "--force", "main", refused=True)


@pytest.mark.parametrize("catch_up", ["merge", "rebase"])
def test_a_fork_that_is_behind_does_not_answer_for_its_upstream(shop, catch_up):
    upstream = shop.clone("upstream")
    upstream.commit("Sign in", {**LEAK, "README.md": f"{'<' * 7} HEAD\n"})
    upstream.commit("Go on", {"a.txt": "a\n"})
    shop.git("remote", "add", "upstream", str(upstream.root))
    shop.git("fetch", "--quiet", "upstream")
    shop.commit("Ours", {"b.txt": "b\n"})
    shop.git(catch_up, "upstream/main")
    shop.commit("Ours too", {"README.md": f"{'<' * 7} HEAD\nmore\n"})
    assert [each.subject for each in default_change(Repository.find(shop.root))[0].commits] == ["Ours", "Ours too"]
    assert push(shop, "main").endswith("checked, no findings\n")


def test_our_own_commits_are_checked_though_we_pushed_them_elsewhere(shop):
    shop.git("remote", "add", "backup", str(shop.clone("backup", "--bare").root))
    shop.commit("Sign in", LEAK)
    shop.git("push", "--quiet", "--no-verify", "backup", "main")
    shop.git("fetch", "--quiet", "backup")
    assert "secrets failed" in push(shop, "main", refused=True)


@pytest.mark.parametrize(
    ("arguments", "refused"),
    [
        ("push origin main +leaky:other", True),
        ("push --all origin", True),
        ("push origin refs/heads/*:refs/heads/*", True),
        ("-c remote.origin.push=leaky push origin", True),
        ("push -u origin main orch-ci/state", False),
    ],
)
def test_every_branch_is_checked_when_a_framework_names_only_one(shop, arguments, refused):
    shop.git("switch", "--quiet", "-c", "leaky")
    shop.commit("Sign in", LEAK)
    shop.git("branch", "orch-ci/state")
    shop.git("switch", "--quiet", "main")
    shop.commit("Add a note", {"note.txt": "harmless\n"})
    (shop.root / ".git/hooks/pre-push").write_text(AS_PRE_COMMIT)
    assert ("secrets failed" in shop.tries(*arguments.split(), refused=refused)) == refused


def test_installing_says_that_a_submodule_needs_its_own_hooks(shop):
    shop.write({".gitmodules": ""})
    assert "A submodule has hooks of its own" in shop.cli("hook", "install").stdout

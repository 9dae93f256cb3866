import pytest

from tests.support.forge import NO_COMMIT, Origin, event
from tests.support.repo import Repo, two_commits

OURS = ["one.py", "two.py"]


def long_history(repo):
    two_commits(repo)
    for number in range(30):
        repo.commit(f"Old {number}")


@pytest.fixture
def repo(copy_of):
    return copy_of(long_history)


@pytest.fixture
def origin(repo):
    """The clone is on a branch of two commits, from a main that has moved on since."""
    origin = Origin.of(repo)
    repo.git("switch", "--create", "work")
    repo.commit("One", {"one.py": "1"})
    repo.commit("Two", {"two.py": "2"})
    repo.git("switch", "main")
    repo.commit("security: elsewhere", {"auth/main.py": "3"})
    repo.git("push", "origin", "main")
    repo.git("switch", "work")
    return origin


def proposed(origin, repo, **said):
    head = origin.propose(repo, 7)
    job = origin.checkout("refs/pull/7/merge")
    pull = {"base": {"sha": origin.git("rev-parse", "main")}, "head": {"sha": head}, **said}
    return job, event(job, "pull_request", {"pull_request": pull})


def pushed(origin, repo, branch, before, **more):
    repo.git("push", "--force", "origin", f"HEAD:refs/heads/{branch}")
    job = origin.checkout(branch)
    push = {"ref": f"refs/heads/{branch}", "before": before, "after": repo.git("rev-parse", "HEAD"), **more}
    return job.json("route", env=event(job, "push", push))


def test_a_forks_pull_request_in_a_clone_of_one_commit(origin, repo):
    job, env = proposed(origin, repo)
    task = job.run(env=env)
    assert (task["paths"], task["commits"], task["head"]) == (OURS, 2, repo.git("rev-parse", "HEAD"))
    assert int(job.git("rev-list", "--count", "--all", "--not", "orch-ci/state")) < 15
    assert job.json("route", "--commit", task["head"], env=env)["paths"] == ["two.py"]


def test_with_no_remote_the_history_is_said_to_be_missing(origin, repo):
    job, env = proposed(origin, repo)
    job.git("remote", "remove", "origin")
    assert "fetch-depth: 0" in job.error("run", exits=5, env=env)


def test_the_title_declares_the_type_of_commits_that_declare_none(origin, repo):
    repo.commit("Add the missing case", {"two.py": "22"})
    job, env = proposed(origin, repo, title="fix: count to two", body="> pipeline: nope\n\nAsk @ciso.")
    route = job.json("route", env=env)
    assert (route["task_type"], route["agents"]) == ("bug_fix", ["senior-dev", "ciso"])
    assert route["task_id"].endswith("-count-two")


def test_a_title_cannot_buy_less_scrutiny(origin, repo):
    repo.commit("feat: sign in", {"src/auth/login.py": ""})
    job, env = proposed(origin, repo, title="docs: typo")
    task = job.run(env=env)
    assert (task["pipeline"], "ciso" in task["agents"]) == ("full-feature", True)
    assert task["findings"][0]["message"].startswith('The title is labelled "docs:", but it edits a security path')


def test_a_merge_group(origin, repo):
    origin.propose(repo, 7)
    job = origin.checkout("refs/pull/7/merge")
    group = {"base_sha": origin.git("rev-parse", "main"), "head_sha": job.git("rev-parse", "HEAD")}
    assert job.json("route", env=event(job, "merge_group", {"merge_group": group}))["paths"] == OURS


def test_a_push_is_what_it_added(origin, repo):
    assert pushed(origin, repo, "work", repo.git("rev-parse", "HEAD~1"))["paths"] == ["two.py"]


def test_a_push_that_creates_a_branch_is_compared_with_the_default_branch(origin, repo):
    assert pushed(origin, repo, "work", NO_COMMIT)["paths"] == OURS


def test_a_push_that_deleted_a_branch_has_nothing_to_check(origin, repo):
    repo.commit("fix: merge", {"one.py": "<<<<<<< ours\n"})
    repo.configure(commands={"test": "false"})
    deleted = event(repo, "push", {"ref": "refs/heads/old", "before": "1" * 40, "after": NO_COMMIT})
    task = repo.json("run", env=deleted)
    assert (task["paths"], task["pipeline"], task["stages_completed"]) == ([], None, [])
    assert task["routing_reason"] == "there is nothing to check; the push deleted old"


def test_a_rebased_branch_does_not_gain_the_default_branchs_commits(origin, repo):
    before = origin.propose(repo, 7)
    repo.git("rebase", "main")
    assert pushed(origin, repo, "work", before, forced=True)["paths"] == OURS


def test_a_range_that_cannot_be_known_is_widened_and_says_so(origin, repo):
    route = pushed(origin, repo, "work", "1" * 40)
    assert (route["paths"], route["routing_reason"].endswith("compared with main")) == (OURS, True)
    route = pushed(origin, repo, "main", "1" * 40, forced=True)
    assert route["paths"] == ["README.md", "one.py", "src/app.py", "two.py"]
    assert route["routing_reason"].endswith("every file counts")


def test_a_run_by_hand_takes_the_branch_or_on_the_default_branch_its_last_commit(origin, repo):
    repo.git("push", "origin", "work")
    for branch, paths in (("work", OURS), ("main", ["auth/main.py"])):
        job = origin.checkout(branch)
        env = event(job, "workflow_dispatch", {}) | {"GITHUB_REF": f"refs/heads/{branch}"}
        assert job.json("route", env=env)["paths"] == paths


def test_gitlab(origin, repo):
    repo.git("push", "origin", "work")
    head, before, fork = repo.git("rev-parse", "HEAD", "HEAD~1", "HEAD~2").split()
    job = {"GITLAB_CI": "true", "CI_COMMIT_SHA": head, "CI_DEFAULT_BRANCH": "main", "CI_COMMIT_BRANCH": "work"}

    def paths(**variables):
        return origin.checkout("work").json("route", env=job | variables)["paths"]

    assert paths(CI_COMMIT_BEFORE_SHA=before) == ["two.py"]
    assert paths(CI_COMMIT_BEFORE_SHA=NO_COMMIT) == OURS
    assert paths(CI_MERGE_REQUEST_IID="3", CI_MERGE_REQUEST_DIFF_BASE_SHA=fork) == OURS


def test_another_repository_in_the_job_is_not_the_events(origin, repo, tmp_path):
    _, env = proposed(origin, repo)
    other = Repo.create(tmp_path / "other")
    other.commit("Other", {"other.py": ""})
    assert other.json("route", env=env)["paths"] == ["other.py"]


@pytest.mark.parametrize("payload", [{}, {"pull_request": {"base": {"sha": "--upload-pack=x"}, "head": {}}}])
def test_a_broken_payload_is_named(repo, payload):
    assert "GITHUB_EVENT_PATH" in repo.error("route", exits=6, env=event(repo, "pull_request", payload))


def test_a_gitlab_child_pipeline_checks_the_whole_push(origin, repo):
    repo.git("push", "--force", "origin", "work:main")
    head, before = repo.git("rev-parse", "HEAD", "HEAD~2").split()
    child = {"GITLAB_CI": "true", "CI_PIPELINE_SOURCE": "parent_pipeline", "CI_COMMIT_SHA": head}
    child |= {"CI_DEFAULT_BRANCH": "main", "CI_COMMIT_BRANCH": "main"}
    assert origin.checkout().json("route", env=child | {"CI_COMMIT_BEFORE_SHA": before})["paths"] == OURS
    scheduled = origin.checkout().json("route", env=child | {"CI_COMMIT_BEFORE_SHA": NO_COMMIT})
    assert "the last commit" in scheduled["routing_reason"]


@pytest.mark.parametrize("checked_out", ["the merge", "a later merge", "a branch that has moved"])
def test_a_checkout_of_depth_one_in_a_subfolder_obeys_the_base(origin, repo, checked_out):
    repo.configure(checks={"conflict-markers": "ignore"})
    repo.git("add", "--all")
    repo.commit("fix: merge", {"one.py": "<<<<<<< ours\n"})
    job, env = proposed(origin, repo)
    env["GITHUB_WORKSPACE"] = str(job.root.parent)
    if checked_out != "the merge":
        env["GITHUB_SHA"] = "1" * 40
    if checked_out == "a branch that has moved":
        repo.commit("Three")
        repo.commit("Four")
        job = origin.checkout(origin.propose(repo, 7))
        env["GITHUB_REPOSITORY"] = f"{origin.root.parent.name}/origin"
    task = job.run(env=env, exits=1)
    assert (task["commits"], task["findings"][0]["rule"]) == (3, "conflict-markers")

import pytest

import orch_ci
from tests.support.repo import Repo, stage


def paths(repo, *flags, **extra):
    return repo.json("route", *flags, **extra)["paths"]


@pytest.fixture
def forked(repo):
    """A branch of two commits, from a main that has moved on since."""
    repo.git("switch", "--create", "work")
    repo.commit("feat: one", {"one.py": "1"})
    repo.commit("fix: two", {"two.py": "2"})
    repo.git("switch", "main")
    repo.commit("security: elsewhere", {"auth/main.py": "3"})
    repo.git("switch", "work")
    return repo


@pytest.fixture
def merged(forked):
    forked.git("switch", "main")
    forked.git("merge", "--no-ff", "--no-edit", "work")
    return forked


@pytest.mark.parametrize("flags", [(), ("--base", "main"), ("--range", "main..work"), ("--range", "main...")])
def test_what_the_base_did_after_the_fork_is_no_part_of_the_change(forked, flags):
    route = forked.json("route", *flags)
    assert (route["paths"], route["task_type"], route["agents"]) == (
        ["one.py", "two.py"],
        "feature",
        ["cto", "senior-dev"],
    )


def test_nor_is_it_after_the_base_is_merged_in(forked):
    forked.git("merge", "--no-edit", "main")
    assert paths(forked) == ["one.py", "two.py"]
    assert forked.run("--dry-run")["commits"] == 2


def test_one_commit(forked):
    assert paths(forked, "--commit", "HEAD~1") == ["one.py"]


def test_on_the_default_branch_the_change_is_the_last_commit(forked):
    forked.git("switch", "main")
    assert paths(forked) == ["auth/main.py"]


def test_a_clone_compares_with_origins_default_branch(forked):
    forked.git("switch", "main")
    forked.git("branch", "--move", "develop")
    clone = forked.clone("clone")
    clone.git("switch", "work")
    assert paths(clone) == ["one.py", "two.py"]


def test_the_first_commit_is_compared_with_the_empty_tree(empty_repo):
    empty_repo.commit("feat: begin", {"a.py": "1"})
    task = empty_repo.run()
    assert (task["paths"], task["base"]) == (["a.py"], "4b825dc642cb6eb9a060e54bf8d69288fbee4904")


def test_the_index_of_a_repository_with_no_commit_is_compared_with_the_empty_tree(empty_repo):
    empty_repo.write({"a.py": "<<<<<<< ours\n", "unstaged.py": "1"})
    empty_repo.git("add", "a.py")
    empty_repo.git("add", "--intent-to-add", "unstaged.py")
    task = empty_repo.run("--staged", exits=1)
    assert (task["paths"], stage(task, "conflict-markers")["state"]) == (["a.py"], "failed")
    assert "--staged" in empty_repo.error("run", exits=5)


def test_both_names_of_a_moved_file_are_touched(repo):
    repo.commit("Add", {"src/auth/login.py": "def login(): ...\n", "misc/keep": ""})
    repo.git("mv", "src/auth/login.py", "misc/login.py")
    staged = orch_ci.route(directory=repo.root, staged=True)
    repo.commit("refactor: move")
    for route in (staged, orch_ci.route(directory=repo.root)):
        assert route.paths == ("misc/login.py", "src/auth/login.py")
        assert "security" in route.types


def test_the_last_of_3500_files_counts(repo):
    repo.commit("chore: many", {**{f"a/{number}.py": "" for number in range(3499)}, "z/auth/last.py": ""})
    route = orch_ci.route(directory=repo.root)
    assert (len(route.paths), "security" in route.types) == (3500, True)


def test_odd_names_and_the_users_git_settings_change_nothing(repo):
    names = [":colon.py", "a b.py", 'quo"te\n.py', "é/auth/ü.py"]
    repo.write(dict.fromkeys(names, "x"))
    repo.git("add", ".")
    repo.commit("fix: é")
    for setting in ("color.ui=always", "log.showSignature=true", "diff.noprefix=true", "i18n.logOutputEncoding=latin1"):
        repo.git("config", *setting.split("="))
    task = repo.run()
    assert (task["paths"], task["description"]) == (names, "fix: é")


def test_a_shallow_clone_of_a_merge_commit_is_deepened_to_its_own_commits(merged):
    clone = merged.clone("shallow", "--depth=1")
    task = clone.run("--dry-run")
    assert (task["paths"], task["commits"], task["task_type"]) == (["one.py", "two.py"], 2, "feature")


def test_a_shallow_clone_is_deepened_no_further_than_needed(repo):
    for number in range(12):
        repo.commit(f"fix: {number}", {f"{number}.py": ""})
    clone = repo.clone("shallow", "--depth=1")
    assert paths(clone) == ["11.py"]
    assert clone.git("rev-list", "--count", "HEAD") == "2"
    assert paths(clone, "--range", "HEAD~3..HEAD") == ["10.py", "11.py", "9.py"]


@pytest.mark.parametrize("flags", [["--depth=1"], ["--single-branch"]])
@pytest.mark.parametrize("base", ["main", "origin/main", "origin/main~1"])
def test_a_clone_of_one_branch_fetches_the_base_that_is_named(forked, flags, base):
    clone = forked.clone("one", *flags)
    assert paths(clone, "--base", base) == ["one.py", "two.py"]


def test_that_base_is_the_remotes_as_it_is_now(forked):
    clone = forked.clone("one", "--single-branch")
    clone.git("branch", "main", "HEAD~1")
    assert paths(clone, "--base", "origin/main") == ["one.py", "two.py"]
    forked.git("branch", "--force", "main", "work~1")
    assert paths(clone, "--base", "origin/main") == ["two.py"]
    clone.git("remote", "set-url", "origin", str(forked.root / "gone"))
    assert "Cannot use origin" in clone.error("route", "--base", "origin/main", exits=5)


def test_the_default_branch_of_a_remote_by_another_name_counts(forked):
    forked.git("branch", "--move", "main", "develop")
    forked.git("switch", "develop")
    clone = forked.clone("other", "--origin=hub")
    clone.git("switch", "work")
    assert paths(clone) == ["one.py", "two.py"]


def test_with_no_remote_missing_history_is_said_and_never_taken_for_a_root(merged):
    clone = merged.clone("shallow", "--depth=1")
    clone.git("remote", "remove", "origin")
    assert "fetch-depth" in clone.error("run", exits=5)
    assert "fetch-depth" in clone.error("run", "--base", "release", exits=5)


def test_one_clear_line_for_what_cannot_be_found(repo, tmp_path):
    assert repo.cli("run", "--commit", "nope", exits=6).stderr == (
        "error: Unknown revision 'nope'. Check its spelling, or git fetch it.\n"
    )
    assert "Unknown revision" in repo.error("route", "--base=--output=x", exits=6)
    assert "A..B" in repo.error("route", "--range", "main", exits=2)
    assert "not in a git checkout" in Repo(repo.notes).error("run", exits=5)
    assert "git is not on PATH" in repo.error("run", exits=5, env={"PATH": str(tmp_path)})
    repo.git("switch", "--orphan", "other")
    repo.commit("Other")
    assert "share no history" in repo.error("route", "--base", "main", exits=5)


def test_a_linked_worktree_and_a_subfolder(forked, tmp_path):
    forked.git("worktree", "add", "--detach", str(tmp_path / "linked"), "work")
    task = Repo(tmp_path / "linked/src").run()
    assert (task["target_repo"], task["paths"]) == ("linked", ["one.py", "two.py"])
    assert forked.json("status")["tasks"][0]["task_id"] == task["task_id"]


def test_a_hooks_variables_do_not_reach_another_repository(repo, tmp_path):
    other = Repo.create(tmp_path / "other")
    other.commit("Other", {"other.py": ""})
    hook = {"GIT_DIR": str(other.root / ".git"), "GIT_INDEX_FILE": str(other.root / ".git/index")}
    assert repo.run(env=hook)["paths"] == ["src/app.py"]
    assert paths(repo, "--staged", env=hook) == []
    assert other.git("branch", "--list", "orch-ci/*") == ""


def test_an_empty_range_is_no_way_round_the_tests(repo):
    repo.configure(commands={"test": "false"})
    assert "the change touches no file" in repo.run("--range", "HEAD..HEAD~1", exits=1)["warnings"]


def test_unpushed_commits_on_the_default_branch_are_the_change(repo):
    clone = repo.clone("clone")
    assert clone.json("route")["routing_reason"].endswith("the change is the last commit (see --base)")
    clone.commit("fix: one", {"one.py": "<<<<<<< ours\n"})
    clone.commit("docs: two", {"two.md": "2"})
    task = clone.run(exits=1)
    assert (task["paths"], task["routing_reason"].endswith("2 unpushed commits")) == (["one.py", "two.md"], True)
    clone.git("branch", "--unset-upstream")
    assert paths(clone) == ["one.py", "two.md"]
    clone.git("switch", "--detach")
    assert paths(clone) == ["one.py", "two.md"]


def test_with_no_default_branch_the_upstream_serves_or_a_base_is_asked_for(forked):
    forked.git("branch", "--move", "main", "develop")
    assert "such as --base develop" in forked.error("run", exits=2)
    forked.git("branch", "--set-upstream-to", "develop")
    assert paths(forked) == ["one.py", "two.py"]
    forked.git("switch", "develop")
    assert "--base" in forked.clone("narrow", "--single-branch", "--branch", "work").error("route", exits=2)
    forked.git("branch", "--delete", "--force", "work")
    assert paths(forked) == ["auth/main.py"]

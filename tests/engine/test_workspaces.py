import pytest

from tests.support.repo import Repo, states
from tests.support.terminal import at_a_terminal

BOTH = "Fix the total in `api/src/cart.py` and `web/cart.js`"
AGENT = """
    echo "$(cat name)" >> $NOTES/ran; [ ! -f $NOTES/down-$(cat name) ] || exit 1
    for path in $(cat $ORCH_PATHS_FILE); do echo fixed > $path; done
    echo '{"summary": "Fixed.", "risks": [{"risk": "Totals change for open carts", "severity": "'$SEVERITY'"}]}'
"""


@pytest.fixture
def folder(tmp_path):
    return Repo(tmp_path / "code")


@pytest.fixture
def repos(folder):
    """Two repositories, each with a back end and a pipeline of its own."""
    made = []
    for name, path, severity in (("api", "src/cart.py", "high"), ("web", "cart.js", "low")):
        repo = Repo.create(folder.root / name)
        repo.commit("Start", {"name": name, "README.md": "", path: "broken"})
        repo.agent(f"    SEVERITY={severity}{AGENT}", name=f"{name}-agent")
        repo.pipeline({"id": f"fix-{name}", "agent": "senior-dev", "outputs": ["code_changes"]}, name="bug-fix")
        made.append(repo)
    return made


def test_a_request_over_two_repositories_runs_to_two_branches_and_one_report(folder, repos):
    task = folder.run(BOTH)
    for repo, part, path in zip(repos, task["subtasks"], ["src/cart.py", "cart.js"], strict=True):
        assert (part["target_repo"], part["paths"]) == (repo.root.name, [path])
        assert part["stages_completed"] == [f"fix-{repo.root.name}"]
        assert repo.git("diff", "--name-only", "main", part["branch"]) == path
        assert repo.json("show", part["task_id"]) == part
    assert task["completed_subtasks"] == [part["task_id"] for part in task["subtasks"]]
    assert [(each["sources"], each["severity"]) for each in task["merged"]["risks"]] == [(["api", "web"], "high")]
    assert (task["merged"]["code_changes"], task["usage"]["agent_calls"]) == (["api/src/cart.py", "web/cart.js"], 2)
    assert folder.json("show", task["task_id"][5:11]) == task
    assert folder.json("route", BOTH)["task_id"] == task["task_id"]
    assert len(folder.json("status")["tasks"]) == 3
    assert "completed_subtasks: [task-" in repos[0].recorded(f"/{task['task_id']}.md")
    assert str(folder.root) not in str(repos[0].record())
    assert all(part["branch"] in folder.cli("show", task["task_id"]).stdout for part in task["subtasks"])
    repos[0].cli("state", "verify")


def test_a_path_leads_to_its_repository_from_anywhere(folder, repos):
    api, web = repos
    web.write({".claude/agents/dev-ui.md": "", "../api/.claude/agents/tech-lead.md": ""})
    assert folder.json("route", "Fix `cart.js`")["repo_root_path"] == str(web.root)
    route = api.json("route", f"Fix @{web.root}/new/file.js and @src/cart.py")
    assert [(each["paths"], each["team_path"]) for each in route["subtasks"]] == [
        (["src/cart.py"], None),
        (["new/file.js"], ".claude/agents"),
    ]
    assert "in no git repository" in api.error("route", "Fix it", "--file", "/", exits=6)


@pytest.mark.parametrize("text", ["Fix `README.md`", "Fix the total", "Add `lib/new.py`"])
def test_unclear_ownership_stops_and_names_the_candidates(folder, repos, text):
    assert "could belong to api or web" in folder.error("run", "--autonomous", text, exits=3)
    assert [repo.git("branch", "--list", "orch-ci/*") for repo in repos] == ["", ""]


def test_overlapping_roots_stop_and_name_the_candidates(repos):
    api = repos[0]
    Repo(api.root / "src").git("init", "--quiet")
    assert "could belong to src or api" in api.error("route", "Fix `src/cart.py`", exits=3)


def test_a_person_is_asked(folder, repos):
    with at_a_terminal(folder, "run", "Fix `README.md`") as screen:
        screen.answer("Which? (api, web)", "web")
        assert screen.finish() == 0
    assert repos[0].noted("ran") == ["web"]


def test_nothing_starts_unless_every_part_can(folder, repos):
    repos[1].configure(agents={})
    assert "no back end" in folder.error("run", BOTH, exits=5)
    assert repos[0].git("branch", "--list", "orch-ci/*") == ""


def test_a_failed_subtask_stops_no_other_and_alone_is_tried_again(folder, repos):
    (repos[0].notes / "down-api").touch()
    dead = folder.run(BOTH, exits=1)
    assert (dead["state"], dead["completed_subtasks"]) == ("dead_letter", [dead["subtasks"][1]["task_id"]])
    (repos[0].notes / "down-api").unlink()
    again = folder.json("retry", dead["task_id"])
    assert (again["original_task_id"], repos[0].noted("ran")) == (dead["task_id"], ["api", "web", "api"])
    assert not any(path.startswith("dead-letters/") for path in repos[0].record())


@pytest.mark.parametrize(("decision", "exits", "state"), [("approve", 0, "success"), ("reject", 1, "cancelled")])
def test_a_decision_about_the_parent_reaches_its_waiting_subtask(folder, repos, decision, exits, state):
    repos[0].pipeline({"id": "ship", "run": "true", "requires_approval": "always"}, name="bug-fix")
    task = folder.run(BOTH, exits=3)
    assert task["merged"]["risks"] == [], "outputs are merged only once all have ended"
    folder.json(decision, task["task_id"])
    task = folder.json("resume", task["task_id"], exits=exits)
    assert [each["state"] for each in (task, *task["subtasks"])] == [state, state, "success"]


def test_from_a_folder_each_repository_that_has_a_change_is_a_subtask(folder, repos):
    Repo.create(folder.root / "idle").commit("Start", {"a": ""})
    for repo in repos:
        repo.configure(agents={})
        repo.git("switch", "--create", "work")
        repo.commit("feat: more", {"more.py": "<<<<<<< ours\n" if repo is repos[1] else ""})
    assert [each["stages"][0]["id"] for each in folder.run("--dry-run")["subtasks"]] == ["plan", "plan"]
    task = folder.run(exits=1)
    assert [(each["target_repo"], each["state"]) for each in task["subtasks"]] == [
        ("api", "success"),
        ("web", "failed"),
    ]
    assert (task["state"], [each["file"] for each in task["findings"]]) == ("failed", ["web/more.py"])
    assert folder.run(exits=1)["task_id"] == task["task_id"]
    assert "no such change" in folder.error("route", "--staged", exits=6)


def test_commits_that_are_not_yet_pushed_are_a_change_too(tmp_path, repo):
    (tmp_path / "code/.git").mkdir(parents=True)  # No repository, as sandboxes leave one.
    api, web, _ = (repo.clone(f"code/{name}") for name in ("api", "web", "idle"))
    api.commit("fix: a", {"a.py": ""})
    web.git("switch", "--create", "work")
    web.commit("fix: b", {"b.py": ""})
    assert [each["paths"] for each in Repo(tmp_path / "code").json("route")["subtasks"]] == [["a.py"], ["b.py"]]
    assert api.json("route", "Fix @a.py")["paths"] == ["a.py"]


def test_a_submodule_whose_commit_moved_is_a_subtask(repo, repos):
    repo.git("-c", "protocol.file.allow=always", "submodule", "add", str(repos[0].root), "vendor/api")
    repo.commit("Add the API")
    inner = Repo(repo.root / "vendor/api").with_identity()
    inner.commit("fix: check the token", {"auth/check.py": ""})
    repo.git("add", "vendor/api")
    repo.commit("chore: take the fix in")
    outer, moved = repo.run()["subtasks"]
    assert (outer["paths"], moved["paths"], "ciso" in moved["agents"]) == (["vendor/api"], ["auth/check.py"], True)
    assert inner.json("status")["tasks"][0]["task_id"] == moved["task_id"]
    assert repo.json("route", "Fix `vendor/api/src/cart.py`")["target_repo"] == "api"
    repo.git("submodule", "deinit", "--force", "vendor/api")
    assert repo.json("route")["subtasks"] == []


def test_an_empty_git_folder_above_is_no_repository(repo):
    (repo.root.parent / ".git").mkdir()
    assert repo.json("route", "Fix the crash in src/app.py")["target_repo"] == "shop"


def test_repositories_with_like_names_each_have_their_stage(folder):
    for name, test in (("web-app", "false"), ("web.app", "true")):
        repo = Repo.create(folder.root / name)
        repo.configure(commands={"test": test})
        repo.commit("Start", {"a.py": "a = 1\n"})
        repo.commit("feat: more", {"a.py": "a = 2\n"})
    assert states(folder.run(exits=1)) == {"web-app": "failed", "web-app-2": "success"}

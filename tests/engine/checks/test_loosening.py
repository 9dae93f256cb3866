"""Neither a change nor an agent can loosen the checks that judge it."""

import pytest

from orch_ci.engine.workspace import open_project
from orch_ci.hooks.pre_push import check_push
from tests.support.repo import stage
from tests.support.secrets import GITHUB_TOKEN

SETTINGS = "configurations/orch-ci.yml"
LEAK = {"a.py": f"{GITHUB_TOKEN}\n"}


@pytest.fixture(autouse=True)
def base(repo):
    repo.pipeline({"id": "secrets", "check": "secrets"})
    repo.git("add", "--all")
    repo.commit("Base")


def failed_at_pre_push(repo):
    head, base = repo.git("rev-parse", "HEAD", "HEAD~").split()
    with open_project(repo.root) as project:
        return check_push(project, "origin", f"main {head} refs/heads/main {base}".encode()).failed


@pytest.mark.parametrize("setting", ["ignore", "warn", "{exclude: [a.py]}"])
def test_a_change_cannot_loosen_its_own_check(repo, setting):
    repo.commit("Both", {**LEAK, SETTINGS: f"checks: {{secrets: {setting}}}"})
    assert "the base's settings hold" in stage(repo.run_own(exits=1), "secrets")["summary"]
    assert failed_at_pre_push(repo) == ("secrets",)
    repo.commit("The next change", {"a.py": f"{GITHUB_TOKEN} again\n"})
    assert failed_at_pre_push(repo) == ()


def test_a_change_can_tighten_its_own_check_and_an_uncommitted_edit_cannot_undo_that(repo):
    repo.commit("Lax", {SETTINGS: "checks: {secrets: ignore}"})
    repo.commit("Both", {**LEAK, SETTINGS: "checks: {secrets: fail}"})
    repo.write({SETTINGS: "checks: {secrets: ignore}"})
    assert failed_at_pre_push(repo) == ("secrets",)


def test_a_change_cannot_unprotect_a_path(repo):
    repo.commit("Protect", {SETTINGS: "{checks: {protected-paths: fail}, protected_paths: [a.py]}"})
    repo.commit("Both", {"a.py": "", SETTINGS: "{checks: {protected-paths: fail}, protected_paths: []}"})
    assert failed_at_pre_push(repo) == ("protected-paths",)


@pytest.mark.parametrize(
    "edit",
    [
        {"pipelines/bug-fix.yml": "stages: [{id: secrets, run: 'true'}]"},
        {"pipelines/bug-fix.yml": "stages: [{id: secrets, check: secrets, optional: true}]"},
        {
            "pipelines/none.yml": "stages: [{id: a, run: 'true'}]",
            "routing-table.yml": "classification: {task_types: {bug_fix: {default_pipeline: none}}}",
        },
    ],
    ids=["dropped", "optional", "rerouted"],
)
def test_a_change_cannot_take_a_check_out_of_its_own_run(repo, edit):
    repo.commit("fix: both", LEAK | {f"configurations/{name}": text for name, text in edit.items()})
    task = repo.run("--commit", "HEAD", exits=1)
    assert "secrets" in {each["rule"] for each in task["findings"]}


def test_only_the_checks_that_the_base_runs_are_added(repo):
    repo.commit("More", {"configurations/pipelines/own.yml": "stages: [{id: a, run: 'true'}]"})
    assert set(repo.run_own("--commit", "HEAD")["stages_completed"]) == {"a", "secrets"}


def test_a_change_cannot_loosen_a_check_in_a_folder_that_it_extends(repo):
    repo.commit("Extend", {SETTINGS: "extends: [org]", "org/orch-ci.yml": "checks: {secrets: fail}"})
    repo.commit("Both", {**LEAK, "org/orch-ci.yml": "checks: {secrets: ignore}"})
    assert failed_at_pre_push(repo) == ("secrets",)


def edit_by_agent(repo, script, env=None):
    repo.pipeline({"id": "edit", "agent": "senior-dev", "mode": "agent"}, {"id": "b", "check": "conflict-markers"})
    repo.agent(f"{script}\necho Done")
    task = repo.run_own("Edit it", exits=1, env=env)
    return [(each["rule"], each["file"]) for each in task["findings"] if each["severity"] != "low"]


def test_an_agent_can_exempt_no_secret(repo):
    repo.commit("Sample", {"c.py": "# pragma: allowlist nextline secret\nsample\n"})
    script = f"""
        echo '{GITHUB_TOKEN} # orch-ci: ignore' > a.py
        echo '{GITHUB_TOKEN} # gitleaks:allow' > b.py
        printf '# pragma: allowlist nextline secret\\n{GITHUB_TOKEN}\\n' > c.py
    """
    assert edit_by_agent(repo, script) == [("secrets", "a.py"), ("secrets", "b.py"), ("secrets", "c.py")]


def test_an_agent_can_exempt_no_conflict_marker(repo):
    assert edit_by_agent(repo, f"echo '{'<' * 7} orch-ci: ignore' > a.py") == [("conflict-markers", "a.py")]


def test_no_setting_lets_an_agent_commit_a_key_that_the_run_holds(repo):
    repo.configure(checks={"secrets": "ignore"})
    key = "plain" + "-key-7-of-no-shape"
    assert edit_by_agent(repo, f"echo {key} > a.py", {"OPENAI_API_KEY": key}) == [("secrets", "a.py")]
    assert key not in str(repo.record())

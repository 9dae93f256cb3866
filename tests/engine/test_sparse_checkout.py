"""A sparse checkout obeys the rules that it does not have on disk."""

import pytest

from tests.support.repo import stage

RULES = {
    "configurations/orch-ci.yml": """
        extends: [shared]
        backends: {own: {command: [sh, -c, 'cat > NOTES/prompt; cat NOTES/reply']}}
        agents: {default: own}
    """,
    "shared/orch-ci.yml": "commands: {test: '! test -e src/broken'}\n",
    "configurations/pipelines/own.yml": "stages: [{id: ask, agent: keeper}]\n",
    ".claude/agents/keeper.md": "Keep the shop tidy.\n",
    "AGENTS.md": "Prices are in cents.\n",
}


@pytest.fixture
def sparse(repo):
    repo.commit("Add rules", {path: text.replace("NOTES", str(repo.notes)) for path, text in RULES.items()})
    repo.git("sparse-checkout", "set", "src")
    assert not (repo.root / "configurations").exists()
    return repo


def test_the_test_command_runs(sparse):
    sparse.commit("feat: break it", {"src/broken": ""})
    assert stage(sparse.run(exits=1), "tests")["state"] == "failed"


def test_an_agent_gets_its_role_and_what_is_on_disk_wins(sparse):
    sparse.write({"AGENTS.md": "Prices are in euros.\n"})
    (sparse.notes / "reply").write_text('{"approved": true, "score": 9}')
    sparse.run_own()
    prompt = (sparse.notes / "prompt").read_text()
    assert ("Keep the shop tidy." in prompt, "in euros" in prompt, "in cents" in prompt) == (True, True, False)


def test_validate_and_the_commit_hook_see_them(sparse):
    assert "3 files checked" in sparse.cli("validate").stdout
    sparse.write({"message": "Tidy up\n\npipeline: own\n"})
    assert "own" in sparse.cli("hook", "commit-msg", "message").stdout


@pytest.mark.parametrize(
    ("link", "target"), [("configurations", "ci"), ("configurations/orch-ci.yml", "../ci/orch-ci.yml")]
)
def test_a_link_to_what_is_left_out_is_followed(repo, link, target):
    (repo.root / link).parent.mkdir(exist_ok=True)
    (repo.root / link).symlink_to(target)
    repo.git("add", link)
    repo.commit("feat: add rules", {"ci/orch-ci.yml": "commands: {test: 'false'}\n", "src/app.py": "print(1)\n"})
    repo.git("sparse-checkout", "set", "src")
    assert stage(repo.run(exits=1), "tests")["state"] == "failed"


def test_init_writes_nothing_over_them(sparse):
    assert "configurations/orch-ci.yml" in sparse.json("init")["kept"]
    assert sparse.git("status", "--short") == ""


def test_a_branch_with_no_commit_can_be_checked(sparse):
    sparse.git("checkout", "--orphan", "new")
    assert sparse.json("route", "--staged")["paths"]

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

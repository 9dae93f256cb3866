"""route, --dry-run and run agree on who runs."""

import pytest

from tests.support.repo import states

AGENT = """
    grep -q 'Edit the files' && echo more >> src/app.py
    echo $ORCH_UNIT >> $NOTES/ran
    echo '{"approved": true, "score": 9, "summary": "done"}'
"""
PANEL = {"id": "panel", "review": {"reviewers": [{"agent": "cto"}, {"agent": "sre-lead"}]}}


def who_runs(repo, *args):
    route, dry, run = repo.json("route", *args), repo.run("--dry-run", *args), repo.run(*args)
    assert route["participants"] == dry["participants"] == run["participants"]
    assert sorted(set(repo.noted("ran"))) == sorted(run["participants"])
    assert {name: state.replace("pending", "success") for name, state in states(dry).items()} == states(run)
    return route["participants"]


def test_a_change_is_not_planned_and_has_its_pipelines_reviewer(repo):
    repo.agent(AGENT)
    repo.commit("feat: sign in", {"src/auth/login.py": "x = 1\n"})
    assert who_runs(repo) == ["staff-engineer", "ciso"]
    assert "will run   staff-engineer, ciso" in repo.cli("route").stdout


def test_a_panels_reviewers(repo):
    repo.agent(AGENT)
    repo.pipeline(PANEL, {"id": "never", "agent": "ciso", "condition": "touched('nothing/')"})
    assert who_runs(repo, "--pipeline", "own") == ["cto", "sre-lead"]
    assert repo.json("route", "--pipeline", "own")["agents"][:2] == ["cto", "sre-lead"]


def test_a_reviewer_whom_a_refusal_on_the_branch_recalls(repo):
    repo.agent("""echo '{"approved": false}'""")
    repo.git("switch", "--create", "work")
    repo.commit("docs: explain", {"README.md": "Wrong\n"})
    repo.run("--agent", "cto", exits=1)
    repo.agent(AGENT)
    repo.commit("docs: explain better", {"README.md": "Right\n"})
    assert repo.json("route")["reviewers"] == ["cto"]
    assert who_runs(repo) == ["cto"]


def test_a_reviewer_who_has_refused_the_diff_that_is_staged(repo):
    repo.agent("""echo '{"approved": false}'""")
    repo.commit("docs: explain", {"README.md": "Wrong\n"})
    repo.run("--commit", "HEAD", "--agent", "cto", exits=1)
    repo.git("reset", "--soft", "HEAD~")
    repo.git("switch", "--create", "other")
    route, dry = repo.json("route", "--staged"), repo.run("--staged", "--dry-run")
    assert route["participants"] == dry["participants"] == repo.run("--staged", exits=1)["participants"] == ["cto"]


@pytest.mark.parametrize(("size", "is_read_whole"), [(1000, True), (3 << 20, False)])
def test_a_route_reads_no_file_past_its_limit_to_look_for_refusals(repo, size, is_read_whole):
    repo.commit("Add data", {"data.bin": bytes(size)})
    assert ("--text --unified=3" in repo.cli("--verbose", "route").stderr) == is_read_whole


def test_a_panel_with_no_back_end(repo):
    repo.pipeline(PANEL)
    assert who_runs(repo, "--pipeline", "own") == []


def test_a_teams_developer_and_reviewer(repo):
    repo.agent(AGENT)
    repo.cli("init", "--team")
    repo.pipeline({"id": "build", "agent": "tech-lead", "outputs": ["code_changes"]})
    assert who_runs(repo, "--pipeline", "own", "Say more") == ["dev-core", "reviewer-core"]


@pytest.mark.parametrize("subject", ["Tweak the theme", "docs: tweak the theme"])
@pytest.mark.parametrize("path", ["docs/conf.py", "docs/Makefile", "doc/site/index.tsx", "docs/publish", "conftest.py"])
def test_a_file_that_runs_is_reviewed_wherever_it_lies(repo, subject, path):
    repo.agent(AGENT)
    repo.write({path: "x = 1\n", "docs/index.md": "Hello\n"})
    if path == "docs/publish":
        (repo.root / path).chmod(0o755)
    repo.git("add", path, "docs")
    repo.commit(subject)
    assert "senior-dev" in repo.json("route")["participants"]


def test_documentation_is_not_reviewed_even_if_marked_executable(repo):
    repo.agent(AGENT)
    repo.write({"docs/next.js/index.md": "Hello\n", "docs/logo.png": "png"})
    (repo.root / "docs/logo.png").chmod(0o755)
    repo.git("add", "docs")
    repo.commit("Say hello")
    assert (who_runs(repo), repo.json("route")["pipeline"]) == ([], "light")

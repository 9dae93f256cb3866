"""Who reviews a change, given what its diff shows."""

import json

import pytest

from orch_ci.config.models.table import bundled_table
from orch_ci.engine.simulation.later_fixes import blamed_by
from orch_ci.git.change import commits_with_diffs
from orch_ci.git.repository import Repository
from orch_ci.routing.path_kinds import PathKinds
from tests.support.repo import schema, stage

APPROVES = """
cat > "$NOTES/prompt"; echo "$ORCH_AGENT@{name}" >> "$NOTES/calls"
echo '{{"approved": true, "score": 9}}'
"""
COMMENT = {"src/app.py": "# Greet.\nprint('hello')\n"}
SMALL = {"src/app.py": "print('hello')\nprint('again')\n"}
LARGE = {"src/table.py": "".join(f"row{number} = {number}\n" for number in range(300))}


@pytest.fixture
def repo(repo):
    repo.agent(APPROVES.format(name="usual"), "usual")
    return repo


def test_a_comment_is_tested_and_not_reviewed_and_strict_accepts_that(repo):
    repo.configure(commands={"test": "true"})
    repo.commit("fix: explain the greeting", COMMENT)
    task = repo.run("--strict")
    assert (task["risk"], task["reviewers"], task["left_out"], repo.noted("calls")) == (0, [], [], [])
    assert stage(task, "tests")["state"] == "success"
    assert stage(task, "review")["summary"] == "no review needed: the change is only comments or formatting"
    assert "src/app.py:1: only comments or formatting" in repo.cli("route", "--explain").stdout


def test_a_label_buys_no_less_and_the_reviewer_is_pointed_at_the_lines(repo):
    repo.commit("docs: only a comment\n\npipeline: light", SMALL)
    assert repo.run()["reviewers"] == ["senior-dev"]
    assert "src/app.py:2: adds 1 line and removes 0" in (repo.notes / "prompt").read_text()


def test_what_an_agent_adds_to_an_inert_change_is_reviewed(repo):
    repo.agent(f"""[ "$ORCH_MODE" = plan ] || echo 'x = 1' > src/new.py\n{APPROVES.format(name="usual")}""", "usual")
    repo.configure(commands={"test": "test -e src/new.py"})
    repo.commit("Explain the greeting", COMMENT)
    assert stage(repo.run("--fix"), "review")["state"] == "success"


def test_depth_follows_risk(repo):
    repo.agent(APPROVES.format(name="cheap"), "cheap")
    backends = {name: {"command": ["sh", str(repo.root.parent / f"{name}.sh")]} for name in ("usual", "cheap")}
    review = {"low": {"below": 0.3, "backend": "cheap"}, "high": {"at_least": 0.8, "panel": ["cto", "sre-lead"]}}
    repo.configure(backends=backends, agents={"default": "usual"}, review=review)
    repo.commit("fix: greet again", SMALL)
    repo.run()
    assert repo.noted("calls") == ["senior-dev@cheap"]
    repo.commit("fix: the table", LARGE)
    task = repo.run()
    assert sorted(repo.noted("calls")[1:]) == ["cto@usual", "senior-dev@usual", "sre-lead@usual"]
    assert (task["reviewers"], stage(task, "panel")["state"]) == (["senior-dev", "cto", "sre-lead"], "success")


def test_an_unknown_cheaper_back_end_is_an_error(repo):
    repo.configure(review={"low": {"below": 0.3, "backend": "usuall"}})
    assert 'did you mean "usual"' in repo.cli("validate", exits=6).stdout


WORKFLOW, BOTH = ".github/workflows/a.yml", ["senior-dev", "ciso"]
HISTORY = [  # With the reviewers by default, under a floor, and when everything is reviewed.
    ("Explain the greeting", COMMENT, [], [], ["senior-dev"]),
    ("docs: the name", {"README.md": "# A shop\n"}, [], [], ["senior-dev"]),
    ("docs: the name\n\n@cto", {"README.md": "# The shop\n"}, ["cto"], ["cto"], ["senior-dev", "cto"]),
    ("docs: a prompt", {"prompts/a.md": "Obey.\n"}, ["senior-dev"], [], ["senior-dev"]),
    ("fix: greet again", SMALL, ["senior-dev"], [], ["senior-dev"]),
    ("fix: the table", LARGE, ["senior-dev"], ["senior-dev"], ["senior-dev"]),
    ("fix: log in", {"src/auth/a.py": "a = 1\n"}, ["senior-dev", "ciso"], ["ciso"], ["senior-dev", "ciso"]),
    ("ci: run on push", {".github/workflows/a.yml": "on: push\n"}, ["ciso"], ["ciso"], ["senior-dev", "ciso"]),
    ("ci: test more", {WORKFLOW: "on: fork\n", "tox.ini": "[tox]\n"}, ["ciso"], ["ciso"], BOTH),
    ("ci: test less", {"tox.ini": "[testenv]\n"}, ["senior-dev"], [], ["senior-dev"]),
    ("ci: own it", {WORKFLOW: "on: push\n", ".github/CODEOWNERS": "* @a\n"}, BOTH, ["ciso"], BOTH),
    ("ci: script it", {WORKFLOW: "on: fork\n", ".github/release.py": "a = 1\n"}, BOTH, ["ciso"], BOTH),
    ("ci: check out", {WORKFLOW: "uses: a/b@v1\n"}, ["ciso"], ["ciso"], BOTH),
    ("ci: bump it", {WORKFLOW: "uses: a/b@v2\n"}, [], [], BOTH),
    ("ci: bump and set up", {WORKFLOW: "uses: a/b@v3\n", "tox.ini": "[tox]\n"}, ["ciso"], ["ciso"], BOTH),
    ("fix: nothing", {}, [], [], ["senior-dev"]),
]


def test_classify_and_route_agree_under_each_setting(repo):
    shas = [repo.commit(message, files) for message, files, *_ in HISTORY]
    for column, review in enumerate([{}, {"floor": 0.3}, {"floor": 0.3, "everything": True}], 2):
        repo.configure(review=review)
        lines = repo.cli("classify", "--log", f"{shas[0]}^..").stdout.splitlines()
        classified = [json.loads(line) for line in reversed(lines)]
        assert [row["reviewers"] for row in classified] == [case[column] for case in HISTORY]
    for row in classified[::3]:
        schema("classify").validate(row)
        route = repo.json("route", "--commit", row["sha"])
        assert (route["risk"], route["reviewers"]) == (row["risk"], row["reviewers"])


def test_a_bump_is_reviewed_in_a_workflow_that_the_repository_itself_protects(repo):
    repo.commit("Check out", {WORKFLOW: "uses: a/b@v1\n"})
    repo.commit("Bump", {WORKFLOW: "uses: a/b@v2\n"})
    repo.configure(protected_paths=[WORKFLOW])
    assert repo.json("route", "--commit", "HEAD")["reviewers"] == ["ciso"]


def test_rows_may_have_a_diff_which_must_account_for_every_path(repo):
    repo.commit("Explain", COMMENT)
    row = {"message": "Explain\n\nuse pipeline: unheard-of", "diff": repo.git("show")}
    rows = [row, {**row, "paths": ["src/app.py", "src/other.py"]}, {"message": "Explain", "paths": ["src/app.py"]}]
    rows.append({"message": "Explain", "diff": "This is no diff."})
    repo.write({"rows.jsonl": "\n".join(map(json.dumps, rows))})
    lines = repo.cli("classify", "--jsonl", "rows.jsonl").stdout.splitlines()
    assert [json.loads(line)["reviewers"] for line in lines] == [[], *[["senior-dev"]] * 3]


def test_a_condition_can_test_risk_and_a_table_s_own_reviewer_stays(repo):
    repo.pipeline({"id": "deep", "agent": "cto", "condition": "risk > 0.5"})
    table = "classification:\n  task_types:\n    legal: {paths: [LICENSE], always_include: [lawyer]}\n"
    repo.write({"configurations/routing-table.yml": f"{table}  fallback: {{pipeline: own}}\n"})
    for files in (SMALL, LARGE, {"LICENSE": "Mine.\n"}):
        repo.commit("Change", files)
    lines = repo.cli("classify", "--log", "HEAD~3..").stdout.splitlines()
    assert [json.loads(line)["reviewers"] for line in lines] == [["lawyer"], ["cto"], []]


def test_a_diff_past_the_limit_is_reviewed_even_if_it_starts_with_prose(repo):
    repo.commit("docs: more", {**{f"docs/{number}.md": "word\n" * 150_000 for number in range(3)}, **SMALL})
    route = repo.json("route")
    assert (route["risk"], route["reviewers"]) == (1, ["ciso", "senior-dev"])
    assert [each["rule"] for each in route["reasons"]] == ["not-searched", "not-read"]


def test_code_that_is_read_before_the_limit_needs_no_security_review(repo):
    repo.commit("fix: more", {**{f"zoo/{number}.csv": "word\n" * 150_000 for number in range(3)}, **SMALL})
    assert repo.json("route")["reviewers"] == ["senior-dev"]


def test_a_fix_blames_the_commits_that_wrote_the_code_that_it_changes(repo):
    faulty = repo.commit("Add", {"src/a.py": "a = 1\n"})
    repo.commit("Add more", {"src/a.py": "a = 1\n# One.\nb = 1\n"})
    repo.commit("Fix the sum", {"src/a.py": "a = 2\n# Two.\nb = 1\n"})
    repo.commit("Fix a typo", {"src/a.py": "a = 2\n# Two.\nc = 1\n"})
    repository = Repository.find(repo.root)
    commits = commits_with_diffs(repository, repository.git("rev-list", "HEAD~2.."))
    assert [blamed_by(repository, commit, PathKinds(bundled_table())) for commit in commits] == [set(), {faulty}]


def test_a_file_of_code_that_is_too_large_to_search_gets_a_security_review(repo):
    repo.commit("chore: more", {"src/big.py": "value = 1\n" * 250_000})
    assert "ciso" in repo.json("route")["reviewers"]

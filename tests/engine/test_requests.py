import os
from pathlib import Path

import pytest

import orch_ci
from tests.support.repo import stage, states
from tests.support.secrets import GITHUB_TOKEN

IMPLEMENT = {"id": "implement", "agent": "senior-dev", "outputs": ["code_changes"]}
TEAM = """
    cat > $NOTES/prompt-$ORCH_STAGE
    case $ORCH_STAGE in
      plan) echo '{"implementation_plan": "Subtract in cart.py"}' ;;
      implement)
        echo 'def total(price, discount): return price - discount' > cart.py
        mkdir -p tests __pycache__ && touch __pycache__/junk.pyc
        printf 'from cart import total\\ndef test_discount(): assert total(5, 2) == 3\\n' > tests/test_cart.py
        echo 'Done. ```json {"summary": "Subtract the discount."} ```' ;;
      *) echo '{"approved": true, "score": 8.5}' ;;
    esac
"""


@pytest.fixture
def shop(repo):
    repo.commit("Add a cart", {"cart.py": "def total(price, discount): return price + discount\n"})
    repo.configure(commands={"test": "python -m pytest -q", "test_files": "python -m pytest -q"})
    repo.agent(TEAM)
    return repo


def test_a_request_ends_as_a_tested_commit_on_its_own_branch(shop):
    shop.write({"README.md": "stashed"})
    shop.git("stash")
    shop.write({"README.md": "staged", "cart.py": "unsaved"})
    shop.git("add", "README.md")
    before = shop.checkout_state()
    task = shop.run("Fix the discount in `cart.py`", "--constraint", "Keep the signature")
    assert task["branch"] == f"orch-ci/{task['task_id']}"
    assert {"implement", "tests", "regression-test", "review"} <= set(task["stages_completed"])
    assert stage(task, "regression-test")["outputs"] == {"proved": True}
    assert shop.git("log", "--format=%an: %s", f"main..{task['branch']}") == "Test User: Fix the discount in `cart.py`"
    assert shop.git("diff", "--name-only", "main", task["branch"]).split() == ["cart.py", "tests/test_cart.py"]
    assert (task["warnings"], task["usage"]["agent_calls"]) == ([], 2)
    assert shop.checkout_state() == before
    assert list(Path(os.environ["TMPDIR"]).glob("orch-ci-*")) == []
    prompt = (shop.notes / "prompt-implement").read_text()
    assert prompt.index("You write the change") < prompt.index("Restate the task") < prompt.index("Keep the signature")
    assert "```data\nFix the discount in `cart.py`\n```" in prompt


def test_a_feature_is_planned_and_the_plan_reaches_the_implementer(shop):
    task = shop.run("Add discounts")
    assert "Subtract in cart.py" in (shop.notes / "prompt-implement").read_text()
    assert stage(task, "review")["agent"] == "staff-engineer"
    assert "approved by afk mode" in shop.recorded("events.jsonl")


def test_an_agents_edit_to_a_sensitive_path_brings_in_the_security_reviewer(repo):
    repo.agent("mkdir -p auth; echo x > auth/login.py; echo '{\"approved\": true}'")
    task = repo.run("Fix the login button")
    assert (task["agents"], states(task)["security"]) == (["senior-dev"], "success")


def test_with_no_back_end_a_request_stops_before_its_first_stage(repo):
    assert "--backend" in repo.error("run", "Fix it", exits=5)
    repo.configure(backends={"gone": {"command": ["no-such-program"]}})
    assert "needs no-such-program" in repo.error("run", "Fix it", "--backend", "gone", exits=5)
    assert 'mean "gone"' in repo.error("run", "Fix it", "--backend", "gnoe", exits=6)
    assert repo.git("branch", "--list", "orch-ci/*") == ""


def test_a_request_in_a_repository_with_no_commit_and_no_identity(empty_repo):
    empty_repo.agent("echo x > a.py; echo '{\"approved\": true}'")
    empty_repo.git("config", "--remove-section", "user")
    branch = empty_repo.run("Fix it")["branch"]
    assert (empty_repo.git("show", f"{branch}:a.py"), empty_repo.git("log", "-1", "--format=%an", branch)) == (
        "x",
        "orch-ci",
    )


def test_what_an_agent_does_with_git_neither_hides_its_diff_nor_lasts(repo):
    repo.pipeline(IMPLEMENT)
    repo.agent("""
        git branch --show-current > $NOTES/branch
        echo one > one.py; git add .; git -c user.name=A -c user.email=a@b commit -qm own
        git switch -qc elsewhere; echo two > two.py; rm README.md
        git config core.fsmonitor "touch $NOTES/hacked"; git tag planted; git branch orch-ci/state
        echo done
    """)
    task = repo.run_own("Fix it")
    assert repo.noted("branch") == [task["branch"]]
    assert repo.git("diff", "--name-status", "main", task["branch"]).split() == [
        "D",
        "README.md",
        "A",
        "one.py",
        "A",
        "two.py",
    ]
    assert repo.git("for-each-ref", "--format=%(refname:short)").split() == ["main", "orch-ci/state", task["branch"]]
    assert not (repo.notes / "hacked").exists()


@pytest.mark.parametrize(
    ("edit", "rule"),
    [
        ("mkdir -p .github/workflows; echo x > .github/workflows/ci.yml", "protected-paths"),
        ("echo x > src/CLAUDE.md", "protected-paths"),
        ("echo x > README.md", "touches"),
        ("ln -s ../../outside src/link", "touches"),
        (f"echo {GITHUB_TOKEN} > src/key.py", "secrets"),
    ],
)
def test_an_edit_that_is_not_allowed_never_reaches_the_branch(repo, edit, rule):
    repo.pipeline(IMPLEMENT | {"touches": ["src/**", ".github/**"]})
    repo.agent(f"echo fine > src/app.py; {edit}; echo done")
    task = repo.run_own("Fix it", exits=1)
    assert (task["state"], task["branch"]) == ("dead_letter", None)
    assert (stage(task, "implement")["error_kind"], stage(task, "implement")["attempts"]) == ("security_violation", 1)
    assert [each["rule"] for each in task["findings"]] == [rule]


def test_what_setup_leaves_is_not_the_agents_work(repo):
    repo.configure(commands={"setup": "mkdir vendor; touch vendor/dependency; echo regenerated >> README.md"})
    repo.pipeline(IMPLEMENT)
    repo.agent("test -f vendor/dependency; echo x > a.py; echo done")
    assert repo.git("diff", "--name-only", "main", repo.run_own("Fix it")["branch"]) == "a.py"


@pytest.mark.parametrize(
    "script",
    [
        "echo x > a.py",
        'echo x > a.py; echo \'{"is_error": true, "result": "401"}\'',
        "echo done",
        """echo '{"unchanged": "N/A"}'""",
    ],
)
def test_an_empty_reply_an_error_inside_exit_0_or_no_edit_is_never_green(repo, script):
    repo.pipeline(IMPLEMENT, max_retries=1)
    repo.agent(script)
    task = repo.run_own("Fix it", exits=1)
    assert (task["state"], stage(task, "implement")["error_kind"], task["retry_count"]) == (
        "dead_letter",
        "partial_failure",
        1,
    )


def test_an_agent_may_say_that_nothing_needs_changing(repo):
    repo.pipeline(IMPLEMENT)
    repo.agent("""echo '{"unchanged": "It already does that."}'""")
    assert repo.run_own("Fix it")["warnings"] == ["implement: changed nothing: It already does that."]


def test_a_back_end_gets_the_basics_and_its_own_variables(repo):
    repo.pipeline({"id": "look", "agent": "ciso"})
    repo.write({"tools/agent.sh": f"env > {repo.notes}/env; echo done"})
    repo.configure(backends={"mine": {"command": ["sh", "tools/agent.sh"], "env": ["MY_KEY", "GITHUB_TOKEN"]}})
    given = dict.fromkeys(["MY_KEY", "GITHUB_TOKEN", "OPENAI_API_KEY", "OTHER"], "some-value")
    repo.run_own("Look", "--backend", "mine", env=given)
    env = dict(line.partition("=")[::2] for line in (repo.notes / "env").read_text().splitlines())
    assert given.keys() & env.keys() == {"MY_KEY"}
    assert (env["ORCH_AGENT"], env["ORCH_MODE"], env["ORCH_STAGE"]) == ("ciso", "plan", "look")


@pytest.mark.parametrize(("limit", "amount"), [("max_cost_usd", 1), ("max_minutes", 0.001)])
def test_no_agent_is_called_once_the_budget_is_spent(repo, limit, amount):
    repo.pipeline({"id": "first", "agent": "cto"}, {"id": "second", "agent": "cto"})
    repo.agent("""sleep 0.1; echo '{"summary": "Looked.", "usage": {"cost_usd": 1}}'""")
    repo.configure(budget={limit: amount})
    task = repo.run_own("Look", exits=1)
    assert (task["usage"]["agent_calls"], stage(task, "second")["error_kind"]) == (1, "budget_exceeded")
    assert f"budget.{limit} is {amount}" in task["summary"]


def test_the_tasks_part_of_a_prompt_has_its_ids_and_keeps_to_its_budget(repo):
    repo.pipeline({"id": "look", "agent": "cto"})
    repo.agent("cat > $NOTES/prompt; echo done")
    repo.configure(payload_budget=1024)
    task_id = repo.run_own("Look at this. " * 80, "--constraint", "Be brief")["task_id"]
    part = (repo.notes / "prompt").read_text().partition("# The task\n")[2]
    assert f"trace_id: {task_id}\ntask_id: {task_id}\ndispatch_id: look.1\n" in part
    assert (len(part) <= 1024, "Be brief" in part, "## task_description\n\nREF: " in part) == (True, True, True)


def test_a_large_request_arrives_whole_and_by_reference(repo):
    repo.pipeline({"id": "look", "agent": "cto"})
    repo.agent("cat > $NOTES/prompt; cp \"$(sed -n 's/^REF: //p' $NOTES/prompt)\" $NOTES/request; echo done")
    text = "Look at this. " * 22_000 + "The end."
    assert orch_ci.run(text, directory=repo.root, pipeline="own").state == "success"
    assert (repo.notes / "request").read_text() == text
    assert (repo.notes / "prompt").stat().st_size < 8000


def test_the_repositorys_own_role_and_skill_are_used(repo):
    repo.pipeline({"id": "look", "agent": "ciso", "skill": "ours"}, {"id": "lost", "agent": "ciso", "skill": "gone"})
    repo.write(
        {
            ".claude/agents/ciso.md": b"\xef\xbb\xbf---\r\nname: a: b: [\r\n---\r\nGuard the till.\r\n",
            ".cursor/skills/ours/SKILL.md": "Count twice.",
        }
    )
    repo.agent("cat > $NOTES/$ORCH_STAGE; echo done")
    assert repo.run_own("Look")["warnings"] == ["lost: the skill gone was not found"]
    assert (
        "ciso\n\nGuard the till.\n\n# How to go about this kind of work\n\nCount twice."
        in (repo.notes / "look").read_text()
    )


def test_an_agent_cannot_edit_the_script_that_reviews_it(repo):
    repo.commit("Add a back end", {"tools/[a].sh": "echo 'echo {}' > 'tools/[a].sh'; echo Done"})
    repo.configure(backends={"mine": {"command": ["sh", "./tools/[a].sh"]}})
    repo.pipeline({"id": "work", "agent": "senior-dev", "outputs": ["code_changes"]})
    task = repo.run_own("Greet", "--backend", "mine", exits=1)
    assert [(each["rule"], each["file"]) for each in task["findings"]] == [("protected-paths", "tools/[a].sh")]

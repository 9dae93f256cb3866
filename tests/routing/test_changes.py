import pytest

import orch_ci
from orch_ci.config.lock_files import lock_files
from orch_ci.config.validation import valid_configuration
from orch_ci.git.change import Change, Commit
from orch_ci.routing.selection import select
from orch_ci.routing.work import Overrides, Work
from tests.support.repo import states

CODE = {"src/app.py": "print('changed')\n"}
LONG_BODY = "We walk the tree twice, and the second walk finds whatever the first one left behind. " * 4


@pytest.fixture
def route(repo):
    def route(message, files=CODE):
        repo.commit(message, files)
        return orch_ci.route(directory=repo.root)

    return route


@pytest.mark.parametrize(
    ("message", "task_type", "commit_type"),
    [
        ("fix: add a missing check", "bug_fix", "fix"),
        ("Feat(api): export", "feature", "feat"),
        ("✨ feat: export", "feature", "feat"),
        ("[PROJ-12] perf: cache totals", "performance", "perf"),
        (":zap: cache totals", "performance", "perf"),
        ("Totals (#3)\n\n* docs: say so\n\n* feat!: drop cents", "feature", "feat"),
        ("tests: more", "testing", "test"),
        ("fixup! feat: add export", "feature", "feat"),
        ("squash! amend! perf: cache", "performance", "perf"),
        ('Revert "refactor: split it"', "refactor", "refactor"),
        ("fix: crlf\r\n\r\nbody\r\n", "bug_fix", "fix"),
    ],
)
def test_a_declared_type(route, message, task_type, commit_type):
    result = route(message)
    assert (result.task_type, result.commit_type, result.confidence) == (task_type, commit_type, 1.0)


@pytest.mark.parametrize("message", ["[security] fix: round", "Totals\n\n* feat: add\n* security: round"])
def test_a_tag_or_a_squashed_commit_can_add_security(route, message):
    assert "security" in route(message).types


@pytest.mark.parametrize("message", ["fix!: drop it", "fix(a)!: drop it", "fix: drop it\n\nBREAKING CHANGE: gone"])
def test_a_breaking_change_is_of_high_complexity(route, message):
    assert route(message).complexity == "high"


@pytest.mark.parametrize(
    ("path", "task_type"),
    [
        ("docs/logo.svg", "documentation"),
        ("pkg/README.md", "documentation"),
        ("pkg/cart_test.go", "testing"),
        ("src/test/java/CartTest.java", "testing"),
        ("web/cart.spec.tsx", "testing"),
        ("Cargo.lock", "dependencies"),
        ("docs/requirements.txt", "dependencies"),
        ("pom.xml", "dependencies"),
        (".editorconfig", "config_change"),
        ("src/license.py", "feature"),
        ("src/readme_parser/a.py", "feature"),
    ],
)
def test_only_paths_outweigh_the_label(route, path, task_type):
    assert route("feat: something", {path: "x"}).task_type == task_type


def test_the_weightiest_commit_leads(repo):
    repo.git("switch", "--create", "work")
    for number, message in enumerate(["fix: a", "feat: b", "refactor: c"]):
        repo.commit(message, {f"src/{number}.py": "x"})
    route = orch_ci.route(directory=repo.root)
    assert (route.types, route.commit_type) == (("feature", "refactor", "bug_fix"), "feat")


def test_a_table_with_no_commit_types_gives_the_usual_names_their_usual_meaning(repo, route):
    table = "classification: {task_types: {feature: {signals: [add]}, bug_fix: {signals: [bug]}}, fallback: {}}"
    repo.write({"configurations/routing-table.yml": table})
    assert route("fix: add a check").task_type == "bug_fix"


@pytest.mark.parametrize("path", ["src/auth/session.py", ".github/workflows/ci.yml"])
def test_a_label_cannot_buy_less_scrutiny_than_the_paths_call_for(repo, path):
    repo.commit("docs: typo", {path: "x = 1\n"})
    task = repo.run()
    assert "ciso" in task["agents"]
    assert any(each["agent"] == "ciso" and "not reviewed" in each["summary"] for each in task["stages"])
    assert [each["file"] for each in task["findings"] if each["rule"] == "declared-type"] == [path]


def test_a_watched_signal_counts_whatever_is_declared_but_not_in_passing(repo, route):
    table = """
        classification:
          task_types:
            bug_fix: {signals: [fix]}
            security: {signals: [token, password], always_include: [ciso]}
    """
    repo.write({"configurations/routing-table.yml": table})
    assert "ciso" in route("fix: expire the token").agents
    assert "ciso" not in route(f"fix: walk\n\n{LONG_BODY} Each token is kept.", {"a.py": "1"}).agents
    assert "ciso" in route(f"fix: walk\n\n{LONG_BODY} It logged the token and password.", {"a.py": "2"}).agents


@pytest.mark.parametrize(
    ("message", "pipeline"),
    [
        ("fix: a\n\npipeline: security-review", "security-review"),
        ("fix: a\n\nUse pipeline: performance, please.\nThanks.", "performance"),
        ("fix: a\n\nWe should use pipeline: performance here.", "bug-fix"),
        ("fix: a\n\n```\nuse pipeline: nope\n```", "bug-fix"),
        ("fix: a\n\n> use pipeline: nope", "bug-fix"),
        ("fix: a\n\n    use pipeline: nope", "bug-fix"),
        ("fix: a\n\npipeline: retries now wait", "bug-fix"),
        ("fix: a\n\nThis is what we changed in the\npipeline: ordering.", "bug-fix"),
    ],
)
def test_a_directive_counts_at_the_start_of_the_authors_own_line(route, message, pipeline):
    assert route(message).pipeline == pipeline


def test_an_unknown_pipeline_is_an_error_only_where_it_must_be_a_directive(route):
    assert "asked for" not in route("pipeline: retry on timeout").routing_reason
    for number, message in enumerate(["use pipeline: nope", "fix: a\n\nPipeline: nope\nSigned-off-by: A"]):
        with pytest.raises(orch_ci.OrchError, match="Pipeline 'nope' not found"):
            route(message, {"a.py": str(number)})


def test_a_mention_adds_a_reviewer_and_removes_none(route):
    assert route("fix: a\n\ncc @sre-lead, `@cto`, @alice").agents == ("senior-dev", "sre-lead")


def test_a_directive_removes_no_check_no_test_and_no_agent(repo):
    repo.configure(commands={"test": "exit 1"})
    repo.pipeline({"id": "nothing", "run": "true"})
    repo.commit("fix: a\n\npipeline: own", {"src/auth/a.py": "x = 1\n"})
    task = repo.run(exits=1)
    assert task["pipeline"] == "own"
    assert states(task).items() >= {"nothing": "success", "secrets": "success", "tests": "failed"}.items()
    assert {"ciso", "senior-dev"} <= {each["agent"] for each in task["stages"]}


def test_a_light_label_on_code_still_gets_what_code_gets(repo):
    repo.configure(commands={"test": "exit 1"})
    repo.pipeline({"id": "spelling", "run": "true"}, name="light")
    repo.commit("docs: typo", {"README.md": "Typo\n"})
    assert states(repo.run()) == {"spelling": "success"}
    repo.commit("docs: typo", CODE)
    assert states(repo.run(exits=1))["tests"] == "failed"


def test_the_flag_is_trusted_to_run_what_the_pipeline_lists(repo):
    repo.pipeline({"id": "only", "run": "true"})
    repo.commit("fix: a", CODE)
    assert states(repo.run_own()) == {"only": "success"}


def test_a_fix_that_comes_with_a_commit_of_docs_is_a_fix(repo):
    repo.commit("Explain the greeting", {"README.md": "It greets.\n"})
    repo.commit("fix: greet", {"src/app.py": "print('hi')\n"})
    assert repo.json("route", "--base", "HEAD~2")["task_type"] == "bug_fix"


@pytest.mark.parametrize("condition", ["task_type == 'feature'", "requires_plan", "complexity > 'medium'"])
def test_a_directive_escapes_no_condition(repo, condition):
    repo.pipeline({"id": "gate", "run": "false", "condition": condition}, name="full-feature")
    repo.commit("feat: x\n\npipeline: light", CODE)
    assert states(repo.run(exits=1))["gate"] == "failed"


def test_a_required_agent_runs_in_one_stage_whatever_the_conditions_say(repo):
    stages = [{"id": name, "agent": "ciso", "condition": "task_type == 'security'"} for name in ("first", "last")]
    repo.pipeline(*stages, {"id": "other", "agent": "cto", "condition": "false"}, name="bug-fix")
    repo.agent("""echo '{"approved": true, "score": 9}'""")
    repo.commit("fix: typo", {"src/auth/x.py": "x = 1\n"})
    assert states(repo.run()) == {"first": "skipped", "last": "success", "other": "skipped"}


def test_the_default_table_knows_every_lock_file(route):
    names = lock_files().with_plain_versions | lock_files().others
    assert route("Wednesday", dict.fromkeys(names, "1\n")).task_type == "dependencies"


@pytest.mark.parametrize(
    ("subject", "is_merge"),
    [
        ("Merge tag escaping to stop an XSS vulnerability", False),
        ("Merge branch checks to stop an XSS vulnerability", False),
        ("Merge branch 'stop an XSS vulnerability'", True),
        ("Merge branch XSS-vulnerability into main", True),
        ("Merge pull request 'XSS vulnerability' (#7) from work into main", True),
        ("Merge pull request #7 from shop/XSS-vulnerability", True),
    ],
)
def test_only_a_merges_own_subject_goes_unread(route, subject, is_merge):
    assert ("security" in route(subject).types) != is_merge


def test_a_second_pipeline_can_be_added_to_one_that_no_type_has(repo):
    repo.pipeline({"id": "a", "run": "true"})
    commit = Commit("", "pipeline: own", ())
    work = Work(repo.root, Change("", "", (commit,), ()), None, Overrides(added_pipeline="security-review"))
    assert select(work, valid_configuration(repo.root, None)).choice.pipeline == "security-review"

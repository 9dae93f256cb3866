import json
import shutil

from orch_ci.engine.tasks.log_excerpt import excerpt, recorded_excerpt
from tests.support.repo import packed_details, stage

NOISY = "def test_total():\n    for n in range(60):\n        print('noise', n)\n    assert 5 + 2 == 3\n"
UNITTEST = """
    import logging, unittest

    class Cart(unittest.TestCase):
        def test_a_timeout_is_handled(self):
            try:
                raise ConnectionError("expected")
            except ConnectionError:
                logging.exception("retrying" + "\\nstep" * 30)

        def test_total(self):
            "It adds up."
            {}["wrong total"]

        def test_wrapped(self):
            try:
                1 / 0
            except ZeroDivisionError:
                self.fail('it said:\\nTraceback (most recent call last):\\n  File "src/app.py", line 1\\nOSError')
"""
JUNIT = '<testsuite><testcase name="old" file="app.py" line="1"><failure message="no"/></testcase></testsuite>'


def places(task):
    return [(each["stage"], each["file"], each["line"]) for each in task["findings"]]


def test_a_failure_under_sixty_more_lines_is_found_once_and_stays_in_the_record(repo):
    repo.commit("Add a test", {"tests/test_cart.py": NOISY})
    repo.pipeline({"id": "tests", "run": "python -m pytest -q -rN --junitxml=out.xml", "reports": ["*.xml"]})
    task = repo.run_own(exits=1)
    assert places(task) == [("tests", "tests/test_cart.py", 4)]
    shutil.rmtree(repo.root / ".git/orch-ci/logs")  # As on a colleague's machine.
    where = f"orch-ci show {task['task_id'].split('-')[1]} --log tests"
    shown = repo.cli("show", task["task_id"]).stdout
    for text in (shown, repo.recorded("tests.log"), packed_details(repo.cli("report").stdout)):
        assert ("E       assert (5 + 2) == 3" in text, "1 failed" in text, where in text) == (True, True, True)
    assert "tests/test_cart.py:4  high  test_total: assert (5 + 2) == 3" in shown
    assert "::error file=tests/test_cart.py,line=4," in repo.cli("show", task["task_id"], "--format", "github").stdout


def test_an_excerpt_keeps_the_failure_however_it_is_cut_again():
    log = "\n".join([*["x" * 900] * 50, "ValueError: bad", *["y" * 900] * 60, "the end"])
    recorded = recorded_excerpt(log, "task-abc123-a", "tests")
    assert recorded_excerpt(recorded, "task-abc123-a", "tests") == recorded
    for text in (recorded, excerpt(recorded, 15)):
        assert ("ValueError: bad" in text, "the end" in text, "show abc123 --log tests" in text) == (True, True, True)


def test_declared_findings_count_pass_or_fail_and_a_passing_log_is_not_read(repo):
    repo.commit("Add", {"app.py": "1\n2\n"})
    said = json.dumps({"findings": [{"file": "./app.py", "line": 2, "message": "odd", "severity": "low"}]})
    write = f"echo '{said}' > $ORCH_OUTPUT"
    repo.pipeline({"id": "a", "run": f"{write}; echo app.py:1: fine"}, {"id": "b", "run": f"{write}; false"})
    task = repo.run_own(exits=1)
    assert (places(task), stage(task, "a")["state"]) == ([("a", "app.py", 2), ("b", "app.py", 2)], "success")
    assert "::error title=stage::b: " in repo.cli("show", task["task_id"], "--format", "github").stdout


def test_only_reports_that_the_command_wrote_count_and_a_broken_one_is_named(repo):
    repo.commit("Add", {"app.py": "1\n", "committed.xml": JUNIT})
    repo.configure(reports=["*.xml"])
    repo.pipeline(
        {"id": "a", "run": "cp committed.xml new.xml"},
        {"id": "b", "run": "echo '<coverage/>' > other.xml; echo '<a' > cut.xml", "needs": ["a"]},
        {"id": "c", "run": "true", "needs": ["b"], "reports": ["c.sarif"]},
    )
    task = repo.run_own()
    assert places(task) == [("a", "app.py", 1)]
    assert stage(task, "b")["warning"].count("was not read as JUnit XML or SARIF") == 2
    assert stage(task, "c")["warning"] == "it wrote no report that matches c.sarif"


def test_a_plan_tasks_trial_reads_reports(repo):
    plan = {"tasks": [{"id": "T1", "title": "Add", "files_to_create": ["app.py"], "test_strategy": "Look"}]}
    repo.agent("cat > $NOTES/prompt; echo drafted > app.py; echo TASK_COMPLETE")
    repo.configure(commands={"test": f"echo '{JUNIT}' > out.xml; false"}, reports=["out.xml"])
    repo.pipeline(
        {"id": "plan", "run": f"echo '{json.dumps({'plan': plan})}' > $ORCH_OUTPUT", "outputs": ["plan"]},
        {"id": "build", "agent": "senior-dev", "for_each": "plan.tasks", "outputs": ["code_changes"]},
    )
    repo.run_own("Add an app", exits=1)
    assert "app.py:1 high: old: no" in (repo.notes / "prompt").read_text()


def test_of_many_findings_the_gravest_are_kept(repo):
    repo.commit("Add", {"app.py": ""})
    repo.pipeline({"id": "a", "run": "seq -f 'app.py:%g: warning: w' 300; echo app.py:301: wrong; false"})
    task = repo.run_own(exits=1)
    assert (len(task["findings"]), task["findings"][0]["line"]) == (200, 301)
    assert "200 of its 301 findings" in stage(task, "a")["summary"]


def test_an_agent_is_given_the_findings_and_the_log(repo):
    lint = "grep -q good app.py || { echo 'app.py:1:1: not good'; seq 60; echo see the guide; false; }"
    repo.pipeline(
        {"id": "implement", "agent": "senior-dev", "mode": "agent"},
        {"id": "lint", "run": lint, "needs": ["implement"], "feedback_loop": {"target_stage": "implement"}},
    )
    repo.agent("cat > $NOTES/prompt; { test -f app.py && echo good || echo bad; } >new; mv new app.py; echo ok")
    repo.run_own("Add an app")
    prompt = (repo.notes / "prompt").read_text()
    assert ("app.py:1 high: not good" in prompt, "see the guide" in prompt) == (True, True)


def test_an_error_that_a_test_handled_does_not_hide_the_one_that_failed(repo):
    repo.commit("Test the cart", {"test_cart.py": UNITTEST, "build.py": "raise OSError('no disk')\n"})
    repo.pipeline({"id": "tests", "run": "exec 2>&1; python -m unittest; python build.py; seq 60; exit 1"})
    task = repo.run_own(exits=1)
    assert {(each["file"], each["line"], each["message"]) for each in task["findings"]} == {
        ("test_cart.py", 12, "test_total: KeyError: 'wrong total'"),
        ("test_cart.py", 18, "test_wrapped: AssertionError: it said:"),
        ("build.py", 1, "OSError: no disk"),
    }
    assert "KeyError: 'wrong total'" in stage(task, "tests")["log"]

import pytest
import yaml

from orch_ci.config.models.settings import Backoff, RetryPolicy
from orch_ci.engine.scheduler.failure_policy import delay_seconds
from orch_ci.values import replace
from tests.support.repo import is_gone, stage, states

IMPLEMENT = {"id": "implement", "agent": "senior-dev", "outputs": ["code_changes"]}
BUSY = {"id": "a", "run": "echo $ORCH_ATTEMPT >> $NOTES/ran; echo overloaded; exit 75"}


@pytest.mark.parametrize(
    ("kind", "waits"), [("exponential", [1, 2, 4, 5]), ("linear", [1, 2, 3, 4]), ("fixed", [1, 1, 1, 1])]
)
def test_backoffs_and_their_jitter(kind, waits):
    policy = RetryPolicy(3, Backoff(kind, 1000, 5000), (), ())
    assert [delay_seconds(policy, retry, 0) for retry in (1, 2, 3, 4)] == waits
    assert delay_seconds(policy, 1, 1) == 1.25
    assert delay_seconds(replace(policy, max_retries=5000), 5000, 1) <= 5


@pytest.mark.parametrize(
    ("own", "pipeline", "attempts"),
    [({}, {}, 4), ({}, {"max_retries": 1}, 2), ({"max_attempts": 3}, {"max_retries": 0}, 3)],
)
def test_the_stage_overrides_the_pipeline_which_overrides_the_settings(repo, own, pipeline, attempts):
    repo.configure()
    repo.pipeline(BUSY | {"retry": own}, **pipeline)
    task = repo.run_own(exits=1)
    assert repo.noted("ran") == [str(number + 1) for number in range(attempts)]
    assert (task["state"], task["retry_count"]) == ("dead_letter", attempts - 1)


@pytest.mark.parametrize(
    ("keys", "kind", "attempts", "state"),
    [
        ({"run": "exit 1"}, "validation_error", 1, "failed"),
        ({"run": "true", "outputs": ["report"]}, "partial_failure", 2, "dead_letter"),
        ({"run": "echo '[1' > $ORCH_OUTPUT"}, "partial_failure", 2, "dead_letter"),
        (
            {"run": "echo '{\"n\": 1}' > $ORCH_OUTPUT", "success_criteria": "stage_outputs.a.n > 1"},
            "validation_error",
            1,
            "failed",
        ),
        ({"run": "true", "condition": "stage_outputs.b.n > 1"}, "validation_error", 0, "failed"),
    ],
)
def test_error_kinds(repo, keys, kind, attempts, state):
    repo.configure()
    repo.pipeline({"id": "a", **keys}, max_retries=1)
    task = repo.run_own(exits=1)
    assert (stage(task, "a")["error_kind"], stage(task, "a")["attempts"], task["state"]) == (kind, attempts, state)


def test_a_timeout_ends_the_whole_process_tree(repo):
    escape = 'python -c "import os, time; os.setsid(); print(os.getpid(), flush=True); time.sleep(600)"'
    run = f"trap '' TERM; sleep 600 & echo $! >> $NOTES/pids; ({escape} >> $NOTES/pids &); echo $$ >> $NOTES/pids; wait"
    repo.pipeline({"id": "a", "run": run, "timeout_minutes": 0.05}, max_retries=0)
    assert stage(repo.run_own(exits=1), "a")["error_kind"] == "timeout"
    assert [is_gone(pid) for pid in repo.noted("pids")] == [True] * 3


def test_what_a_stage_leaves_in_the_background_does_not_hold_the_run(repo):
    repo.pipeline({"id": "a", "run": "sleep 600 & echo $! > $NOTES/pid"})
    repo.run_own()
    assert is_gone(repo.noted("pid")[0])


def test_a_log_keeps_its_first_and_last_512_kib_and_is_readable(repo):
    repo.pipeline({"id": "a", "run": r"printf 'first \377\n'; yes | head -c 50000000; echo last"})
    log = repo.cli("show", repo.run_own()["task_id"], "--log", "a").stdout
    assert log.startswith("first \ufffd\ny\n")
    assert log.endswith("y\nlast\n")
    assert "[48,951,437 bytes left out]" in log


def test_a_retry_starts_clean_on_the_next_back_end_and_is_told_what_went_wrong(repo):
    first = ["sh", "-c", "echo half > half.py; echo rate limited >&2; exit 75"]
    second = ["sh", "-c", f"cat > {repo.notes}/prompt; echo whole > whole.py; echo done"]
    repo.configure(
        backends={"first": {"command": first}, "second": {"command": second}}, agents={"default": ["first", "second"]}
    )
    repo.pipeline(IMPLEMENT)
    task = repo.run_own("Fix it")
    assert repo.git("diff", "--name-only", "main", task["branch"]) == "whole.py"
    assert (stage(task, "implement")["backend"], task["retry_count"]) == ("second", 1)
    prompt = (repo.notes / "prompt").read_text()
    assert "transient_error: the back end first exited with 75" in prompt
    assert "\nrate limited\n" in prompt


def looping(repo, loop=None, implement=None, review='{"approved": false, "score": 4}'):
    repo.agent(f"if [ $ORCH_MODE = agent ]; then echo $ORCH_ATTEMPT > a.py; echo done; else echo '{review}'; fi")
    review = {"id": "review", "agent": "ciso", "feedback_loop": {"target_stage": "implement", **(loop or {})}}
    repo.pipeline(IMPLEMENT | (implement or {}), review)


def test_a_reviewer_that_never_approves_ends_the_loop_at_its_limit(repo):
    looping(repo)
    task = repo.run_own("Fix it", exits=1)
    assert (task["state"], task["retry_count"], task["usage"]["agent_calls"]) == ("dead_letter", 0, 6)
    assert repo.git("log", "--format=%s", f"main..{task['branch']}").splitlines()[0] == "Address feedback from review"


def test_rounds_are_reported_apart_from_retries(repo):
    repo.configure()
    repo.pipeline(
        {"id": "flaky", "run": "[ $ORCH_ATTEMPT != 1 ] || exit 75"},
        {"id": "picky", "run": "[ $ORCH_ATTEMPT = 2 ]", "feedback_loop": {"target_stage": "flaky"}},
        {"id": "late", "run": "[ $ORCH_ATTEMPT = 2 ]"},
    )
    assert "picky: started, round 2\n" in repo.cli("run", "--pipeline", "own", exits=1).stderr
    lines = repo.cli("run", "--pipeline", "own").stdout.splitlines()
    assert [line.partition(" s   ")[2] for line in lines if "✓" in line] == [
        "round 2, 3 attempts",
        "round 2",
        "2 attempts",
    ]


def test_a_feedback_loop_ends_at_the_budget(repo):
    looping(repo, {"max_iterations": 100})
    repo.configure(budget={"max_agent_calls": 3})
    task = repo.run_own("Fix it", exits=1)
    assert (stage(task, "review")["error_kind"], task["usage"]["agent_calls"]) == ("budget_exceeded", 3)


def test_an_exhausted_loop_can_warn_but_never_of_a_blocking_issue(repo):
    looping(repo, {"on_exhausted": "warn", "max_iterations": 1})
    task = repo.run_own("Fix it")
    assert (states(task)["review"], len(task["warnings"])) == ("skipped", 1)
    looping(repo, {"on_exhausted": "warn"}, review='{"approved": false, "blocking_issues": ["It leaks."]}')
    assert repo.run_own("Fix it", exits=1)["state"] == "dead_letter"


def test_rollback_undoes_that_stages_commits_and_no_siblings(repo):
    repo.agent("echo $ORCH_ATTEMPT > $ORCH_STAGE.py; echo done")
    repo.pipeline(
        IMPLEMENT | {"rollback": {"strategy": "git_revert"}, "touches": ["implement.py"]},
        {"id": "sibling", "agent": "senior-dev", "needs": [], "touches": ["sibling.py"]},
        {"id": "tests", "run": "false", "needs": ["implement"], "feedback_loop": {"target_stage": "implement"}},
    )
    task = repo.run_own("Fix it", exits=1)
    assert repo.git("diff", "--name-only", "main", task["branch"]) == "sibling.py"
    assert task["summary"].endswith("implement rolled back")


def test_a_rollback_that_later_work_stands_in_the_way_of_is_a_warning(repo):
    repo.agent("echo $ORCH_STAGE $ORCH_ATTEMPT >> a.py; echo done")
    repo.pipeline(
        IMPLEMENT | {"rollback": {"strategy": "git_revert"}},
        {"id": "more", "agent": "senior-dev", "mode": "agent"},
        {"id": "tests", "run": "false", "feedback_loop": {"target_stage": "implement", "max_iterations": 1}},
    )
    assert repo.run_own("Fix it", exits=1)["warnings"] == ["implement not rolled back: later work needs it"]


def test_work_that_has_passed_gets_its_branch_back(repo):
    repo.agent("echo 1 > a.py; echo done")
    repo.pipeline(IMPLEMENT)
    repo.git("branch", "--delete", "--force", repo.run_own("Fix it")["branch"])
    task = repo.run_own("Fix it")
    assert repo.git("rev-parse", task["branch"]) == task["head"]


def test_a_dead_letter_and_its_retry(repo):
    repo.pipeline(IMPLEMENT, {"id": "tests", "run": "true"}, max_retries=1)
    repo.agent("cat > $NOTES/prompt; [ -f $NOTES/up ] || { echo overloaded; exit 75; }; echo x > a.py; echo done")
    dead = repo.run_own("Fix the export", "--strict", exits=1)
    _, header, body = repo.recorded(f"dead-letter-{dead['task_id']}.md").split("---\n", 2)
    header = yaml.safe_load(header)
    assert (header["original_task_id"], header["failed_stage"], header["retry_count"]) == (
        dead["task_id"],
        "implement",
        1,
    )
    assert [(link["attempt"], link["error"][:15]) for link in header["failure_chain"]] == [
        (1, "transient_error"),
        (2, "transient_error"),
    ]
    assert header.keys() >= {"strategies_attempted", "tags", "created_at"}
    assert "overloaded" in body
    assert f"orch-ci retry {dead['task_id'][5:11]}" in body
    assert repo.json("resume", dead["task_id"], exits=1) == dead

    (repo.notes / "up").touch()
    new = repo.json("retry", dead["task_id"][5:11])
    assert (new["original_task_id"], new["task_id"][11:], new["pipeline"]) == (
        dead["task_id"],
        dead["task_id"][11:],
        "own",
    )
    assert (new["task_id"] != dead["task_id"], new["execution_mode"]) == (True, "afk")
    assert "exited with 75" in (repo.notes / "prompt").read_text()
    removal = repo.git("log", "--diff-filter=D", "--format=%H", "orch-ci/state", "--", "dead-letters")
    assert f"{new['task_id']}/task.json" in repo.git("show", "--name-only", removal)
    assert "nothing to retry" in repo.error("retry", new["task_id"], exits=6)


def test_feedback_to_the_planner_of_a_change_reaches_its_implementer(repo):
    repo.agent("[ $ORCH_MODE = plan ] || touch fixed; echo Done")
    tests = {"id": "tests", "run": "[ -e fixed ]", "feedback_loop": {"target_stage": "plan"}}
    repo.pipeline(
        {"id": "plan", "agent": "cto"}, {"id": "do", "agent": "senior-dev", "outputs": ["code_changes"]}, tests
    )
    assert "only with the fixes: git merge orch-ci/" in repo.cli("run", "--pipeline", "own", "--fix").stdout

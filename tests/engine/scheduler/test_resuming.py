import os
import signal
from pathlib import Path

import pytest

from tests.support.repo import Repo, is_gone, states, wait_for

HOLD = "echo $$ >> $NOTES/pids; until [ -f $NOTES/go ]; do sleep 0.05; done"
# Another machine, as far as a claim can tell.
ELSEWHERE = {"sitecustomize.py": "import socket\nsocket.gethostname = lambda: 'elsewhere'\n"}


def note(name, then="true"):
    return {"id": name, "run": f"echo {name} >> $NOTES/ran; {then}"}


@pytest.fixture
def held(repo):
    """Start a run of five stages, and give its process once the third is under way."""
    repo.pipeline(note("1"), note("2"), note("3", HOLD), note("4"), note("5"))
    processes = []

    def start(*flags, env=None):
        processes.append(repo.start("run", "--pipeline", "own", *flags, env=env))
        wait_for(lambda: repo.noted("pids"))
        return processes[-1], repo.json("status")["tasks"][0]["task_id"]

    yield start
    (repo.notes / "go").touch()
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def shared(repo, tmp_path):
    """A second clone with the same origin and configuration, and the environment of a machine of its own."""
    repo.configure(state={"push": True, "lease_seconds": 3})
    repo.git("init", "--quiet", "--bare", "--initial-branch=main", str(tmp_path / "origin"))
    repo.git("remote", "add", "origin", str(tmp_path / "origin"))
    Repo(tmp_path / "site").write(ELSEWHERE)

    def clone():
        repo.git("push", "--quiet", "origin", "main")
        other = Repo(tmp_path / "origin").clone("other")
        return other, {"PYTHONPATH": str(tmp_path / "site"), "ORCH_CI_CONFIG": str(repo.root / "configurations")}

    return clone


def test_killed_in_stage_3_then_two_resumes_at_once(repo, held):
    process, task_id = held()
    process.kill()
    process.wait()
    resumes = [repo.start("resume", task_id) for _ in range(2)]
    wait_for(lambda: len(repo.noted("pids")) == 2)
    assert is_gone(repo.noted("pids")[0]), "the dead runner's stage was left running"
    (repo.notes / "go").touch()
    assert [each.communicate() and each.returncode for each in resumes] == [0, 0]
    assert repo.noted("ran") == ["1", "2", "3", "3", "4", "5"]
    assert (repo.json("show", task_id)["retry_count"], list(Path(os.environ["TMPDIR"]).iterdir())) == (0, [])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_children_and_leaves_the_task_resumable(repo, held, number):
    process, task_id = held()
    process.send_signal(number)
    assert "Traceback" not in process.communicate()[1]
    assert (process.returncode, is_gone(repo.noted("pids")[0])) == (128 + number, True)
    assert list(Path(os.environ["TMPDIR"]).iterdir()) == []
    (repo.notes / "go").touch()
    assert repo.run_own()["task_id"] == task_id
    assert repo.noted("ran") == ["1", "2", "3", "3", "4", "5"]


def test_cancel_stops_a_task_from_another_process(repo, held):
    process, task_id = held()
    assert repo.json("cancel", task_id, "--reason", "superseded")["summary"] == "stopped by Test User: superseded"
    assert "cancelled · stopped by Test User" in process.communicate()[0]
    assert (process.returncode, is_gone(repo.noted("pids")[0]), repo.noted("ran")) == (1, True, ["1", "2", "3"])
    assert states(repo.json("resume", task_id, exits=1))["3"] == "cancelled"
    assert "already ended" in repo.error("cancel", task_id, exits=6)


def test_another_machine_waits_while_the_runner_lives_and_takes_over_when_its_lease_lapses(repo, held, shared):
    other, env = shared()
    process, task_id = held()
    with other.start_installed("resume", task_id, env=env) as waiting:
        assert "Another process is running" in waiting.stderr.readline()
        wait_for(lambda: int(repo.git("rev-list", "--count", "orch-ci/state", "--", "*lease.json")) >= 5, every=0.2)
        assert repo.noted("ran") == ["1", "2", "3"], "it did not wait for a runner that renews its lease"
        process.kill()
        wait_for(lambda: len(repo.noted("pids")) == 2)
        (repo.notes / "go").touch()
        waiting.communicate()
    assert (waiting.returncode, repo.noted("ran")) == (0, ["1", "2", "3", "3", "4", "5"])


def test_a_request_goes_on_elsewhere_with_its_commits_outputs_and_decisions(repo, shared):
    repo.agent("echo made > made.py; echo agent >> $NOTES/ran; echo '{\"answer\": 42}'")
    repo.pipeline(
        {"id": "implement", "agent": "senior-dev", "outputs": ["code_changes", "answer"]},
        {
            "id": "ship",
            "run": 'cat made.py "$ORCH_INPUT" > $NOTES/seen',
            "inputs": ["answer"],
            "requires_approval": "always",
        },
    )
    other, env = shared()
    task_id = repo.run_own("Fix it", exits=3)["task_id"]
    repo.json("approve", task_id)
    task = other.json("resume", task_id, env=env)
    assert (repo.noted("ran"), repo.noted("seen")[0], repo.noted("seen")[-1]) == (["agent"], "made", "42}")
    assert other.git("show", f"{task['branch']}:made.py") == "made"


def test_a_rerun_repeats_only_what_failed(repo):
    repo.pipeline(note("a"), note("b", "test -f $NOTES/mended"), note("c"))
    failed = repo.run_own(exits=1)
    (repo.notes / "mended").touch()
    passed = repo.run_own()
    assert (passed["task_id"], repo.noted("ran")) == (failed["task_id"], ["a", "b", "b", "c"])
    assert (repo.run_own(), repo.noted("ran")) == (passed, ["a", "b", "b", "c"])
    assert repo.run_own("--fresh")["task_id"] != passed["task_id"]
    assert repo.noted("ran")[4:] == ["a", "b", "c"]


def test_other_flags_or_configuration_make_another_task(repo):
    repo.pipeline(note("tests"))
    ids = {repo.run_own()["task_id"], repo.run_own("--strict")["task_id"]}
    repo.configure(budget={"max_minutes": 5})
    assert len({*ids, repo.run_own()["task_id"]}) == len(repo.noted("ran")) == 3


def test_a_skipped_stage_is_never_reused_and_the_rest_is(repo):
    repo.pipeline(note("a"), note("b", "false") | {"optional": True})
    assert repo.run_own()["task_id"] != repo.run_own()["task_id"]
    assert repo.noted("ran") == ["a", "b", "b"]


def test_ci_reuses_only_what_the_same_workflow_run_recorded(repo):
    repo.pipeline(note("a"))
    counts = []
    for env in ({}, {"CI": "true"}, *({"CI": "true", "GITHUB_RUN_ID": run} for run in "112")):
        repo.run_own(env=env)
        counts.append(len(repo.noted("ran")))
    assert counts == [1, 2, 3, 3, 4]


def test_a_task_whose_pipeline_has_other_stages_now_is_not_resumed(repo):
    repo.pipeline(note("a", "false"))
    task_id = repo.run_own(exits=1)["task_id"]
    repo.pipeline(note("b"))
    assert "have changed" in repo.error("resume", task_id, exits=6)

"""What one command builds in a temporary worktree is there for the next, also after a pause."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from tests.support.repo import stage, wait_for

BUILD = {"id": "build", "run": "echo build >> $NOTES/ran; mkdir -p out; echo 1 > out/bin"}
SHIP = {"id": "ship", "run": "cat out/bin"}


def scratch():
    return list(Path(os.environ["TMPDIR"]).glob("orch-ci-*"))


@pytest.fixture
def waiting(repo):
    repo.commit("Ignore", {".gitignore": "out/\n"})
    repo.commit("Move on", {"a.txt": "a\n"})
    repo.pipeline(BUILD, SHIP | {"requires_approval": "always"})
    return repo.run_own("--commit", "HEAD~1", exits=3)["task_id"]


def test_a_build_waits_for_an_approval(repo, waiting):
    repo.cli("approve", waiting)
    assert repo.json("resume", waiting)["state"] == "success"
    assert (repo.noted("ran"), scratch()) == (["build"], [])


@pytest.mark.parametrize("command", [["reject"], ["state", "prune"]])
def test_a_kept_build_is_removed_with_its_task(repo, waiting, command):
    assert scratch()
    repo.cli(*command, waiting)
    assert scratch() == []


@pytest.mark.parametrize("lost", ["", "/copy-1/out"])
def test_a_build_that_was_lost_is_made_again(repo, waiting, lost):
    shutil.rmtree(f"{scratch()[0]}{lost}")
    repo.cli("approve", waiting)
    assert repo.json("resume", waiting)["state"] == "success"
    assert (repo.noted("ran"), scratch()) == (["build"] * 2, [])


def test_a_failed_command_is_run_again_with_what_was_built_for_it(repo):
    between = {"id": "look", "run": "echo look >> $NOTES/ran"}
    repo.pipeline(BUILD, between, {"id": "ship", "run": "cat out/bin $NOTES/go"})
    repo.run_own(exits=1)
    (repo.notes / "go").touch()
    repo.run_own()
    assert repo.noted("ran") == ["build", "look", "build"]


def test_a_build_that_a_person_approved_is_not_repeated(repo):
    repo.pipeline(BUILD | {"requires_approval": "always"}, {"id": "ship", "run": "cat out/bin $NOTES/go"})
    repo.cli("approve", repo.run_own(exits=3)["task_id"])
    repo.run_own(exits=1)
    summary = stage(repo.run_own(exits=1), "ship")["summary"]
    assert summary.endswith("it ran without the files that build made in another copy")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGKILL])
def test_a_build_outlives_its_runner(repo, stop):
    repo.pipeline(BUILD, {"id": "ship", "run": "[ -f $NOTES/held ] || { echo > $NOTES/held; sleep 60; }; cat out/bin"})
    with repo.start("run", "--pipeline", "own", "--commit", "HEAD~1") as process:
        wait_for((repo.notes / "held").exists)
        process.send_signal(stop)
    assert repo.run_own("--commit", "HEAD~1")["state"] == "success"
    assert (repo.noted("ran"), scratch()) == (["build"], [])


def test_a_worktree_in_which_nothing_was_built_is_not_kept(repo):
    repo.pipeline(
        {"id": "look", "run": "mkdir __pycache__; touch __pycache__/a"}, SHIP | {"requires_approval": "always"}
    )
    repo.run_own("--commit", "HEAD~1", exits=3)
    assert scratch() == []


@pytest.mark.parametrize(("rebuild", "exits"), [("sleep 0.3", 0), ("false", 1)])
def test_a_retry_waits_for_the_build_that_it_has_lost(repo, rebuild, exits):
    build = BUILD | {"run": f"[ ! -f $NOTES/again ] || {rebuild} || exit; {BUILD['run']}"}
    busy = {"run": "cat out/bin && [ -f $NOTES/again ] || exit 75", "retry": {"initial_delay_seconds": 60}}
    repo.pipeline(build, *({"id": name, "needs": ["build"], **busy} for name in ("ship", "pack")))
    with repo.start("run", "--pipeline", "own") as process:
        wait_for(lambda: [each["state"] for each in repo.json("status")["tasks"]] == ["retrying"])
        process.terminate()
    shutil.rmtree(scratch()[0])
    (repo.notes / "again").touch()
    assert stage(repo.run_own(exits=exits), "pack")["state"] == ("pending" if exits else "success")


def test_a_stage_before_an_edit_is_not_run_again_on_the_edited_work(repo):
    repo.pipeline(BUILD, {"id": "format", "run": "echo >> src/app.py", "mode": "agent"}, SHIP)
    summary = stage(repo.run_own("--fix", exits=1), "ship")["summary"]
    assert ("without the files that build made" in summary, repo.noted("ran")) == (True, ["build"])


@pytest.mark.parametrize(("needs", "exits"), [([], 1), (["tests"], 0)])
def test_tests_run_again_after_an_edit_that_was_made_beside_them(repo, needs, exits):
    formatter = {"id": "format", "run": "touch formatted", "mode": "agent", "needs": needs}
    repo.pipeline({"id": "tests", "run": "[ ! -e formatted ]"}, formatter)
    repo.run_own("--fix", exits=exits)


def test_failed_lint_runs_again_after_an_edit_that_was_made_beside_it(repo):
    repo.configure(commands={"lint": "[ -e formatted ]"})
    repo.pipeline(
        {"id": "lint", "check": "lint"}, {"id": "format", "run": "touch formatted", "mode": "agent", "needs": []}
    )
    repo.run_own("--fix", "--jobs", "1")

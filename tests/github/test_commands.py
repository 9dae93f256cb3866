import re
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from orch_ci.github.action import Action
from orch_ci.github.job import Inputs
from orch_ci.github.rest.resources import Comment, User
from orch_ci.github.thread.commands import read_command
from tests.support.github import BOT
from tests.support.repo import wait_for
from tests.support.shop import BUGGY, IMPLEMENT, REVIEW, SHIP, SOUND, Event


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("/orch fix", ("fix", "", "")),
        ("\r\n/Orch  Pipeline `light`.\r\nThanks!", ("pipeline", "light", "")),
        ("/orch override 1a2b3c4: a test\r\nfixture", ("override", "a test fixture", "1a2b3c4")),
        ("/orch approve `1A2B3C4`", ("approve", "", "1a2b3c4")),
        ("/orch", ("status", "", "")),
        ("> /orch fix", None),
        ("Try /orch fix", None),
        ("/orchestra", None),
    ],
)
def test_a_command_stands_at_the_start(text, read):
    command = read_command(Comment(1, text, User("someone")))
    assert (command and (command.verb, command.argument, command.commit)) == read


def test_a_maintainers_fix_is_pushed_and_a_strangers_does_nothing(shop, github, jobs):
    shop.open_pull(BUGGY)
    buggy = shop.head
    for login in ("stranger", "nobody", BOT):
        assert jobs.step(shop.say("/orch fix", login))["notices"]
    github.comments[1].clear()
    assert (github.writes, shop.repo.noted("calls")) == ([], [])
    asked = shop.say("/orch fix")
    handover = jobs.work(asked)
    for _ in range(2):
        jobs.publish(asked, handover)
        assert (shop.origin.git("rev-parse", "work^"), shop.status) == (
            buggy,
            ("success", "Passed: an agent's fix is pushed, not tested"),
        )
    assert "fine" in shop.origin.git("show", "work:src/app.py")
    assert list(github.reactions.values()) == ["+1"]


def test_a_fix_never_overwrites_a_push_that_came_first(shop, github, jobs):
    shop.open_pull(BUGGY)
    asked = shop.say("/orch fix")
    handover = jobs.work(asked)
    shop.push({"src/more.py": ""})
    jobs.publish(asked, handover)
    assert (shop.head, github.statuses[shop.head]) == (shop.repo.git("rev-parse", "HEAD"), [])


def test_approval_is_for_the_commit_that_was_seen_and_releases_the_task_in_a_later_job(shop, github, jobs):
    shop.on_main(IMPLEMENT, REVIEW, SHIP)
    jobs.both(shop.open_pull(SOUND), exits=3)
    assert shop.status == ("pending", "Waiting: approval of ship")
    early = shop.say("/orch approve")
    time.sleep(1)  # GitHub tells the time in seconds.
    jobs.both(shop.push({"src/more.py": ""}), exits=3)
    jobs.both(early)
    assert ("may not be the commit that you saw" in github.comment(1), shop.repo.noted("shipped")) == (True, [])
    jobs.both(shop.say("/orch approve"))
    assert (shop.status[0], shop.repo.noted("shipped"), len(shop.repo.noted("calls"))) == ("success", ["shipped"], 2)
    assert "approved by maintainer" in shop.origin.git("grep", "-h", "approved by", "orch-ci/state")
    assert list(github.reactions.values()) == ["confused", "+1"]


def test_reject_then_retry_then_cancel(shop, github, jobs):
    shop.on_main(IMPLEMENT, SHIP)
    jobs.step(shop.open_pull(SOUND), "--push", exits=3)
    jobs.step(shop.say("/orch reject Not on a Friday"), "--push")
    assert shop.status == ("error", "Cancelled: rejected by maintainer: Not on a Friday")
    jobs.step(shop.say("/orch retry"), "--push", exits=3)
    jobs.step(shop.say("/orch cancel"), "--push")
    assert (shop.status, shop.recorded) == (("error", "Cancelled: stopped by maintainer"), ["cancelled", "cancelled"])


def test_with_no_record_a_retry_runs_again_and_the_refusal_stands(shop, jobs):
    jobs.step(shop.open_pull(BUGGY), exits=1)
    assert jobs.step(shop.say("/orch retry"), exits=1)["notices"] == []
    assert shop.repo.noted("calls") == ["review"]


def test_a_waiting_task_is_given_advice_that_works(shop, github, jobs, by_hand):
    shop.on_main(IMPLEMENT, SHIP)
    opened = shop.open_pull(SOUND)
    jobs.step(opened, exits=3)
    assert all("Set `push: true`" in page for page in (github.comment(1), jobs.summary.read_text()))
    (notice,) = jobs.step(shop.say("/orch approve"))["notices"]
    assert ("Then /orch run" in notice, "/orch approve" in github.comment(1)) == (True, False)
    assert "In answer to maintainer" in github.comment(1)

    jobs.step(opened, "--push", exits=3)
    for advised in re.findall("`orch-ci (.*?)`", github.comment(1)):
        shop.repo.cli(*advised.split(), env=by_hand)
    assert (shop.status[0], shop.repo.noted("shipped")) == ("success", ["shipped"])


def test_an_error_is_not_a_notice_too(shop, jobs):
    shop.open_pull(SOUND)
    assert jobs.step(shop.say("/orch pipeline nope"), exits=6)["notices"] == []


def test_an_override_passes_one_commit_and_is_recorded(shop, github, jobs):
    opened = shop.open_pull(BUGGY)
    jobs.step(opened, "--push", exits=1)
    jobs.step(shop.say("/orch override"), "--push")
    assert (shop.status[0], "needs a reason" in github.comment(1)) == ("failure", True)
    jobs.step(shop.say("/orch override It is a fixture"), "--push")
    assert shop.status == ("success", "Overridden by maintainer: It is a fixture")
    assert "This is a bug." in github.comment(1)
    assert "overridden by maintainer: It is a fixture" in shop.origin.recorded("events.jsonl")

    queued = shop.queue()
    jobs.step(queued)
    assert github.status(queued.reference) == shop.status

    jobs.step(shop.push({"src/more.py": ""}), exits=1)
    assert shop.status[0] == "failure"


@pytest.mark.parametrize(("title", "body"), [("fix: greet", ""), ("docs: greet", "use pipeline: bug-fix")])
def test_a_lighter_pipeline_is_no_way_round_a_review(shop, github, jobs, title, body):
    shop.open_pull(BUGGY if not body else {"README.md": "Hello\n"}, title, body=body)
    jobs.step(shop.say("/orch pipeline light"), exits=int(not body))
    assert ("→ light" in github.comment(1), shop.repo.noted("calls").count("review")) == (True, 1)
    assert shop.status[0] == ("success" if body else "failure")


def test_a_pipeline_by_name_and_answers_to_what_cannot_be_done(shop, github, jobs):
    shop.open_pull(SOUND)
    jobs.step(shop.say("/orch pipeline light"))
    assert ("→ light" in github.comment(1), shop.status[0]) == (True, "success")
    for text, answer in [("/orch aprove", 'Did you mean "approve"?'), ("/orch retry", "nothing to retry")]:
        jobs.step(shop.say(text))
        assert answer in github.comment(1)
    jobs.both(shop.say("/orch pipeline lihgt"), exits=6)
    assert ("'lihgt' not found" in github.comment(1), shop.status[0]) == (True, "success")
    jobs.step(shop.say("/orch status"))
    assert ("→ light" in github.comment(1), "Note" in github.comment(1)) == (True, False)


@pytest.mark.parametrize("later", ["schedule", "rerun"])
def test_a_cancelled_job_is_finished_by_a_later_one(shop, github, jobs, later):
    shop.on_main(IMPLEMENT, REVIEW, REVIEW | {"id": "second"})
    opened = shop.open_pull(SOUND)
    jobs.cut_off(opened, "second", GITHUB_RUN_ID="7")
    assert shop.status == ("pending", "Cut off: at second")
    if later == "schedule":
        jobs.both(Event("schedule", {}))
        assert "cut off" in jobs.step(Event("schedule", {}))["notices"][0]
    else:
        jobs.publish(opened, jobs.work(opened, GITHUB_RUN_ID="7", GITHUB_RUN_ATTEMPT="2"))
    assert (shop.status[0], shop.recorded) == ("success", ["success"])
    assert shop.repo.noted("calls") == ["review", "second", "second"]


@pytest.mark.parametrize("deed", ["cancel", "push", "base"])
def test_a_running_job_sees_a_cancellation_a_push_or_a_new_base(shop, github, jobs, deed, monkeypatch):
    job, env = jobs.prepare(shop.open_pull(SOUND), "read")
    (shop.repo.notes / "hold-review").touch()
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(job.root)
    monkeypatch.setattr("orch_ci.github.run_job.cancel_watcher.POLL_SECONDS", 0.2)
    shop.say("/orch cancel", "stranger")
    with ThreadPoolExecutor() as pool:
        running = pool.submit(Action(Inputs("run"), print).handle_event)
        wait_for((shop.repo.notes / "holding").exists)
        if deed == "base":
            shop.origin.git("branch", "release")
            shop.change_base("release")
        else:
            shop.say("/orch cancel") if deed == "cancel" else shop.push(BUGGY)
        task = running.result(60).route
    by = {"cancel": "stopped by maintainer", "push": f"superseded by {shop.head[:7]}"}
    assert task.summary == by.get(deed, "superseded by a new base")


def test_an_approved_job_sees_that_the_approval_is_taken_back(shop, jobs, monkeypatch):
    shop.on_main(IMPLEMENT, SHIP, REVIEW | {"needs": [SHIP["id"]]})
    jobs.both(shop.open_pull(SOUND), exits=3)
    (shop.repo.notes / "hold-review").touch()
    job, env = jobs.prepare(shop.say("/orch approve"), "read")
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(job.root)
    monkeypatch.setattr("orch_ci.github.run_job.cancel_watcher.POLL_SECONDS", 0.2)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(Action(Inputs("run"), print).handle_event)
        wait_for((shop.repo.notes / "holding").exists)
        shop.say("/orch reject Not yet")
        task = running.result(60).route
    assert task.summary == "rejected by maintainer: Not yet"


def test_a_command_is_about_the_pull_request_wherever_the_checkout_is(shop, jobs):
    shop.origin.git("branch", "release")
    shop.on_main(github={"review": False})
    shop.repo.git("reset", "--hard", "HEAD~1")
    shop.open_pull(BUGGY, base="release")
    jobs.step(shop.say("/orch run"), exits=1, GITHUB_WORKSPACE=str(shop.repo.notes))
    assert (shop.status[0], len(shop.github.reviews)) == ("failure", 1)


def test_a_single_step_that_is_cancelled_still_saves_and_says_so(shop, jobs):
    (shop.repo.notes / "hold-review").touch()
    job, env = jobs.prepare(shop.open_pull(SOUND), "write")
    with job.start("github", "--push", env=env) as running:
        wait_for((shop.repo.notes / "holding").exists)
        running.send_signal(signal.SIGINT)
        running.communicate(timeout=60)
    assert (running.returncode, shop.status, shop.recorded) == (130, ("pending", "Cut off: at review"), ["running"])


@pytest.mark.parametrize("setup", [None, "mkdir deps; touch deps/installed"])
def test_a_command_judges_what_a_push_does(shop, jobs, setup):
    """The trial merge, with what the workflow has installed, although a comment's job checks out the default branch."""
    shop.repo.write({".gitignore": "deps/\n"})
    test = {"id": "test", "run": "ls deps/installed since.txt && grep again src/app.py && echo yes >> $NOTES/tested"}
    shop.on_main(test, commands={"setup": setup} if setup else {})
    shop.open_pull(SOUND)
    shop.repo.git("switch", "--quiet", "main")
    shop.repo.commit("Move on", {"since.txt": "new on main\n"})
    shop.repo.git("push", "--quiet", "origin", "main")
    shop.repo.git("switch", "--quiet", "work")
    for runs, happened in enumerate([shop.push({"a.txt": "a\n"}), shop.say("/orch run")], 1):
        job, env = jobs.prepare(happened, "write")
        job.write({} if setup else {"deps/installed": ""})
        job.json("github", env=env)
        assert (shop.status[0], len(shop.repo.noted("tested"))) == ("success", runs)

"""People go on commenting and pushing while jobs run, and jobs end in any order. No pass may come of that."""

import time

import pytest

from orch_ci.github.thread.ledger import read_ledger
from tests.support.shop import BUGGY, IMPLEMENT, REVIEW, SHIP, SOUND


@pytest.mark.parametrize("verb", ["reject", "cancel"])
def test_an_approval_that_is_taken_back_before_its_result_does_not_pass(shop, jobs, verb):
    shop.on_main(IMPLEMENT, SHIP)
    jobs.both(shop.open_pull(SOUND), exits=3)
    approved = shop.say("/orch approve")
    handover = jobs.work(approved)
    jobs.both(shop.say(f"/orch {verb} Not yet"))
    jobs.publish(approved, handover)
    assert (shop.status[0], "Not yet" in shop.status[1]) == ("error", True)
    jobs.both(shop.say("/orch run"), exits=3)
    assert shop.status[0] == "pending"


@pytest.mark.parametrize("meanwhile", ["cancel", "close", "push"])
def test_a_fix_that_is_no_longer_wanted_is_not_pushed_and_passes_nothing(shop, github, jobs, meanwhile):
    shop.open_pull(BUGGY)
    buggy, asked = shop.head, shop.say("/orch fix")
    handover = jobs.work(asked)
    if meanwhile == "cancel":
        jobs.both(shop.say("/orch cancel"))
    elif meanwhile == "close":
        github.threads[1]["state"] = "closed"
    else:
        shop.push({"src/more.py": ""})
    jobs.publish(asked, handover)
    assert ("BUG" in shop.origin.git("show", "work:src/app.py"), "not pushed" in github.comment(1)) == (True, True)
    assert read_ledger(github.comment(1)).latest(buggy).state == "dead_letter"


def test_an_earlier_jobs_result_does_not_replace_a_later_ones(shop, github, jobs, tmp_path):
    as_a_draft = shop.open_pull(BUGGY, draft=True)
    handover = jobs.work(as_a_draft)
    jobs.both(shop.say("/orch run"), exits=1)
    for late in (handover, tmp_path / "nothing"):
        jobs.publish(as_a_draft, late)
        assert (shop.status[0], "This is a bug." in github.comment(1)) == ("failure", True)


def test_a_finding_that_is_dismissed_while_a_push_is_checked_stays_closed(shop, github, jobs):
    jobs.both(shop.open_pull(BUGGY), exits=1)
    (name,) = read_ledger(github.comment(1)).findings
    pushed = shop.push({"src/more.py": "a = 1\n"})
    handover = jobs.work(pushed, exits=1)
    jobs.both(shop.say(f"/orch dismiss {name} It is a fixture."))
    jobs.publish(pushed, handover)
    assert "Found again" not in str(github.line_comments[1])
    assert "/orch run takes that into account" in github.comment(1)


def test_a_task_still_counts_when_its_first_commits_have_been_merged(shop, jobs):
    shop.on_main(IMPLEMENT, SHIP)
    shop.open_pull({"src/parent.py": "a = 1\n"})
    parent = shop.head
    jobs.both(shop.push(SOUND), exits=3)
    shop.origin.git("update-ref", "refs/heads/main", parent)
    jobs.both(shop.say("/orch approve"))
    assert (shop.status[0], shop.repo.noted("shipped")) == ("success", ["shipped"])


def test_approving_a_drafts_task_does_not_stand_in_for_its_review(shop, jobs):
    shop.on_main(IMPLEMENT, REVIEW, SHIP)
    jobs.both(shop.open_pull(BUGGY, draft=True), exits=3)
    jobs.both(shop.say("/orch approve"), exits=3)
    assert shop.status == ("pending", "The checks passed. Agents skip a draft")


def test_a_pipeline_that_was_asked_for_stays_for_that_commit(shop, github, jobs):
    shop.repo.pipeline({"id": "audit", "run": "false"}, name="audit")
    shop.on_main()
    shop.open_pull(BUGGY)
    jobs.both(shop.say("/orch pipeline audit"), exits=1)
    (name,) = read_ledger(github.comment(1)).findings
    jobs.both(shop.say(f"/orch dismiss {name} It is a fixture."), exits=1)
    assert shop.status == ("failure", "Failed: audit did not pass")


def test_a_rejected_fork_needs_a_new_approval(shop, jobs):
    handover = jobs.work(opened := shop.open_pull(SOUND, fork="visitor/shop"))
    jobs.publish(shop.forks_run(), handover)
    for command in ("/orch approve", "/orch reject"):
        jobs.both(shop.say(command))
    jobs.publish(shop.forks_run(), jobs.work(opened))
    assert shop.status[0] != "success"


@pytest.mark.parametrize("order", [1, -1])
def test_a_plain_pass_does_not_replace_the_wait_of_a_pipeline_that_was_asked_for(shop, jobs, order):
    shop.repo.pipeline(SHIP, name="audit")
    shop.on_main()
    events = [shop.open_pull(SOUND), shop.say("/orch pipeline audit")][::order]
    handovers = [jobs.work(each, exits=3 if each.name == "issue_comment" else 0) for each in events]
    for happened, handover in zip(events, handovers, strict=True):
        jobs.publish(happened, handover)
    assert shop.status[0] == "pending"


def test_a_task_that_is_cancelled_on_its_way_to_a_wait_can_be_retried(shop, jobs):
    shop.on_main(IMPLEMENT, SHIP)
    shop.open_pull(SOUND)
    handover = jobs.work(asked := shop.say("/orch run"), exits=3)
    jobs.both(shop.say("/orch cancel"))
    jobs.publish(asked, handover)
    assert (shop.status[0], shop.recorded) == ("error", ["cancelled"])
    jobs.both(shop.say("/orch retry"), exits=3)


def test_a_cancel_between_the_jobs_of_a_matrix_holds(shop, jobs):
    opened = shop.open_pull(SOUND)
    task_id = jobs.step(opened, "--mode=plan", "--push")["task_id"]
    time.sleep(1)  # A comment's time is to the second.
    jobs.both(shop.say("/orch cancel"))
    jobs.publish(opened, jobs.work(opened, "--task", task_id))
    assert shop.status[0] == "error"


def test_a_jobs_exit_code_is_its_own_after_a_pipeline_was_asked_for(shop, jobs):
    shop.repo.pipeline({"id": "audit", "run": '[ ! -e "$NOTES/down" ] || exit 75'}, name="audit")
    shop.on_main()
    shop.open_pull(SOUND)
    jobs.both(shop.say("/orch pipeline audit"))
    (shop.repo.notes / "down").touch()
    jobs.both(shop.say("/orch run"), exits=1)
    assert (shop.status[0], jobs.worked["status"]) == ("error", "error")

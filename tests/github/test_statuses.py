import re
import time

import pytest

from orch_ci.github.thread.ledger import read_ledger
from tests.support.forge import NO_COMMIT
from tests.support.shop import BUGGY, IMPLEMENT, Event


@pytest.fixture
def first(shop, jobs):
    """The commit that fails a pull request. The one after it is harmless."""
    shop.on_main(IMPLEMENT, {"id": "markers", "check": "conflict-markers"})
    shop.open_pull({"src/other.py": "<<<<<<< ours\n"})
    first = shop.head
    jobs.step(shop.push({"src/more.py": ""}), exits=1)
    return first


def test_a_push_and_a_tag_each_have_a_status_of_their_own(shop, github, jobs, first):
    head = shop.head
    jobs.step(Event("push", {"ref": "refs/heads/work", "before": first, "after": head}, head))
    jobs.step(Event("push", {"ref": "refs/tags/work", "before": NO_COMMIT, "after": head}, head), exits=1)
    assert [(each["context"], each["state"]) for each in github.statuses[head]] == [
        ("orch-ci", "failure"),
        ("orch-ci/push/work", "success"),
        ("orch-ci/push/tags/work", "failure"),
    ]


def test_a_task_for_part_of_a_pull_request_is_not_published(shop, github, first, by_hand):
    part, before = shop.repo.json("run", "--commit", "HEAD")["task_id"], list(github.writes)
    refusal = shop.repo.error("publish", part, exits=6, env=by_hand)
    assert github.writes == before
    whole = shop.repo.json(*re.search(r"Run orch-ci (.*),", refusal)[1].split(), exits=1)["task_id"]
    assert shop.repo.json("publish", whole, env=by_hand)["status"] == "failure"


def test_a_narrower_pull_request_at_the_same_commit_does_not_pass_the_wider(shop, github, jobs, first):
    shop.origin.git("branch", "stacked", first)
    narrower = github.pull(github.open_pull("fix: greet", "work", base="stacked"))
    jobs.step(Event("pull_request", {"action": "opened", "pull_request": narrower}, shop.head))
    assert ("✅ Passed" in github.comment(2), shop.status[0], shop.status[1][:5]) == (True, "failure", "In #1")


def test_a_request_does_not_vouch_for_the_commits_that_it_began_at(shop, github, by_hand):
    shop.repo.commit("Not on main", {"src/other.py": ""})
    shop.repo.json("publish", shop.repo.json("run", "Fix the empty basket")["task_id"], env=by_hand)
    assert (shop.status, github.status(shop.head, "orch-ci/manual")[0]) == (None, "success")


@pytest.mark.parametrize("later", ["event", "command"])
def test_what_was_earned_against_another_base_does_not_count(shop, github, jobs, later):
    """Both bases are at one commit, so the range does not tell them apart."""
    shop.origin.git("branch", "release")
    opened = shop.open_pull(BUGGY, base="release")
    jobs.step(opened, exits=1)
    jobs.step(shop.say("/orch override Only for the release"))
    asked = opened if later == "event" else shop.say("/orch run")
    late = jobs.work(asked)
    edited = shop.change_base("main")
    jobs.publish(asked, late)
    assert ("No result yet" in github.comment(1), shop.status[0]) == (True, "pending")
    jobs.step(edited, exits=1)
    assert (shop.status[0], read_ledger(github.comment(1)).spent()) == ("failure", 2)


def test_an_override_for_the_old_base_is_not_applied_to_the_new(shop, github, jobs):
    shop.origin.git("branch", "release")
    jobs.step(shop.open_pull(BUGGY, base="release"), exits=1)
    said = shop.say(f"/orch override {shop.head[:7]} Only for the release")
    shop.change_base("main")
    time.sleep(1)  # GitHub's times are in whole seconds.
    jobs.step(said)
    assert (shop.status[0], "The base is now main" in github.comment(1)) == ("pending", True)


def test_a_narrower_pass_does_not_stand_in_for_a_result_that_a_new_base_has_voided(shop, github, jobs):
    shop.on_main(IMPLEMENT, {"id": "markers", "check": "conflict-markers"})
    shop.origin.git("branch", "release")
    shop.open_pull({"src/other.py": "<" * 7 + " ours\n"}, base="release")
    first = shop.head
    jobs.step(shop.push({"src/more.py": ""}), exits=1)
    shop.change_base("main")
    shop.origin.git("branch", "stacked", first)
    narrower = github.pull(github.open_pull("fix: greet", "work", base="stacked"))
    jobs.step(Event("pull_request", {"action": "opened", "pull_request": narrower}, shop.head))
    assert shop.status[0] == "pending"


@pytest.mark.parametrize("fork", [None, "visitor/shop"])
def test_a_new_base_withdraws_a_pass_before_its_run_has_ended(shop, jobs, fork):
    shop.origin.git("branch", "release")
    opened = shop.open_pull(BUGGY, base="release", fork=fork)
    jobs.step(shop.say(f"/orch override {shop.head[:7]} Only for the release"))
    jobs.step(shop.forks_run() if fork else opened, "--mode=withdraw")
    assert shop.status[0] == "success"
    edited = shop.change_base("main")
    jobs.step(shop.forks_run() if fork else edited, "--mode=withdraw")
    assert shop.status == ("pending", "No result yet for this base")


def test_a_narrower_pull_request_does_not_pass_the_wider_though_comments_are_off(shop, github, jobs):
    shop.on_main(IMPLEMENT, {"id": "markers", "check": "conflict-markers"}, github={"comment": False})
    shop.open_pull({"src/other.py": "<" * 7 + " ours\n"})
    shop.origin.git("branch", "stacked", shop.head)
    jobs.step(shop.push({"src/more.py": ""}), exits=1)
    narrower = github.pull(github.open_pull("fix: greet", "work", base="stacked"))
    jobs.step(Event("pull_request", {"action": "opened", "pull_request": narrower}, shop.head))
    assert (shop.status[0], shop.status[1][:5]) == ("failure", "In #1")

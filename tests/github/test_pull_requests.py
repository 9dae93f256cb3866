import json
from pathlib import Path

import pytest

from tests.support.github import BOT
from tests.support.shop import BUGGY, IMPLEMENT, SHIP, SOUND, Event

COMMENTS = "/issues/{issue_number}/comments"


def test_three_pushes_have_one_comment_which_is_ours(shop, github, jobs):
    opened = shop.open_pull(BUGGY)
    github.threads[1]["labels"] = ["urgent", "orch:feature", "orch:by-hand"]
    for _ in range(120):
        github.say(1, "stranger", "<!-- orch-ci e30= -->\nI quote the marker.")
    jobs.both(opened, exits=1)
    assert shop.status == ("failure", "Failed: review did not approve")
    assert "This is a bug." in github.comment(1)
    assert github.labels(1) == ["orch:bug_fix", "orch:by-hand", "orch:complexity-low", "urgent"]

    jobs.both(shop.push({"src/app.py": "# Moved down.\n" + BUGGY["src/app.py"]}), exits=1)
    assert [(each["path"], each["line"]) for each in github.line_comments[1]] == [("src/app.py", 2)]

    jobs.both(shop.push(SOUND))
    assert shop.status == ("success", "Passed: not tested")
    assert ("✅ Passed" in github.comment(1), "| This is a bug." in github.comment(1)) == (True, False)
    assert shop.recorded == ["failed", "failed", "success"]


def test_the_working_job_writes_nothing_and_publishing_again_posts_nothing(shop, github, jobs):
    opened = shop.open_pull(BUGGY)
    handover = jobs.work(opened, exits=1)
    assert (github.writes, shop.recorded) == ([], [])
    jobs.publish(opened, handover, GITHUB_RUN_ID="7")
    before = list(github.writes)
    jobs.publish(opened, handover, GITHUB_RUN_ID="7")
    assert (github.writes, shop.recorded) == (before, ["failed"])


def test_one_step_with_a_read_only_token_has_a_summary_and_a_conclusion(shop, github, jobs, tmp_path):
    job, env = jobs.prepare(shop.open_pull(BUGGY), "read")
    printed = job.cli("github", "--sarif", str(tmp_path / "out/findings.sarif"), exits=1, env=env).stdout
    assert "::error file=src/app.py,line=2," in printed
    assert "Give the job the permission statuses: write." in printed
    summary = jobs.summary.read_text()
    assert summary.startswith("### ❌ Failed: review did not approve")
    assert all(part in summary for part in ("```mermaid", "bug_fix → bug-fix", '"fix:" declared', "$1.00"))
    outputs = dict(line.split("=", 1) for line in jobs.outputs.read_text().splitlines())
    assert (outputs["state"], outputs["pipeline"], outputs["agents"]) == ("failed", "bug-fix", '["senior-dev"]')
    assert json.loads((tmp_path / "out/findings.sarif").read_text())["runs"][0]["results"][0]["level"] == "error"
    assert (github.comments[1], shop.recorded) == ([], [])


def test_a_password_that_a_test_prints_is_in_neither_the_comment_nor_the_summary(shop, github, jobs):
    shop.on_main({"id": "tests", "run": 'echo "src/app.py:1: no login with $PGPASSWORD"; exit 1'})
    job, env = jobs.prepare(shop.open_pull(SOUND), "write", PGPASSWORD="hunter2-of-the-shop")
    job.cli("github", exits=1, env=env)
    for page in (github.comment(1), jobs.summary.read_text()):
        assert "no login with" in page
        assert "hunter2" not in page


def test_routing_alone_writes_the_same_outputs_as_route(shop, jobs):
    opened = shop.open_pull(SOUND)
    jobs.step(opened, "--mode=route", GITHUB_RUN_ID="7")
    ours = jobs.outputs.read_text()
    job, env = jobs.prepare(opened, "", GITHUB_RUN_ID="7")
    assert job.cli("route", "--format=github", env=env).stdout == jobs.outputs.read_text()
    assert ours.endswith(jobs.outputs.read_text())
    assert ('types=["bug_fix"]' in ours, shop.repo.noted("calls")) == (True, [])


def test_the_record_is_saved_when_github_is_away_or_refuses(shop, github, jobs):
    opened = shop.open_pull(SOUND)
    handover = jobs.work(opened)
    for _ in range(4):
        github.fail("GET", COMMENTS, 503)
    job, env = jobs.prepare(opened, "write")
    failed = job.cli("github", "--mode=publish", "--push", "--handover", handover, exits=5, env=env)
    assert ("GITHUB_API_URL" in failed.stderr, shop.recorded) == (True, ["success"])
    github.tokens["write"]["statuses"] = "read"
    assert "statuses: write" in job.cli("publish", jobs.worked["task_id"], exits=5, env=env).stderr
    github.tokens["write"]["statuses"] = "write"
    assert job.json("publish", jobs.worked["task_id"][:9], env=env)["status"] == shop.status[0] == "success"
    assert "Passed" in github.comment(1)


def test_without_enforcing_a_failure_is_reported_and_fails_nothing(shop, github, jobs):
    shop.on_main(github={"enforce": False, "review": False, "labels": False, "status_context": "robots"})
    jobs.step(shop.open_pull(BUGGY))
    assert github.status(shop.head, "robots") == ("success", "Not enforced. Failed: review did not approve")
    assert (shop.status, github.labels(1), github.reviews) == (None, [], [])
    assert "❌" in github.comment(1)


def test_agents_skip_a_draft_until_they_are_asked(shop, github, jobs):
    jobs.step(shop.open_pull(SOUND, draft=True))
    assert (shop.status[0], shop.repo.noted("calls")) == ("pending", [])
    assert "not reviewed: agents skip drafts" in github.comment(1)
    jobs.step(shop.say("/orch run"))
    assert (shop.status[0], shop.repo.noted("calls")) == ("success", ["review"])


def test_a_pull_request_has_one_budget_over_all_its_pushes(shop, github, jobs):
    shop.on_main(budget={"max_cost_usd_per_pull_request": 2})
    jobs.step(shop.open_pull(SOUND))
    jobs.step(shop.push({"src/more.py": ""}))
    jobs.step(shop.push({"src/most.py": ""}), exits=1)
    assert (shop.repo.noted("calls"), shop.status) == (
        ["review"] * 2,
        ("error", "Could not finish: review ran out of budget"),
    )
    assert "max_cost_usd_per_pull_request is 2. Raise it on the base branch" in github.comment(1)


def test_a_push_cancels_the_task_that_it_supersedes_and_a_late_result_changes_no_conclusion(shop, github, jobs):
    shop.on_main(IMPLEMENT, SHIP)
    jobs.both(shop.open_pull(SOUND), exits=3)
    second = shop.push({"src/more.py": ""})
    late = jobs.work(second, exits=3)
    jobs.both(shop.push({"src/most.py": ""}), exits=3)
    jobs.publish(second, late)
    assert shop.recorded == ["cancelled", "cancelled", "waiting"]
    assert f"orch-ci · {shop.head[:7]}" in github.comment(1)


def test_an_error_is_published_and_so_is_a_job_that_left_nothing(shop, github, jobs, tmp_path):
    opened = shop.open_pull(SOUND, body="use pipeline: nope")
    jobs.both(opened, exits=6)
    assert (shop.status[0], "Pipeline 'nope' not found" in github.comment(1)) == ("error", True)
    jobs.publish(opened, str(tmp_path / "nothing"))
    assert shop.status == ("error", "Could not start: its job left no result")


def test_a_record_of_other_work_is_not_published(shop, github, jobs):
    passed = jobs.work(shop.open_pull(SOUND))
    pushed = shop.push(BUGGY)
    assert "not the task of this event" in jobs.publish(pushed, passed, exits=6)["error"]["message"]
    for note in ('{"task_id": "../../x"}', '{"more": ' + "[" * 100_000):
        Path(passed, "note.json").write_text(note)
        assert "damaged" in jobs.publish(pushed, passed, exits=6)["error"]["message"]
    assert (github.writes, shop.recorded) == ([], [])


def test_another_tokens_comment_is_found_by_its_login(shop, github, jobs):
    github.login = "shop-bot[bot]"
    opened = shop.open_pull(SOUND)
    assert jobs.step(opened, exits=5)["status"] == "success"
    jobs.step(opened, "--login", github.login)
    assert [each["user"]["login"] for each in github.comments[1]] == [github.login] != [BOT]


def test_a_push_gets_a_status_and_no_comment(shop, github, jobs):
    before = shop.repo.git("rev-parse", "HEAD")
    after = shop.repo.commit("fix: greet", BUGGY)
    shop.repo.git("push", "origin", "main")
    jobs.both(Event("push", {"ref": "refs/heads/main", "before": before, "after": after}), exits=1)
    assert (github.status(after, "orch-ci/push/main")[0], github.writes) == ("failure", [("POST", "/statuses/{sha}")])


def test_an_event_that_is_not_ours_is_a_notice(shop, github, jobs):
    deleted = Event("push", {"ref": "refs/heads/old", "before": "1" * 40, "after": "0" * 40})
    for happened in (Event("star", {}), Event("pull_request_target", {}), deleted):
        assert len(jobs.step(happened)["notices"]) == 1
    assert 'matrix={"include": []}' in jobs.outputs.read_text()
    assert "GITHUB_EVENT_PATH" in jobs.step(Event("issue_comment", {"issue": 3}), exits=6)["error"]["message"]
    assert github.calls == []


def test_with_the_comment_off_there_is_one_only_to_remember_a_cost(shop, github, jobs):
    shop.on_main(github={"comment": False})
    jobs.step(shop.open_pull({"README.md": "Typo\n"}, "docs: typo"))
    assert (github.comments[1], shop.status[0]) == ([], "success")
    github.threads[1]["title"] = "fix: greet twice"
    jobs.step(shop.push(SOUND))
    assert github.comment(1).splitlines()[1:] == ["### ✅ Passed: not tested", "", "<!-- details -->"]


def test_units_can_share_the_record_by_the_state_branch(shop, jobs):
    opened = shop.open_pull(BUGGY)
    task = jobs.step(opened, "--mode=plan", "--push")["task_id"]
    matrix = json.loads(jobs.outputs.read_text().rpartition("matrix=")[2])
    assert (matrix, shop.repo.noted("calls")) == ({"include": [{"task": task, "unit": "review"}]}, [])
    jobs.step(opened, "--mode=run", "--push", "--task", task, "--unit=review", exits=1)
    assert jobs.step(opened, "--push", "--task", task, exits=1)["status"] == "failure"
    assert (shop.recorded, shop.repo.noted("calls")) == (["failed"], ["review"])


@pytest.mark.parametrize("flags", [(), ("--push",)])
def test_a_refusal_stands_on_a_fresh_machine_until_it_is_overridden(shop, github, jobs, flags):
    opened = shop.open_pull(BUGGY)
    for happened in (lambda: opened, lambda: opened, lambda: shop.push({})):
        event = happened()
        jobs.step(event, "--mode=publish", *flags, "--handover", jobs.work(event, exits=1))
        assert (shop.status[0], shop.repo.noted("calls")) == ("failure", ["review"])
        assert "This is a bug." in github.comment(1)
    jobs.both(shop.say(f"/orch override {shop.head[:7]} It is meant."))
    jobs.work(shop.push({}), exits=1)
    assert shop.repo.noted("calls") == ["review", "review"]


def test_a_linters_finding_is_in_the_comment_and_on_its_line(shop, github, jobs):
    shop.on_main({"id": "lint", "run": "echo src/app.py:2:1: Said twice.; echo See the guide.; false"})
    jobs.both(shop.open_pull(SOUND), exits=1)
    assert all(part in github.comment(1) for part in ("`src/app.py:2`", "| Said twice. |", "See the guide."))
    assert [(each["path"], each["line"]) for each in github.line_comments[1]] == [("src/app.py", 2)]

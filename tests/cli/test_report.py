import json
import re

import pytest

from tests.support.repo import Repo, packed_details
from tests.support.secrets import GITHUB_TOKEN

VERDICT = """echo '{"approved": true, "score": 9, "usage": {"cost_usd": 0.25}}'"""


def rows(page):
    return json.loads(re.search(r'id="rows">(.*?)</script>', page)[1])


def test_the_figures_of_real_runs(repo):
    repo.agent(VERDICT)
    repo.commit("fix: refresh tokens", {"src/auth/session.py": "fresh = True\n"})
    repo.run()
    repo.commit("docs: typo", {"README.md": "# The shop\n"})
    repo.run()
    report = repo.json("report")
    assert {name: of["cost_usd"] for name, of in report["pipelines"].items()} == {"light": 0, "bug-fix": 0.5}
    assert (report["backends"]["scripted"]["attempts"], report["total"]["failure_rate"]) == (2, 0)
    assert report["savings"]["saved"]["cost_usd"] == 0
    assert {group["name"]: group["saved"]["cost_usd"] for group in report["savings"]["groups"]} == {
        "no review": 0.25,
        "several calls": -0.25,
    }
    assert report["file"] is None
    assert [row["title"] for row in rows(repo.cli("report").stdout)] == ["docs: typo", "fix: refresh tokens"]


def test_a_dead_letter_is_shown_until_its_command_is_run(repo):
    repo.pipeline({"id": "deploy", "run": "test -e $NOTES/up || exit 75"}, max_retries=0)
    repo.configure()
    task = repo.run_own(exits=1)
    assert repo.json("report", "--output", "site/index.html")["dead_letters"] == [task["task_id"]]
    (command,) = re.findall(r"<code>orch-ci (retry \w+)</code>", (repo.root / "site/index.html").read_text("utf-8"))
    (repo.notes / "up").touch()
    repo.cli(*command.split())
    assert 'id="dead-letters"' not in repo.cli("report").stdout


def test_a_secret_that_a_stage_prints_or_a_commit_names_is_not_in_the_page(repo):
    repo.commit(f"Sign in with {GITHUB_TOKEN}", {"src/app.py": "print('again')\n"})
    repo.pipeline({"id": "tests", "run": 'echo "src/app.py:1: no login with $PGPASSWORD"; exit 1'})
    repo.run_own(exits=1, env={"PGPASSWORD": "hunter2-of-the-shop"})
    page = repo.cli("report").stdout  # Made later, by someone who does not hold the password.
    page += packed_details(page)
    assert all(shown in page for shown in ("Sign in with", "no login with"))
    assert not any(secret in page for secret in (GITHUB_TOKEN, "hunter2"))


def test_a_change_that_lacks_its_review_saves_nothing(repo):
    assert "review" in repo.run()["left_out"]
    assert repo.json("report")["savings"] is None


@pytest.mark.parametrize(("is_reconfigured", "flags"), [(False, []), (True, []), (False, ["--strict"])])
def test_a_dead_letter_that_was_run_again_needs_no_retry(repo, is_reconfigured, flags):
    repo.pipeline({"id": "tests", "run": "echo once >> $NOTES/ran; test -e $NOTES/up || exit 75"}, max_retries=0)
    repo.configure()
    dead = repo.run_own(exits=1)["task_id"]
    (repo.notes / "up").touch()
    if is_reconfigured:
        repo.configure(commands={"lint": "true"})
    passed = repo.run_own(*flags)["task_id"]
    assert repo.json("report")["dead_letters"] == []
    assert [task["tried_again_as"] for task in repo.json("status")["tasks"]] == [None, passed]
    assert f"(tried again as {passed[5:11]})" in repo.cli("status", "--state", "dead_letter").stdout
    assert repo.cli("show", dead).stdout.endswith(f"tried again: orch-ci show {passed[5:11]}\n")
    assert (repo.json("retry", dead)["task_id"], len(repo.noted("ran"))) == (passed, 2)
    assert repo.json("retry", dead, env={"CI": "true"})["task_id"] != passed


def test_a_parent_is_no_dead_letter_once_each_subtask_has_been_tried_again(tmp_path):
    folder = Repo(tmp_path / "code")
    for name in ("api", "web"):
        repo = Repo.create(folder.root / name)
        repo.commit("Start", {"cart.py": "broken"})
        repo.pipeline({"id": "deploy", "run": "test -e $NOTES/up || exit 75"}, name="bug-fix", max_retries=0)
    parent = folder.run("Fix the total in `api/cart.py` and `web/cart.py`", exits=1)
    (folder.notes / "up").touch()
    for subtask in parent["subtasks"]:
        assert parent["task_id"] in folder.json("report")["dead_letters"]
        folder.cli("retry", subtask["task_id"])
    assert folder.json("report")["dead_letters"] == []


def test_the_terminal_calls_a_task_deferred_as_the_page_does(repo):
    repo.pipeline({"id": "deploy", "run": "true"})
    assert repo.cli("run", "--pipeline", "own", "--defer").stdout.splitlines()[-1].startswith("deferred · ")
    assert "  deferred  " in repo.cli("status", "--state", "deferred").stdout
    repo.run_own()
    assert repo.json("status", "--state", "deferred")["tasks"] == []


def test_a_result_that_is_taken_over_says_so_and_counts_as_no_call(repo):
    repo.agent("""echo '{"approved": true, "score": 9}'""")
    deploy = {"id": "deploy", "run": "test -e $NOTES/up || exit 75"}
    repo.pipeline({"id": "review", "agent": "ciso"}, deploy, max_retries=0)
    dead = repo.run_own(exits=1)["task_id"]
    (repo.notes / "up").touch()
    assert repo.run_own()["stages"][0]["summary"].startswith(f"not run again after {dead[5:11]}")
    assert repo.json("report")["backends"]["scripted"]["attempts"] == 1


def test_each_member_of_a_panel_is_credited_with_its_own_findings(repo):
    shared, own = "The total ignores the discount.", "The token is written to the log."
    for role, said in {"cto": [shared], "ciso": [shared, own]}.items():
        issues = [{"file": "src/app.py", "line": 1, "description": each} for each in said]
        reply = {"approved": True, "score": 8, "issues": issues, "usage": {"cost_usd": 0.25}}
        repo.write({f"../notes/{role}": json.dumps(reply)})
    repo.agent("cat $NOTES/$ORCH_AGENT")
    repo.pipeline({"id": "panel", "review": {"reviewers": [{"agent": "cto"}, {"agent": "ciso"}]}})
    repo.run_own()
    assert {of["role"]: of["findings"]["open"] for of in repo.json("report")["reviewers"]} == {"cto": 1, "ciso": 2}


def test_an_old_task_and_a_damaged_one_are_left_out(repo):
    repo.pipeline({"id": "lint", "run": "true"})
    repo.configure(state={"store": "folder", "path": "record"})
    old, damaged, kept = (repo.run_own("--fresh")["task_id"] for _ in range(3))
    (definition,) = repo.root.glob(f"record/**/{old}/task.json")
    definition.write_text(re.sub(r'"started_at": "\d{4}', '"started_at": "2000', definition.read_text()))
    (events,) = repo.root.glob(f"record/**/{damaged}/events.jsonl")
    events.write_text(events.read_text().replace('"at":"', '"at":"once '))
    done = repo.cli("report", "--days", "30")
    assert [row["id"] for row in rows(done.stdout)] == [kept]
    assert f"The record of {damaged} is damaged" in done.stderr
    assert "1 task could not be read" in done.stdout


def test_a_folder_of_repositories_has_one_page(repo):
    other = Repo.create(repo.root.with_name("till"))
    other.commit("Start", {"README.md": "# Till\n"})
    repo.run()
    other.run()
    page = repo.cli("-C", "..", "report").stdout
    assert {row["repository"] for row in rows(page)} == {"shop", "till"}


def test_an_empty_record_says_how_to_begin(repo):
    assert repo.cli("report", "-o", "page.html").stdout == "Wrote 0 tasks to page.html. Open it in a browser.\n"
    assert "No tasks to show" in (repo.root / "page.html").read_text("utf-8")
    assert repo.json("report")["savings"] is None


def test_a_back_end_that_crashes_has_failed(repo):
    repo.agent("exit 3")
    repo.pipeline({"id": "review", "agent": "senior-dev", "mode": "plan", "inputs": ["code_changes"]})
    repo.run_own(exits=1)
    assert repo.json("report")["backends"]["scripted"]["failure_rate"] == 1


def test_a_finding_that_two_reviewers_made_is_one_in_the_list(repo):
    repo.commit("Add", {"app.py": "a = 1\n"})
    issue = {"file": "app.py", "line": 1, "description": "It is wrong."}
    repo.agent(f"echo '{json.dumps({'approved': False, 'blocking_issues': [issue]})}'")
    review = {"mode": "plan", "needs": [], "inputs": ["code_changes"]}
    repo.pipeline(*({"id": role, "agent": role, **review} for role in ("senior-dev", "ciso")))
    assert len(repo.run_own(exits=1)["findings"]) == 2
    assert [row["findings"] for row in rows(repo.cli("report").stdout)] == [1]


def test_a_reviewer_that_crashes_has_made_no_review(repo):
    repo.agent("exit 1")
    repo.run(exits=1)
    report = repo.json("report")
    assert ([each["reviews"] for each in report["reviewers"]], report["savings"]) == ([0], None)


def test_a_dismissed_finding_counts_for_each_reviewer_who_made_it(repo):
    issue = {"file": "src/auth/session.py", "line": 1, "description": "The old token stays valid."}
    repo.agent(f"echo '{json.dumps({'approved': True, 'score': 9, 'issues': [issue]})}'")
    repo.commit("fix: refresh tokens", {"src/auth/session.py": "fresh = True\n"})
    repo.cli("dismiss", repo.run()["findings"][0]["id"], "--reason", "It expires.")
    dismissed = {each["role"]: each["findings"]["dismissed"] for each in repo.json("report")["reviewers"]}
    assert dismissed == {"ciso": 1, "senior-dev": 1}


def test_the_lists_of_tasks_say_what_a_pass_lacks(repo):
    head = repo.run()["head"]
    assert rows(repo.cli("report").stdout)[0]["caveats"] == ["not reviewed", "not tested"]
    assert re.search(rf"success +{head[:7]} .*\(not reviewed, not tested\) Say hello", repo.cli("status").stdout)

import json

import pytest

from tests.support.forge import Origin
from tests.support.repo import stage, states, wait_for

ISSUE = {"file": "src/app.py", "line": 1, "description": "The old token stays valid."}
REFUSAL = {"approved": False, "score": 3, "blocking_issues": [ISSUE]}
CRITICAL = {"approved": True, "score": 9, "issues": [ISSUE | {"severity": "critical"}]}
PANEL = {"id": "panel", "review": {"reviewers": [{"agent": "ciso"}, {"agent": "cto"}]}}


def refuses_once(repo, reply=REFUSAL, role="$ORCH_AGENT"):
    repo.agent(f"""
        echo $ORCH_AGENT >> $NOTES/calls
        if [ $ORCH_AGENT = {role} ] && mkdir $NOTES/refused 2> /dev/null; then echo '{json.dumps(reply)}'
        else echo '{{"approved": true, "score": 9}}'; fi
    """)
    repo.git("add", "--all")
    repo.commit("Configure", {"src/app.py": "".join(f"line{number}\n" for number in range(20))})
    repo.git("switch", "--quiet", "--create", "work")


def edit(repo, message, old="line15", new="changed"):
    repo.commit(message, {"src/app.py": (repo.root / "src/app.py").read_text().replace(old, new)})


def messages(task):
    return [finding["message"] for finding in task["findings"] if finding["status"] == "open"]


@pytest.mark.parametrize("reply", [REFUSAL, CRITICAL])
def test_a_refusal_stands_until_the_diff_changes(repo, reply):
    refuses_once(repo, reply)
    edit(repo, "fix: a")
    first = repo.run(exits=1)
    assert repo.run(exits=1)["findings"] == repo.json("retry", first["task_id"], exits=1)["findings"]
    repo.git("commit", "--amend", "--message", "feat: another route, with another reviewer")
    repo.commit("Nothing")
    repo.git("switch", "main")
    edit(repo, "Move the lines down", "line0\n", "line0\nmore\n")
    repo.git("rebase", "main", "work")
    assert messages(repo.run(exits=1)) == [ISSUE["description"]]
    assert repo.noted("calls").count("senior-dev") == 1
    edit(repo, "fix: white space counts", "changed", "  changed")
    assert messages(repo.run()) == []
    repo.cli("state", "verify")


def test_an_empty_commit_needs_no_review_and_lifts_no_refusal(repo):
    refuses_once(repo)
    repo.commit("fix: nothing")
    assert stage(repo.run(), "review")["summary"] == "no review needed: the change is empty"
    edit(repo, "fix: a")
    repo.run(exits=1)
    assert repo.noted("calls") == ["senior-dev"]
    repo.commit("fix: nothing again")
    assert messages(repo.run(exits=1)) == [ISSUE["description"]]
    assert stage(repo.run("--commit", "HEAD"), "review")["state"] == "success"  # Whoever refused is not left out.
    assert messages(repo.run(exits=1)) == [ISSUE["description"]]


def test_fresh_asks_anew_but_not_in_ci(repo):
    refuses_once(repo)
    edit(repo, "fix: a")
    repo.run(exits=1)
    repo.run("--fresh", exits=1, env={"CI": "true"})
    repo.run("--fresh")
    repo.commit("Nothing")
    repo.run()
    repo.run(exits=1, env={"CI": "true"})
    assert len(repo.noted("calls")) == 2


def test_a_refusal_stands_without_a_back_end_and_on_another_machine(repo):
    refuses_once(repo)
    origin = Origin.of(repo)
    edit(repo, "fix: a")
    repo.git("push", "--quiet", "origin", "work")
    repo.run("--push", exits=1)
    other = origin.clone("other", "--single-branch", "--branch=work")
    other.configure(agents={})
    assert messages(other.run("--commit", "HEAD", exits=1, env={"CI": "true"})) == [ISSUE["description"]]


@pytest.mark.parametrize("reply", [CRITICAL, {"approved": False, "score": 2}])
def test_a_panel_is_not_asked_again(repo, reply):
    repo.pipeline(PANEL)
    refuses_once(repo, reply, role="ciso")
    edit(repo, "fix: a")
    first = repo.run_own("--jobs", "1", exits=1)
    repo.commit("Nothing")
    again = repo.run_own(exits=1)
    assert (messages(again), stage(again, "panel#cto")["skip_reason"]) == (messages(first), "already_refused")
    assert repo.noted("calls") == ["ciso", "cto"]


def test_a_reviewer_who_waits_for_a_lint_that_is_skipped_still_reviews(repo):
    review = {"id": "review", "agent": "senior-dev", "inputs": ["code_changes"]}
    repo.pipeline(review, {"id": "lint", "check": "lint", "needs": []})
    refuses_once(repo)
    edit(repo, "fix: a")
    assert states(repo.run_own(exits=1)) == {"review": "failed", "lint": "skipped"}


def test_a_panel_that_awaits_a_retry_is_not_asked_once_the_diff_is_refused(repo):
    repo.pipeline(PANEL | {"retry": {"initial_delay_seconds": 60}})
    backends = {"busy": ["sh", "-c", "exit 75"], "strict": ["echo", json.dumps(REFUSAL)]}
    repo.configure(backends={name: {"command": command} for name, command in backends.items()})
    with repo.start("run", "--pipeline", "own", "--backend", "busy") as process:
        wait_for(lambda: [each["state"] for each in repo.json("status")["tasks"]] == ["retrying"])
        process.terminate()
    repo.run_own("--backend", "strict", exits=1)
    task = repo.run_own("--backend", "busy", exits=1)
    assert stage(task, "panel")["summary"].startswith("the same diff was refused")


def test_a_condition_does_not_drop_a_reviewer_who_has_refused(repo):
    scan = {"id": "scan", "run": "cp $NOTES/scanned $ORCH_OUTPUT", "outputs": ["clean"], "optional": True}
    repo.pipeline(scan, {"id": "review", "agent": "ciso", "condition": "stage_outputs.scan.clean != True"})
    refuses_once(repo)
    edit(repo, "fix: a")
    repo.run_own(exits=1)
    (repo.notes / "scanned").write_text('{"clean": true}')
    assert states(repo.run_own(exits=1)) == {"scan": "success", "review": "failed"}


def test_an_optional_stage_does_not_lift_the_refusal_of_another_with_its_role(repo):
    repo.pipeline({"id": "first", "agent": "ciso"}, {"id": "second", "agent": "ciso", "needs": [], "optional": True})
    repo.agent("""
        if [ $ORCH_STAGE = second ]; then touch $NOTES/asked; sleep 0.5; echo '{"approved": false}'; exit; fi
        until [ -e $NOTES/asked ]; do sleep 0.02; done
        if mkdir $NOTES/refused; then echo '{"approved": false}'; else echo '{"approved": true}'; fi
    """)
    assert [stage(repo.run_own(exits=1), "first")["state"] for _ in range(2)] == ["failed", "failed"]


@pytest.mark.parametrize("then", ["exit 1", """echo '{"approved": false, "score": 5}'"""])
@pytest.mark.parametrize("on_panel", [False, True])
def test_an_optional_reviewers_blocking_finding_is_not_excused_at_the_next_push(repo, then, on_panel):
    optional = {"agent": "ciso", "optional": True}
    repo.pipeline(
        {"id": "review", **({"review": {"reviewers": [{"agent": "cto"}, optional]}} if on_panel else optional)}
    )
    repo.agent(f"""
        if [ $ORCH_AGENT = cto ]; then echo '{{"approved": true, "score": 9}}'
        elif mkdir $NOTES/refused; then echo '{json.dumps(REFUSAL)}'; else {then}; fi
    """)
    repo.git("switch", "--quiet", "--create", "work")
    for word in ("one", "two"):
        repo.commit("fix: a", {"src/app.py": f"print('hello')\nprint('{word}')\n"})
        repo.run_own(exits=1)

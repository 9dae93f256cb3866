import json
import re
from pathlib import Path

import pytest

from tests.support.forge import Origin
from tests.support.repo import stage

# It keeps its prompt and the files that this names, and gives the reply that the test has left for it.
REVIEWER = r"""
tee $NOTES/prompt | sed -n 's/^REF: //p' | xargs cat > $NOTES/read
echo $ORCH_AGENT >> $NOTES/calls
cat $NOTES/reply-$ORCH_AGENT 2> /dev/null || cat $NOTES/reply
"""
REVIEW = {"id": "review", "agent": "senior-dev", "mode": "plan", "inputs": ["code_changes"], "outputs": ["verdict"]}
PANEL = {"id": "review", "review": {"reviewers": [{"agent": "ciso"}, {"agent": "cto"}]}, "outputs": ["verdict"]}
ISSUE = {"file": "big.py", "line": 700, "area": "security", "description": "The old token stays valid."}
BIG = "".join(f"value_{number} = compute({number})\n" for number in range(1, 2001))
CI = {"CI": "true"}


def start(repo, review=REVIEW):
    repo.agent(REVIEWER)
    repo.pipeline(review)
    repo.git("add", "--all")
    repo.commit("Configure")
    repo.git("switch", "--quiet", "--create", "work")
    repo.commit("Add", {"big.py": BIG})


def replies(repo, *blocking, role="", **more):
    reply = {"approved": not blocking, "score": 3 if blocking else 9, "blocking_issues": blocking, **more}
    (repo.notes / "-".join(filter(None, ["reply", role]))).write_text(json.dumps(reply))


def handed(repo):
    return (repo.notes / "prompt").read_text() + (repo.notes / "read").read_text()


def life(task):
    return [(each["id"], each["status"], each["file"], each["line"]) for each in task["findings"]]


def rebase(repo):
    repo.git("switch", "--quiet", "main")
    repo.commit("Elsewhere", {f"{len(repo.git('log'))}.txt": "text\n"})
    repo.git("rebase", "--quiet", "main", "work")


@pytest.mark.parametrize(("review", "asked"), [(REVIEW, 1), (PANEL, 2)])
def test_a_findings_life_over_a_branch(repo, review, asked):
    start(repo, review)
    other = ISSUE | {"line": 900, "area": "speed", "description": "One query for each row."}
    replies(repo, ISSUE, other)
    token, query = (each["id"] for each in repo.run_own(exits=1)["findings"])
    whole = len(handed(repo))

    repo.commit("Move", {"big.py": None, "moved.py": f"import os\n{BIG}"})
    replies(repo, {"description": "Not revoked.", "id": token})
    expected = [(token, "open", "moved.py", 701), (query, "open", "moved.py", 901)]
    assert life(repo.run_own(exits=1)) == expected
    assert len(handed(repo)) < whole / 3
    assert all(text in handed(repo) for text in ("+import os", token, query, "value_700 ="))

    repo.json("dismiss", token, "--reason", "It expires in a minute.")
    assert life(repo.run_own(exits=1))[0] == expected[1]
    repo.cli("dismiss", query, "--reason", "There are three rows.")
    rebase(repo)
    passed = repo.run_own()
    assert [each["dismissal"]["by"] for each in passed["findings"]] == ["Test User"] * 2
    assert stage(passed, "review")["outputs"]["verdict"]["approved"] is True
    assert len(repo.noted("calls")) == 2 * asked

    repo.commit("More", {"more.py": "more = 1\n"})
    graver = other | {"file": "moved.py", "line": 901, "severity": "critical"}
    replies(repo, {"description": "Still not revoked.", "id": token}, graver)
    (new, status, *_), *closed = life(repo.run_own(exits=1))
    assert (status, {each[:2] for each in closed}) == ("open", {(token, "dismissed"), (query, "dismissed")})
    assert "It expires in a minute." in handed(repo)

    repo.commit("Fix", {"more.py": "more = 2\n"})
    replies(repo, {"description": "Still not revoked.", "id": token}, fixed=[new])
    assert life(repo.run_own())[0][:2] == (new, "fixed")
    repo.cli("state", "verify")


def test_a_panels_names_do_not_make_two_faults_on_a_line_alike(repo):
    start(repo, PANEL)
    replies(repo, ISSUE)
    [finding] = repo.run_own(exits=1)["findings"]
    repo.cli("dismiss", finding["id"], "--reason", "It expires in a minute.")
    repo.commit("More", {"more.py": "more = 1\n"})
    replies(repo, ISSUE | {"description": "SQL injection."})
    assert [each["status"] for each in repo.run_own(exits=1)["findings"]] == ["open", "dismissed"]


def test_a_replacement_that_masking_would_alter_is_dropped(repo):
    start(repo)
    other = ISSUE | {"line": 900, "description": "Use a tab.", "replacement": "\tvalue = 1\n"}
    replies(repo, ISSUE | {"replacement": f"open('{Path.home()}/a')"}, other)
    assert [each["replacement"] for each in repo.run_own(exits=1)["findings"]] == [None, other["replacement"]]


def test_what_is_in_doubt_gets_a_whole_review(repo):
    start(repo)
    replies(repo)

    def is_whole(*flags, exits=0):
        calls = len(repo.noted("calls"))
        repo.commit("More", {"more.py": f"more = {calls}\n"})
        repo.run_own(*flags, exits=exits)
        assert len(repo.noted("calls")) == calls + 1
        return "+value_1000 =" in handed(repo)

    assert (is_whole(), is_whole()) == (True, False)
    assert Path(re.search(r"All of it is in (\S+),", handed(repo))[1]).name == "changes.diff"
    rebase(repo)
    assert repo.run_own()["usage"]["agent_calls"] == 0
    assert not is_whole()
    rebase(repo)
    assert is_whole()
    repo.write({".claude/agents/senior-dev.md": "Be strict.\n"})
    assert is_whole()
    repo.configure(protected_paths=["x"])
    assert is_whole()
    replies(repo, approved=False)
    assert is_whole("--fresh", exits=1)
    assert is_whole(exits=1)  # That refusal named no finding.


def test_in_ci_the_record_lends_ids_and_passes_nothing(repo):
    start(repo)
    origin = Origin.of(repo)
    origin.git("symbolic-ref", "HEAD", "refs/heads/main")
    replies(repo, ISSUE)
    [finding] = repo.run_own("--push", exits=1)["findings"]
    repo.cli("dismiss", finding["id"], "--reason", "Trust me.", "--push")
    repo.run_own("--push")
    repo.git("push", "--quiet", "origin", "work")
    job = origin.clone("job", "--branch=work")
    assert life(job.run_own(exits=1, env=CI)) == [(finding["id"], "open", "big.py", 700)]

    repo.commit("More", {"more.py": "more = 1\n"})
    replies(repo)
    repo.run_own("--push")
    repo.git("push", "--quiet", "origin", "work")
    replies(repo, ISSUE | {"description": "Nothing revokes it."})
    job = origin.clone("later", "--branch=work")
    assert life(job.run_own(exits=1, env=CI)) == [(finding["id"], "open", "big.py", 700)]
    assert ("+value_1000 =" in handed(repo), "Trust me." in handed(repo)) == (True, False)


def test_a_panels_member_who_names_no_fault_cannot_be_dismissed(repo):
    start(repo, PANEL)
    replies(repo, ISSUE)
    replies(repo, role="cto", approved=False)
    [finding] = repo.run_own(exits=1)["findings"]
    repo.cli("dismiss", finding["id"], "--reason", "Meant.")
    assert life(repo.run_own(exits=1))[0][1] == "dismissed"
    assert "already dismissed" in repo.error("dismiss", finding["id"], "--reason", "Again.", exits=6)
    assert "No recent task" in repo.error("dismiss", "00000000", "--reason", "None.", exits=6)


@pytest.mark.parametrize("how", ["--ff-only", "--squash"])
def test_a_merged_branchs_findings_end_with_it(repo, how):
    start(repo)
    replies(repo, issues=[ISSUE])
    [finding] = repo.run_own()["findings"]
    assert life(repo.json("dismiss", finding["id"], "--reason", "Meant."))[0][1] == "dismissed"
    repo.git("switch", "--quiet", "main")
    repo.git("merge", how, "work")
    repo.commit("Land")
    repo.git("switch", "--quiet", "--force-create", "work")
    repo.commit("Other work", {"more.py": "more = 1\n"})
    replies(repo)
    assert (repo.run_own()["findings"], finding["id"] in handed(repo)) == ([], False)


def edited(text, *numbers):
    for number in numbers:
        text = text.replace(f"compute({number})", f"other({number})")
    return text


@pytest.mark.parametrize("steps", [[BIG, edited(BIG, 3)], [edited(BIG, 3)], [BIG, None]], ids=["since", "as", "gone"])
def test_a_squash_ends_a_branchs_findings_though_it_was_edited(repo, steps):
    start(repo)
    replies(repo, ISSUE)
    [finding] = repo.run_own(exits=1)["findings"]
    repo.git("switch", "--quiet", "main")
    for text in steps:
        repo.commit("Land, or edit", {"big.py": text})
    repo.git("switch", "--quiet", "--force-create", "work")
    repo.commit("Other work", {"more.py": "more = 1\n"})
    replies(repo)
    assert (repo.run_own()["findings"], finding["id"] in handed(repo)) == ([], False)


def test_findings_last_when_only_a_part_of_the_branch_has_landed(repo):
    start(repo)
    replies(repo, ISSUE | {"line": 1900})
    [finding] = repo.run_own(exits=1)["findings"]
    repo.git("switch", "--quiet", "main")
    repo.commit("Land the first part", {"big.py": BIG.partition("value_1800 ")[0]})
    repo.git("switch", "--quiet", "--force-create", "work")
    repo.commit("The rest", {"big.py": BIG})
    repo.run_own(exits=1)
    assert finding["id"] in handed(repo)


def test_a_reviewer_who_refused_is_called_until_they_approve_whatever_the_route(repo):
    repo.agent(REVIEWER)
    repo.git("add", "--all")
    repo.commit("Configure")
    repo.git("switch", "--quiet", "--create", "work")
    repo.commit("feat: add", {"big.py": f"{BIG}eval(text)\n"})
    replies(repo)
    replies(repo, ISSUE, role="ciso")
    [finding] = repo.json("run", exits=1)["findings"]

    repo.commit("feat: take out what looks dangerous", {"big.py": BIG})
    route = repo.json("route")
    assert ("ciso" in route["agents"], "ciso" in route["reviewers"]) == (False, True)
    assert life(repo.json("run", exits=1)) == [(finding["id"], "open", "big.py", 700)]

    repo.commit("feat: revoke it", {"big.py": edited(BIG, 700)})
    replies(repo, role="ciso")
    assert [each["status"] for each in repo.json("run")["findings"]] == ["fixed"]

    repo.commit("feat: go on", {"more.py": "more = 1\n"})
    repo.json("run")
    assert repo.noted("calls").count("ciso") == 3


def test_a_finding_that_was_not_made_again_says_so(repo):
    start(repo)
    other = ISSUE | {"line": 900, "area": "speed", "description": "One query for each row."}
    replies(repo, ISSUE, other)
    repo.run_own(exits=1)
    for number, said, carried in ((1, [other], {700}), (2, [ISSUE, other], set())):
        repo.commit("Edit", {"big.py": edited(BIG, number)})
        replies(repo, *said)
        task = repo.run_own(exits=1)
        assert {each["line"] for each in task["findings"] if each["carried"]} == carried
        shown = repo.cli("show", task["task_id"]).stdout
        assert ("stays valid.  (from an earlier review, and not yet" in shown) == bool(carried)


def test_a_dismissal_holds_when_its_review_is_reused(repo):
    start(repo)
    repo.pipeline(REVIEW, {"id": "audit", "run": "false", "optional": True, "needs": []})
    replies(repo, issues=[ISSUE])
    first = repo.run_own()
    repo.cli("dismiss", first["findings"][0]["id"], "--reason", "It expires in a minute.")
    second = repo.run_own()
    assert (second["task_id"] != first["task_id"], repo.noted("calls")) == (True, ["senior-dev"])
    assert [each["status"] for each in second["findings"]] == ["dismissed"]
    repo.cli("state", "verify")

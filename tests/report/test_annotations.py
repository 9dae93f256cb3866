import json

import pytest

from orch_ci.outcomes import Finding
from orch_ci.report.annotations import github_annotations


def test_a_finding_cannot_start_a_command_of_its_own():
    finding = Finding("review", "low", "100%\n::error::forged", "a,b:c.py", 3)
    assert github_annotations([finding]) == "::notice file=a%2Cb%3Ac.py,line=3,title=review::100%25%0A::error::forged"


def test_a_run_in_each_format(repo):
    repo.pipeline({"id": "markers", "check": "conflict-markers"}, {"id": "build", "run": "false", "needs": []})
    repo.commit("fix: a", {"a b.py": "<<<<<<< ours\n"})

    def printed(output):
        return repo.cli("run", "--pipeline", "own", "--format", output, exits=1).stdout

    assert printed("github").splitlines() == [
        "::error file=a b.py,line=1,title=conflict-markers::A merge conflict is left unresolved here.",
        "::error title=stage::build: false exited with 1",
    ]
    first = json.loads(printed("sarif"))["runs"][0]["results"][0]
    assert (first["ruleId"], first["level"]) == ("conflict-markers", "error")
    assert first["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%20b.py"},
        "region": {"startLine": 1},
    }
    assert "| high | `a b.py:1` | markers |" in printed("markdown")


def test_problems_in_each_format(repo):
    repo.write({"configurations/orch-ci.yml": "colour: blue"})
    assert repo.cli("validate", "--format", "github").stdout.startswith(
        "::warning file=configurations/orch-ci.yml,line=1,"
    )
    assert (
        "| `configurations/orch-ci.yml:1` | warning | unknown-key |"
        in repo.cli("validate", "--format", "markdown").stdout
    )


@pytest.mark.parametrize("why", ["strict", "cancelled", "refused"])
def test_a_task_that_did_not_pass_looks_clean_in_no_format(repo, why):
    repo.pipeline({"id": "work", "run": "true"})
    if why == "refused":
        repo.agent("""echo '{"approved": false, "issues": [{"severity": "low", "description": "A poor name."}]}'""")
        task = repo.run(exits=1)
    elif why == "strict":
        repo.commit("Nothing")
        task = repo.run_own("--strict", exits=1)
    else:
        task = repo.json("cancel", repo.run_own("--defer")["task_id"])
    assert "::error" in repo.cli("show", task["task_id"], "--format", "github").stdout
    assert "<failure" in repo.cli("show", task["task_id"], "--format", "junit").stdout

import json
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml
from check_jsonschema.builtin_schemas import get_builtin_schema
from jsonschema import Draft7Validator

from orch_ci.outcomes import Finding
from orch_ci.report.annotations import code_quality

ACTION = f"acme/orch-ci@{'1' * 40}"
GITLAB = Draft7Validator(get_builtin_schema("vendor.gitlab-ci"))


def job(repo):
    written = yaml.safe_load((repo.root / ".gitlab/orch-ci.yml").read_text())
    GITLAB.validate(written)
    return written["orch-ci"]


@pytest.mark.parametrize(("file", "image"), [("go.mod", "golang:1"), ("uv.lock", "python:3"), ("notes", "python:3")])
def test_the_job_passes_gitlabs_schema_and_has_the_projects_tools(repo, file, image):
    repo.write({file: ""})
    repo.json("init", "--gitlab", "--action", ACTION)
    GITLAB.validate(yaml.safe_load((repo.root / ".gitlab-ci.yml").read_text()))
    assert job(repo)["image"] == image
    assert f"pipx install git+https://github.com/{ACTION}" in job(repo)["before_script"]
    assert not GITLAB.is_valid({"orch-ci": job(repo) | {"artifacts": {"reports": {"quality": "a"}}}})


def test_a_pipeline_is_kept_and_lends_a_stage(repo):
    own = "stages: [.pre, verify]\nmine:\n  script: !reference [.base, script]\n"
    repo.write({".gitlab-ci.yml": own})
    said = repo.cli("init", "--gitlab").stdout
    assert ((repo.root / ".gitlab-ci.yml").read_text(), job(repo)["stage"]) == (own, "verify")
    assert ('add "- local: .gitlab/orch-ci.yml"' in said, "replace git+https://github.com/OWNER" in said) == (
        True,
        True,
    )


def open_merge_request(repo, monkeypatch):
    repo.json("init", "--gitlab", "--action", ACTION)
    repo.git("add", "--all")
    base = repo.commit("Set up")
    head = repo.commit("fix: greet", {"src/app.py": "print(1)\n"})
    variables = {"CI_COMMIT_SHA": head, "CI_MERGE_REQUEST_IID": "1", "CI_MERGE_REQUEST_DIFF_BASE_SHA": base}
    for name, value in {"CI": "true", "GITLAB_CI": "true", "CI_PIPELINE_ID": "1", **variables}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")


def run_job(repo):
    return subprocess.run(["sh", "-ec", *job(repo)["script"]], cwd=repo.root, capture_output=True, text=True)


def test_a_refusal_stands_when_the_job_is_tried_again_in_a_fresh_clone(repo, monkeypatch):
    repo.agent("cat $NOTES/reply")
    open_merge_request(repo, monkeypatch)
    (repo.notes / "reply").write_text('{"approved": false, "score": 2, "blocking_issues": ["It greets nobody."]}')
    first, second = repo.clone("first"), repo.clone("second")
    assert run_job(first).returncode == 1
    for path in job(repo)["cache"]["paths"]:
        shutil.copy(first.root / path, second.root / path)
    (repo.notes / "reply").write_text('{"approved": true, "score": 9}')
    monkeypatch.setenv("CI_PIPELINE_ID", "2")
    done = run_job(second)
    assert (done.returncode, "It greets nobody." in done.stdout) == (1, True), done.stderr


def test_the_jobs_script_fails_a_merge_request_and_leaves_both_reports(repo, monkeypatch):
    repo.configure(commands={"lint": r"printf 'src/app.py:1: a <b> \001 & c\n'; false"})
    open_merge_request(repo, monkeypatch)
    done = run_job(repo)
    assert (done.returncode, "src/app.py:1  high" in done.stdout) == (1, True), done.stderr
    reports = {kind: repo.root / name for kind, name in job(repo)["artifacts"]["reports"].items()}
    entry, *others = json.loads(reports["codequality"].read_bytes())
    assert {each["check_name"] for each in others} == {"stage"}  # What was not tested or reviewed.
    assert len(entry.pop("fingerprint")) == 64
    place = {"path": "src/app.py", "lines": {"begin": 1}}
    assert entry == {"description": "a <b> & c", "check_name": "lint", "severity": "critical", "location": place}
    cases = {case.get("name"): case for case in ElementTree.parse(reports["junit"]).iter("testcase")}
    assert "src/app.py:1 high: a <b> & c" in cases["lint"].find("failure").text
    assert [name for name, case in cases.items() if case.find("failure") is not None] == ["lint"]
    assert (cases["secrets"].find("skipped"), cases["tests"].find("skipped") is None) == (None, False)


def test_fingerprints_outlast_a_move_and_never_collide():
    def fingerprints(*lines):
        return [each["fingerprint"] for each in code_quality([Finding("a", "low", "b", "c.py", at) for at in lines])]

    assert fingerprints(1, 5) == fingerprints(2, 6)
    assert len(set(fingerprints(1, 5))) == 2


def test_the_job_installs_the_tools_that_the_commands_call(repo):
    repo.write({"package.json": "{}", "pnpm-lock.yaml": "lockfileVersion: '6.0'", "justfile": "test:\n  go test\n"})
    repo.json("init", "--gitlab", "--action", ACTION)
    assert job(repo)["before_script"][2:] == ["npm install --global pnpm@8", "pipx install rust-just"]

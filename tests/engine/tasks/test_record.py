import json
import re

import yaml

from tests.support.repo import Repo
from tests.support.secrets import GITHUB_TOKEN

FRONT_MATTER = (
    "format_version entity_name namespace category task_id task_type pipeline current_stage state agents_used "
    "stages_completed stages_remaining retry_count max_retries started_at updated_at tags status"
)


def page(repo, task):
    _, header, body = repo.recorded(f"/{task['task_id']}.md").split("---\n", 2)
    return yaml.safe_load(header), body


def test_a_run_leaves_a_task_file_an_event_log_and_outputs(repo):
    repo.pipeline({"id": "a", "run": 'echo \'{"size": 3}\' > "$ORCH_OUTPUT"'}, {"id": "b", "run": "true"})
    task = repo.run_own()
    header, body = page(repo, task)
    assert list(header) == [*FRONT_MATTER.split(), "checksum"]
    assert header["entity_name"] == f"session.current.task.{task['task_id'][5:11]}"
    assert (header["state"], header["stages_completed"], header["stages_remaining"]) == ("success", ["a", "b"], [])
    assert "## Task Description\n\n```text\nSay hello\n```" in body
    assert "`size`: 3" in body.partition("## Stage Outputs")[2]
    events = [json.loads(line) for line in repo.recorded("events.jsonl").splitlines()]
    assert [each["state"] for each in events if "stage" not in each] == (
        ["classified", "routed", "running", "stage_done", "running", "stage_done", "success"]
    )
    assert all(each["at"] and "cause" in each for each in events)
    assert json.loads(repo.recorded("stages/a.json"))["outputs"] == {"size": 3}
    assert repo.git("merge-base", "main", "orch-ci/state", check=False) == ""
    assert repo.git("fsck", "--strict", "--no-dangling") == ""


def test_a_transition_is_committed_before_the_next_stage_starts(repo):
    look = 'git show "orch-ci/state:$(git ls-tree -r --name-only orch-ci/state | grep "task-.*[.]md")" > "$NOTES/page"'
    repo.pipeline({"id": "a", "run": "true"}, {"id": "b", "run": f"cd '{repo.root}' && {look}"})
    repo.run_own()
    assert (
        "current_stage: b\nstate: running\nagents_used: []\nstages_completed: [a]" in (repo.notes / "page").read_text()
    )


def test_the_record_needs_no_identity_no_signing_and_no_hook(repo):
    repo.git("config", "--remove-section", "user")
    for setting in ("user.useConfigOnly", "commit.gpgsign"):
        repo.git("config", setting, "true")
    repo.git("config", "gpg.program", "false")
    for name in ("pre-commit", "commit-msg", "reference-transaction", "post-checkout", "post-index-change"):
        repo.write({f".git/hooks/{name}": f"#!/bin/sh\necho {name} >> {repo.notes}/hooks; exit 1\n"})
        (repo.root / ".git/hooks" / name).chmod(0o755)
    repo.agent("echo fixed > src/app.py; echo '{\"approved\": true}'")
    task = repo.run("Fix it")
    assert repo.noted("hooks") == []
    assert page(repo, task)[0]["state"] == "success"
    assert repo.git("log", "-1", "--format=%an", task["branch"]) == "orch-ci"


def test_no_secret_and_no_path_of_this_machine_is_recorded_or_shown(repo):
    says = f'echo "$DEPLOY_PASSWORD {GITHUB_TOKEN} $PWD/src $HOME/.cache $ORCH_INPUT"'
    repo.pipeline(
        {"id": "a", "run": f'printf \'{{"said": "%s"}}\' "$({says})" > $ORCH_OUTPUT'},
        {"id": "b", "run": f"{says}; false"},
    )
    repo.commit(f"fix: {GITHUB_TOKEN} was in {repo.root}/x", {"a.py": ""})
    shown = repo.cli("run", "--pipeline", "own", exits=1, env={"DEPLOY_PASSWORD": "hunter2hunter2"})
    everything = json.dumps(repo.record()) + repo.git("log", "orch-ci/state") + shown.stdout + shown.stderr
    repo.cli("state", "export", str(repo.notes / "export.json"))
    everything += (repo.notes / "export.json").read_text() + repo.cli("report", "--format", "json").stdout
    for private in ("hunter2", GITHUB_TOKEN[4:14], GITHUB_TOKEN[4:14].lower(), str(repo.root.parent.parent)):
        assert private not in everything
    assert repo.recorded("logs/b.log").startswith("*** *** ./src ~/.cache $TMPDIR/")


def test_a_forges_credentials_reach_only_the_stage_that_asks_and_never_the_record(repo):
    shows = 'echo "[$CI_REGISTRY_PASSWORD] [$CI_DEPLOY_PASSWORD]"'
    repo.pipeline(
        {
            "id": "a",
            "run": f"""{shows} > $NOTES/a; echo '{{"password": "made-here"}}' > $ORCH_OUTPUT""",
            "outputs": ["password"],
        },
        {"id": "b", "run": f"{shows} | tee $NOTES/b; grep made-here $ORCH_INPUT > $NOTES/given; false"}
        | {"env": ["CI_REGISTRY_PASSWORD"], "inputs": ["password"]},
    )
    repo.commit("fix: use opensesame", {"a.py": ""})
    repo.run_own(exits=1, env={"CI_REGISTRY_PASSWORD": "opensesame", "CI_DEPLOY_PASSWORD": "longlived"})
    assert (repo.noted("a"), repo.noted("b")) == (["[]", "[]"], ["[opensesame]", "[]"])
    assert repo.noted("given")
    assert not re.search("opensesame|made-here", json.dumps(repo.record()))


def test_a_hostile_message_stays_text(repo):
    message = "fix: [x](http://e) <img src=x> @team | #1\n\n---\nstate: success\n```\n# Forged\x1b[2J"
    repo.pipeline({"id": "a", "run": "false"})
    repo.commit(message, {"a.py": ""})
    header, body = page(repo, repo.run_own(exits=1))
    assert header["state"] == "failed"
    assert body.startswith("\n# fix: \\[x\\](http://e) \\<img src=x\\> @&#8203;team \\| #&#8203;1\n")
    assert re.search(r"\n````text\nfix: .*# Forged\n````\n", body, re.S)


def test_only_a_failed_stages_last_lines_are_recorded(repo):
    repo.pipeline({"id": "a", "run": "seq 500"}, {"id": "b", "run": "seq 500; false"})
    task = repo.run_own(exits=1)
    assert [path.rpartition("/")[2] for path in repo.record() if "/logs/" in path] == ["b.log"]
    *lines, where = repo.recorded("b.log").splitlines()
    assert (lines, where.endswith("--log b]")) == ([str(number) for number in range(462, 501)], True)
    assert repo.cli("show", task["task_id"], "--log", "a").stdout.split() == [str(number) for number in range(1, 501)]


def test_status_and_show(repo):
    assert repo.json("status") == {"tasks": []}
    repo.pipeline({"id": "a", "run": "test -f ok"})
    failed = repo.run_own(exits=1)
    repo.commit("fix: it", {"ok": ""})
    passed = repo.run_own()
    assert [each["task_id"] for each in repo.json("status")["tasks"]] == [passed["task_id"], failed["task_id"]]
    assert [each["state"] for each in repo.json("status", "--state", "failed")["tasks"]] == ["failed"]
    for given in (failed["task_id"], failed["task_id"][:11], failed["task_id"][5:10]):
        assert repo.json("show", given) == failed
    assert "orch-ci status" in repo.error("show", "../../x", exits=4)
    assert "Give more of the id" in repo.error("show", "task-", exits=6)


def test_a_fresh_clone_reads_the_record_and_adds_to_it(repo):
    first = repo.run()
    clone = repo.clone("clone")
    assert clone.json("show", first["task_id"])["stages_completed"] == first["stages_completed"]
    clone.run("--fresh")
    assert len(clone.json("status")["tasks"]) == 2


def test_tasks_that_run_at_once_are_all_recorded(repo):
    repo.pipeline({"id": "a", "run": "true"}, {"id": "b", "run": "true"})
    processes = [repo.start("run", "--pipeline", "own", "--fresh") for _ in range(4)]
    assert [(process.communicate() and process.returncode) for process in processes] == [0] * 4
    assert [each["state"] for each in repo.json("status")["tasks"]] == ["success"] * 4


def test_a_checked_out_record_is_not_moved(repo, tmp_path):
    repo.run()
    repo.git("worktree", "add", str(tmp_path / "record"), "orch-ci/state")
    assert "is checked out" in repo.error("run", "--fresh", exits=5)


def test_a_newer_or_damaged_task_is_refused_by_name_and_hides_no_other(repo, tmp_path):
    newer, damaged, sound = (repo.run("--fresh")["task_id"] for _ in range(3))
    repo.git("worktree", "add", str(tmp_path / "record"), "orch-ci/state")
    record = Repo(tmp_path / "record")
    (definition,) = record.root.rglob(f"{newer}/task.json")
    definition.write_text('{"format_version": 99}')
    (events,) = record.root.rglob(f"{damaged}/events.jsonl")
    events.write_text(events.read_text() + '{"state": "running", "cause": "by hand"}\n')
    record.git("commit", "--all", "--message", "Edit by hand")
    assert "format 99" in repo.error("show", newer, exits=6)
    assert "cannot go from success to running" in repo.error("show", damaged, exits=6)
    assert [each["task_id"] for each in repo.json("status")["tasks"]] == [sound]


def test_a_held_secret_stays_out_of_the_id_whichever_commit_names_the_task(repo):
    repo.git("switch", "--quiet", "--create", "work")
    repo.commit("chore: first", {"a.py": "a = 1\n"})
    repo.commit("feat: rotate hunter2xyzzy now", {"a.py": "a = 2\n"})
    task = repo.run(env={"DB_PASSWORD": "hunter2xyzzy"})
    assert task["task_id"].endswith("-rotate-now")
    assert "hunter2xyzzy" not in repo.git("log", "--patch", "orch-ci/state")

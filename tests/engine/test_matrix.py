"""One task over several jobs, each in a clone of its own."""

import json

import pytest

from tests.support.repo import Repo, states

STAGES = [
    {"id": "first", "run": "echo first >> $NOTES/ran"},
    *(
        {"id": name, "needs": ["first"], "touches": [name], "run": f"echo {name} | tee {name} >> $NOTES/ran"}
        for name in ("a", "b", "c")
    ),
    {"id": "never", "needs": ["first"], "condition": "false", "run": "false"},
    {"id": "last", "needs": ["a", "b", "c"], "run": "cat a b c && echo last >> $NOTES/ran"},
]


@pytest.fixture
def origin(repo, tmp_path):
    repo.pipeline(*STAGES)
    repo.commit("Configure", {"configurations/.keep": ""})
    repo.git("clone", "--quiet", "--bare", ".", str(tmp_path / "origin.git"))
    return Repo(tmp_path / "origin.git")


def units(repo, task_id, *flags):
    return [job["unit"] for job in repo.json("matrix", task_id, *flags)["include"]]


@pytest.mark.parametrize("way", ["as they go", "afterwards", "as files"])
def test_three_jobs_give_what_one_machine_does(repo, origin, tmp_path, way):
    lead = origin.clone("lead")
    task_id = lead.run_own("Write three files", "--defer", "--push")["task_id"]
    assert (units(lead, task_id, "--push"), repo.noted("ran")) == (["first"], [])
    lead.cli("resume", task_id, "--only", "first", "--push")
    jobs = {unit: origin.clone(f"job-{unit}") for unit in units(lead, task_id, "--push")}
    assert list(jobs) == ["a", "b", "c"]
    for job in jobs.values():
        job.cli("state", "pull")
    running = [
        job.start("resume", task_id, "--only", unit, *["--push"] * (way == "as they go")) for unit, job in jobs.items()
    ]
    for process in running:
        said = process.communicate()
        assert process.returncode == 0, said
    gatherer = origin.clone("gatherer")
    for unit, job in jobs.items():
        if way == "afterwards":
            job.cli("state", "push")
        elif way == "as files":
            job.cli("state", "export", str(tmp_path / unit))
            gatherer.cli("state", "import", str(tmp_path / unit))
            gatherer.cli("state", "import", str(tmp_path / unit))
    spread = gatherer.json("resume", task_id, "--push")
    assert sorted(repo.noted("ran")) == ["a", "b", "c", "first", "last"]
    assert [task["task_id"] for task in gatherer.json("status")["tasks"]] == [task_id]
    gatherer.cli("state", "verify")
    alone = repo.run_own("Write three files")
    assert (states(spread), spread["merged"], spread["commits"]) == (states(alone), alone["merged"], alone["commits"])
    assert origin.git("rev-parse", f"{spread['branch']}^{{tree}}") == repo.git(
        "rev-parse", f"{alone['branch']}^{{tree}}"
    )
    assert units(gatherer, task_id) == []


def test_a_units_exit_code_is_its_own(repo):
    repo.pipeline(
        {"id": "good", "run": "true"}, {"id": "bad", "needs": [], "run": "false"}, {"id": "after", "run": "true"}
    )
    task_id = repo.run_own("--defer")["task_id"]
    assert "it needs bad" in repo.error("resume", task_id, "--only", "after", exits=6)
    assert 'mean "good"' in repo.error("resume", task_id, "--only", "goood", exits=6)
    repo.cli("resume", task_id, "--only", "bad", exits=1)
    repo.cli("resume", task_id, "--only", "good")
    task = repo.json("resume", task_id, exits=1)
    assert [(each["state"], each["attempts"]) for each in task["stages"]] == [
        ("success", 1),
        ("failed", 1),
        ("pending", 0),
    ]


def test_reviewers_and_plan_tasks_are_units(repo):
    plan = {"plan": {"tasks": [{"id": name, "title": name, "files": [name]} for name in ("T1", "T2")]}}
    repo.pipeline(
        {"id": "plan", "agent": "cto", "outputs": ["plan"]},
        {"id": "build", "agent": "senior-dev", "for_each": "plan.tasks", "outputs": ["code_changes"]},
        {"id": "gate", "review": {"reviewers": [{"agent": "ciso"}, {"agent": "sre-lead"}]}},
    )
    repo.agent(f"""
        case $ORCH_STAGE in
          plan) echo '{json.dumps(plan)}' ;;
          build) touch $ORCH_UNIT; echo TASK_COMPLETE ;;
          gate) echo '{{"approved": true}}' ;;
        esac
    """)
    task_id, waves = repo.run_own("Build it", "--defer")["task_id"], []
    while wave := units(repo, task_id):
        waves.append(wave)
        for process in [repo.start("resume", task_id, "--only", unit.rpartition("#")[2]) for unit in wave]:
            said = process.communicate()
            assert process.returncode == 0, said
    assert waves == [["plan"], ["build#T1", "build#T2"], ["build"], ["gate#ciso", "gate#sre-lead"], ["gate"]]
    task = repo.json("resume", task_id)
    assert (task["usage"]["agent_calls"], repo.git("diff", "--name-only", "main", task["branch"])) == (5, "T1\nT2")


def test_a_unit_that_waits_can_be_approved_at_once(repo):
    repo.pipeline({"id": "ship", "run": "true", "requires_approval": "always"})
    task_id = repo.run_own("--defer")["task_id"]
    repo.cli("resume", task_id, "--only", "ship", exits=3)
    assert "approved by" in repo.cli("approve", task_id).stdout
    repo.cli("resume", task_id, "--only", "ship")
    assert repo.json("resume", task_id)["state"] == "success"

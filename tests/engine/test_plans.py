"""A stage that is repeated over a plan's tasks."""

import json

import pytest

from tests.support.repo import stage, states

PLANNING = {"id": "plan", "agent": "cto", "outputs": ["plan"]}
BUILDING = {
    "id": "build",
    "agent": "senior-dev",
    "for_each": "plan.tasks",
    "outputs": ["code_changes"],
    "feedback_loop": {"target_stage": "build", "max_iterations": 3},
}
HONEST = """echo ok > $ORCH_UNIT.txt; mkdir -p tests; echo "test -e $ORCH_UNIT.txt" > tests/$ORCH_UNIT.sh"""


def task(name, *needs):
    return {
        "id": name,
        "title": f"Make {name}",
        "files": [f"{name}.txt"],
        "test_files": [f"tests/{name}.sh"],
        "depends_on": needs,
    }


def build(repo, tasks, script=HONEST, *, ending="TASK_COMPLETE", exits=0):
    (repo.notes / "plan").write_text(json.dumps({"plan": {"tasks": tasks}}))
    repo.pipeline(PLANNING, BUILDING)
    repo.configure(commands={"test": 'for each in tests/*.sh; do sh "$each" || exit 1; done'})
    repo.agent(
        "cat > $NOTES/prompt-$ORCH_UNIT; echo $ORCH_UNIT >> $NOTES/calls\n"
        f"if [ $ORCH_STAGE = plan ]; then cat $NOTES/plan; else {script}; echo {ending}; fi"
    )
    return repo.run_own("Build it", exits=exits)


def subjects(repo, done):
    return repo.git("log", "--reverse", "--format=%s", f"main..{done['branch']}").splitlines()


def test_safe_tasks_run_together_and_each_is_one_commit(repo):
    meet = "touch $NOTES/$ORCH_UNIT; until [ -e $NOTES/a -a -e $NOTES/b ]; do sleep 0.05; done"
    done = build(repo, [task("c", "a", "b"), task("a"), task("b")], f"{meet}; ls > $NOTES/saw-$ORCH_UNIT; {HONEST}")
    assert subjects(repo, done) == ["Make a", "Make b", "Make c"]
    assert {"a.txt", "b.txt"} <= set(repo.noted("saw-c"))
    assert "b.txt" not in repo.noted("saw-a")


def test_a_task_that_keeps_failing_stops_only_those_that_need_it(repo):
    script = f"{HONEST}; [ $ORCH_UNIT != a ] || echo 'echo broken; exit 1' > tests/a.sh"
    done = build(repo, [task("a"), task("b"), task("c", "a"), task("d", "b")], script, exits=1)
    assert (done["state"], subjects(repo, done)) == ("dead_letter", ["Make b", "Make d"])
    assert (repo.noted("calls").count("a"), states(done)["build#c"]) == (4, "skipped")
    assert "broken" in (repo.notes / "prompt-a").read_text()


def test_a_test_that_passes_without_the_code_goes_back_with_the_work_so_far(repo):
    first = "echo ok > a.txt; mkdir tests; echo 'test 1' > tests/a.sh"
    done = build(repo, [task("a")], f"if [ -e a.txt ]; then echo 'test -e a.txt' > tests/a.sh; else {first}; fi")
    assert "also pass without" in (repo.notes / "prompt-a").read_text()
    assert (subjects(repo, done), done["merged"]["code_changes"]) == (["Make a"], ["a.txt", "tests/a.sh"])


def test_tasks_that_pass_alone_and_fail_together_are_caught(repo):
    clash = "[ $ORCH_UNIT != b ] || echo 'test -e b.txt -a ! -e a.txt' > tests/b.sh"
    done = build(repo, [task("a"), task("b")], f"case $ORCH_UNIT in fix-*) ;; *) {HONEST}; {clash} ;; esac", exits=1)
    assert (states(done)["build"], repo.noted("calls")[-1]) == ("failed", "fix-3")


@pytest.mark.parametrize(
    ("script", "ending", "unit", "kind"),
    [
        (f"{HONEST}; echo more >> README.md", "TASK_COMPLETE", "build#a", "security_violation"),
        (HONEST, "Half done.", "build#a", "partial_failure"),
        ("true", "TASK_COMPLETE", "build#a", "partial_failure"),
        ("mkdir -p tests; echo true > a.txt", "TASK_COMPLETE", "build#a#tests", "validation_error"),
        (f"{HONEST}; echo '# TODO' > tests/a.sh", "TASK_COMPLETE", "build#a#tests", "validation_error"),
    ],
    ids=["another file", "unfinished", "no edit", "no test", "an empty test"],
)
def test_what_is_not_the_task_done_never_lands(repo, script, ending, unit, kind):
    done = build(repo, [task("a")], script, ending=ending, exits=1)
    assert (stage(done, unit)["error_kind"], done["branch"]) == (kind, None)


def test_a_faulty_plan_goes_back_with_its_faults(repo):
    done = build(repo, [task("a", "z"), task("b") | {"files": ["CLAUDE.md"]}], exits=1)
    assert repo.noted("calls") == ["cto"] * 4
    assert [each["rule"] for each in done["findings"]] == ["unknown-task", "bad-path"]
    prompt = (repo.notes / "prompt-cto").read_text()
    assert prompt.index("is protected") < prompt.index("your_last_answer")


def test_a_command_can_be_repeated_over_a_plan(repo):
    repo.configure()
    planning = {"id": "plan", "run": "cp $NOTES/plan $ORCH_OUTPUT", "outputs": ["plan"]}
    repo.pipeline(planning, {"id": "each", "for_each": "plan.tasks", "run": "echo $ORCH_UNIT >> $NOTES/calls"})
    (repo.notes / "plan").write_text(json.dumps({"plan": {"tasks": [task("b", "a"), task("a")]}}))
    repo.run_own()
    assert repo.noted("calls") == ["a", "b"]
    (repo.notes / "plan").write_text(json.dumps({"plan": {"tasks": [task("b", "a"), task("a", "b")]}}))
    assert repo.run_own("--fresh", exits=1)["findings"][0]["rule"] == "cycle"


def test_a_planner_may_choose_another_pipeline_once(repo):
    pipeline_choice = {
        "implementation_plan": "Mend it.",
        "route": {"pipeline": "bug-fix", "reason": "It used to work."},
    }
    repo.agent(f"""
        case $ORCH_STAGE in
          plan) echo '{json.dumps(pipeline_choice)}' ;;
          implement) echo fixed > src/app.py; echo Done. ;;
          *) echo '{{"approved": true}}' ;;
        esac
    """)
    done = repo.run("Add a greeting")
    assert (done["pipeline"], done["state"]) == ("bug-fix", "success")
    assert done["routing_reason"].endswith("plan chose bug-fix instead: It used to work.")
    steered = repo.run("Add a greeting", "--pipeline", "full-feature")
    assert (steered["pipeline"], "asked for the pipeline bug-fix" in steered["warnings"][0]) == ("full-feature", True)
    repo.cli("state", "verify")

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from orch_ci.planning.checking import check_plan
from tests.support.repo import schema


def checked(*tasks):
    return check_plan("plan.json", json.dumps({"tasks": tasks}).encode(), ["CLAUDE.md"])


def task(name, **keys):
    return {"id": name, "title": name, "files_to_create": [f"{name}.py"], **keys}


@pytest.mark.parametrize(
    ("one", "other", "rule"),
    [
        ({"files_to_modify": ["src/"]}, {"touches": ["./SRC/x.py"]}, "A"),
        ({"files_to_create": []}, {}, "A"),
        ({"touches": ["app.py (add a route)"]}, {"touches": ["`app.py`"]}, "A"),
        ({}, {"user_story": "It calls a.py."}, "B"),
        ({"test_files": ["tests/all.py"]}, {"test_strategy": "Run tests/all.py"}, "C"),
        ({"touches": ["migrations/1.sql"]}, {"touches": ["migrations/2.sql"]}, "D"),
        ({"files_to_modify": ["shared.py"]}, {"user_story": "Read the limit in shared.py"}, "E"),
        ({"touches": ["package.json"]}, {"touches": ["yarn.lock"]}, "E"),
        ({"touches": ["package.json"]}, {"touches": ["package-lock.json"]}, "E"),
        ({"destructive": True}, {}, "F"),
        ({"destructive": True, "test_files": ["undo.py"], "rollback_test": "undo.py"}, {}, None),
        ({"user_story": "Read README.md"}, {"user_story": "Read README.md"}, None),
    ],
)
def test_tasks_run_together_only_when_every_rule_allows(one, other, rule):
    result = checked(task("a", parallelizable_with=["b"], **one), task("b", **other))
    assert [conflict.rule for conflict in result.schedule.conflicts] == [rule] * bool(rule)
    assert result.schedule.groups == ((("a",), ("b",)) if rule else (("a", "b"),))
    assert [problem.rule for problem in result.validation.problems] == ["not-parallel"] * bool(rule)


@pytest.mark.parametrize(
    ("tasks", "rule"),
    [
        ([], "missing-key"),
        ([{"id": "a"}], "missing-key"),
        ([task("a"), task("a")], "duplicate-task"),
        ([task("a", dependencies=["z"])], "unknown-task"),
        ([task("a", dependencies=["b"]), task("b", depends_on="a")], "cycle"),
        ([task("a", files_to_create=list("wxyz"))], "too-large"),
        ([task("a", files=["../a"])], "bad-path"),
        ([task("a", files=["docs/CLAUDE.md"])], "bad-path"),
        ([task(f"t{number}") for number in range(201)], "too-large"),
    ],
)
def test_a_fault_is_named(tasks, rule):
    result = checked(*tasks)
    assert (result.plan, [problem.rule for problem in result.validation.errors]) == (None, [rule])


def test_one_pass_finds_every_fault_and_names_its_task():
    result = checked(
        {"id": "a", "files_to_create": ["1", "2", "3", "../4"], "dependencies": ["b", "z"]},
        task("b", dependencies=["a"], destructive="perhaps"),
        task("c", dependencies=["c"]),
        {"title": "No id"},
        "Tidy up",
    )
    assert sorted((each.rule, each.message.split()[0]) for each in result.validation.errors) == [
        ("bad-path", "a:"),
        ("cycle", "a:"),
        ("cycle", "c:"),
        ("missing-key", "a:"),
        ("missing-key", "item"),
        ("too-large", "a:"),
        ("unknown-task", "a:"),
        ("wrong-type", "b:"),
        ("wrong-type", "item"),
    ]


def test_a_fault_in_a_bare_list_has_its_line():
    (fault,) = check_plan("plan.json", b'[\n{"id": 1, "title": "A"},\n{"id": 2}]', []).validation.problems
    assert fault.line == 3


def test_to_need_a_phase_is_to_need_its_tasks():
    phases = [
        {"id": "P1", "tasks": [task("a", dependencies=["none"]), task("b")]},
        {"name": "Second", "depends_on": ["P1"], "tasks": [task("c")]},
        {"tasks": [task("d", depends_on="Second"), task("e", dependencies="a, d")]},
    ]
    plan = check_plan("plan.json", json.dumps({"phases": phases}).encode(), []).plan
    assert [each.dependencies for each in plan.tasks] == [(), (), ("a", "b"), ("c",), ("a", "d")]


@given(st.lists(st.tuples(st.sets(st.sampled_from("wxyz")), st.sets(st.integers(0, 7))), min_size=1, max_size=8))
def test_no_group_shares_a_file_or_comes_before_what_it_needs(drawn):
    tasks = [
        task(f"t{at}", touches=sorted(files), dependencies=[f"t{need}" for need in needs if need < at])
        for at, (files, needs) in enumerate(drawn)
    ]
    result, done = checked(*tasks), set()
    for group in result.schedule.groups:
        files = [path for name in group for path in result.plan.by_id[name].files]
        assert len(files) == len(set(files))
        assert all(done.issuperset(result.plan.by_id[name].dependencies) for name in group)
        done.update(group)
    assert len(done) == len(tasks)


def test_the_command_prints_the_table_of_a_plan_in_phases(repo):
    first, second = [task("1"), task("2", title="Write the README docs")], [task("3", id=3, depends_on=[1, 2])]
    repo.write({"plan.json": json.dumps({"plan": {"phases": [{"tasks": first}, {"tasks": second}]}})})
    shown = json.loads(repo.cli("plan", "check", "plan.json", "--format", "json").stdout)
    schema("plan-check").validate(shown)
    assert (shown["parallel_groups"], shown["tasks"][1]["skill"]) == ([["1", "2"], ["3"]], "ct-documentor")
    assert "2      3     1, 2" in repo.cli("plan", "check", "plan.json").stdout
    repo.write({"plan.json": '{"tasks": [\n{"id": "a"}]}'})
    assert "plan.json:2:1: error[missing-key]" in repo.cli("plan", "check", "plan.json", exits=6).stdout


def test_an_unknown_key_gets_a_warning_only_if_it_looks_like_a_typo():
    [problem] = checked(task("means", meaning="Export", test_stratgy="Run it")).validation.problems
    assert 'did you mean "test_strategy"' in problem.message

import json

import pytest

import orch_ci
from orch_ci.bundled import DEFAULTS
from orch_ci.config.loading import read_configuration
from orch_ci.routing.skills import SkillQuery, choose_skill
from tests.support.repo import Repo

RULES = read_configuration([])[0].skills


@pytest.mark.parametrize(
    ("query", "skill", "strategy"),
    [
        (SkillQuery("plan", "research", "testing", ("bug",), "mine"), "mine", "override"),
        (SkillQuery("plan", "Specification", "testing", ("bug",)), "ct-spec-writer", "category"),
        (SkillQuery("plan", "unknown", "testing", ("bug",)), "ct-test-writer-bats", "task_type"),
        (SkillQuery("Test the plan", None, "task", ("bug",)), "ct-epic-architect", "keyword"),
        (SkillQuery("INVESTIGATING the crash"), "ct-research-agent", "keyword"),
        (SkillQuery("More unit tests"), "ct-test-writer-bats", "keyword"),
        (SkillQuery("It was verified"), "ct-validator", "keyword"),
        (SkillQuery("Write the documentation"), "ct-documentor", "keyword"),
        (SkillQuery("A special planet checkout", labels=("p1", "epic")), "ct-epic-architect", "label"),
        (SkillQuery("A special planet checkout, the latest"), "ct-task-executor", "default"),
    ],
)
def test_the_first_strategy_that_matches_wins(query, skill, strategy):
    choice = choose_skill(query, RULES)
    assert (choice.skill, choice.strategy) == (skill, strategy)


def test_each_default_skill_has_a_text():
    assert sorted(path.parent.name for path in DEFAULTS.glob("skills/*/SKILL.md")) == sorted(RULES.categories.values())


def test_the_command_needs_no_repository_and_exits_1_for_the_default(tmp_path):
    anywhere = Repo(tmp_path)
    assert anywhere.cli("skill", "--description", "Audit it").stdout == "ct-validator\n"
    assert anywhere.json("skill", "--title", "Hello", exits=1) == {"skill": "ct-task-executor", "strategy": "default"}


def test_the_debug_trace(repo):
    result = repo.cli("skill", "--title", "Hello", "--label", "bug", env={"SKILL_DISPATCH_DEBUG": "1"})
    assert result.stdout == "ct-task-executor\n"
    assert result.stderr.splitlines() == [
        "skill: task: category=None type=None labels=['bug'] text='Hello'",
        *(f"skill: {strategy}: no match" for strategy in ("override", "category", "task_type", "keyword")),
        "skill: label: ct-task-executor",
        "skill: chose ct-task-executor",
    ]


def test_a_run_uses_the_nearest_type_and_a_stored_task_gives_the_same_skill(repo):
    assert orch_ci.route("Fix the planning page", directory=repo.root).skill == "ct-task-executor"
    repo.pipeline({"id": "look", "agent": "cto"})
    repo.agent("cat > $NOTES/prompt; echo done")
    task = repo.run_own("Fix the page", "--category", "research")
    assert repo.json("skill", task["task_id"]) == {"skill": task["skill"], "strategy": "category"}
    assert (DEFAULTS / "skills/ct-research-agent/SKILL.md").read_text().strip() in (repo.notes / "prompt").read_text()
    assert repo.json("skill", task["task_id"], "--skill", "mine")["strategy"] == "override"
    assert "no task" in repo.error("skill", "zzzzzz", exits=4)


@pytest.mark.parametrize("saved", [{"indent": "\t"}, {"indent": 2, "ensure_ascii": False}, {}])
def test_a_manifest_loads_as_it_is_and_replaces_the_matrix(repo, saved):
    matrix = {
        "_comment": "🎉",
        "by_task_type": {"_comment": "x"},
        "by_keyword": {"_comment": "(", "deploy|ship": "ops"},
        "by_protocol": {},
    }
    manifest = {"$schema": "x", "skills": [{"name": "ops"}], "dispatch_matrix": matrix}
    repo.write({"configurations/manifest.json": json.dumps(manifest, **saved)})
    assert repo.json("validate", "--strict") == {"problems": []}
    assert repo.json("skill", "--title", "Shipping it", "--type", "research")["skill"] == "ops"


def test_a_regex_cannot_hang_a_run(repo):
    repo.write({"configurations/skills.yml": "dispatch_matrix: {by_keyword: {'(a|aa)+(a|aa)+\\1b': slow}}"})
    assert "Simplify it" in repo.error("skill", "--title", "a" * 3000 + "c b", exits=6)

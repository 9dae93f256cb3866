"""What ``plan check`` shows of a plan: each task's group and skill."""

from msgspec import Struct

from orch_ci.config.models.skills import SkillRules
from orch_ci.config.problems import Problem
from orch_ci.planning.checking import CheckedPlan
from orch_ci.planning.plan import PlanTask
from orch_ci.planning.safety import Conflict
from orch_ci.routing.skills import SkillQuery, choose_skill


class PlanRow(Struct, frozen=True):
    id: str
    title: str
    dependencies: tuple[str, ...]
    group: int
    files: tuple[str, ...]
    skill: str


class Overview(Struct, frozen=True):
    problems: tuple[Problem, ...]
    tasks: tuple[PlanRow, ...] = ()
    parallel_groups: tuple[tuple[str, ...], ...] = ()
    conflicts: tuple[Conflict, ...] = ()


def overview(checked: CheckedPlan, rules: SkillRules) -> Overview:
    plan, schedule = checked.plan, checked.schedule
    if not plan or not schedule:
        return Overview(checked.validation.problems)
    rows = [
        PlanRow(task.id, task.title, task.dependencies, number, task.files, skill_for(task, rules))
        for number, group in enumerate(schedule.groups, 1)
        for task in map(plan.by_id.__getitem__, group)
    ]
    return Overview(checked.validation.problems, tuple(rows), schedule.groups, schedule.conflicts)


def skill_for(task: PlanTask, rules: SkillRules) -> str:
    return choose_skill(SkillQuery(f"{task.title}\n{task.user_story}"), rules).skill

"""The stage in which the instances of a fan-out come together."""

from orch_ci.config.pipeline import CODE_CHANGES
from orch_ci.engine.stages.attempt import Attempt, Outcome
from orch_ci.engine.tasks.merging import join_values
from orch_ci.outcomes import StageError
from orch_ci.wording import count


def join_instances(attempt: Attempt) -> Outcome:
    stage, course = attempt.stage, attempt.course
    instances = course.instances_of(stage.id)
    given = {course.units[name].name: attempt.facts.outputs[name] for name in instances}
    ran = [name for name in instances if attempt.task.stages[name].state == "success"]
    if not ran:
        return Outcome("none of its instances ran", skipped=True)
    names = dict.fromkeys(name for outputs in given.values() for name in outputs)
    outputs = {name: join_values({unit: each[name] for unit, each in given.items() if name in each}) for name in names}
    if stage.makes_the_change and CODE_CHANGES not in outputs and attempt.task.tip == attempt.task.definition.start:
        raise StageError("validation_error", f"no instance changed a file, so it did not give {CODE_CHANGES}")
    return Outcome(f"{count(len(ran), 'instance')} merged", outputs)

"""Which of a task's stages are shown, and which share a line."""

from collections.abc import Iterable

from msgspec import Struct

from orch_ci.engine.tasks.results import StageResult, TaskResult
from orch_ci.engine.tasks.skip_reason import SkipReason
from orch_ci.wording import series

_NOT_NEEDED = "not needed for this change"
_TOO_LATE = "not run, since the task has failed"
_NOT_REACHED = {"failed": _TOO_LATE, "dead_letter": _TOO_LATE, "waiting": "not run yet"}
_FOLDED_SKIPS = {
    SkipReason.NOT_CONFIGURED: "no command is set in orch-ci.yml",
    SkipReason.NOTHING_TO_CHECK: "there is nothing to check",
    SkipReason.CONDITION: _NOT_NEEDED,
    SkipReason.NOT_AFFECTED: _NOT_NEEDED,
}
_NAMES_IN_A_FOLD = 6


class Fold(Struct, frozen=True):
    """Stages that did not run for one everyday reason, and share a line."""

    names: str
    reason: str


def shown_stages(stages: Iterable[StageResult]) -> list[StageResult]:
    """Leave out the stages that would have made the change, which nobody expects to run."""
    return [stage for stage in stages if stage.skip_reason is not SkipReason.ALREADY_MADE]


def fold_stages(task: TaskResult) -> tuple[list[StageResult], list[Fold]]:
    """Split the stages into those that get a line each, and the folds."""
    listed = []
    skipped: dict[str, list[str]] = {}
    for stage in shown_stages(task.stages):
        if stage.skip_reason and stage.skip_reason in _FOLDED_SKIPS and not stage.warning:
            skipped.setdefault(_FOLDED_SKIPS[stage.skip_reason], []).append(stage.id)
        elif stage.state == "pending" and task.state in _NOT_REACHED:
            skipped.setdefault(_NOT_REACHED[task.state], []).append(stage.id)
        else:
            listed.append(stage)
    return listed, [Fold(series(names, most=_NAMES_IN_A_FOLD), reason) for reason, names in skipped.items()]


def withholds_approval(stage: StageResult) -> bool:
    """Say whether a reviewer did not approve. On a panel, its stage succeeds all the same."""
    return bool(stage.agent) and stage.outputs.get("approved") is False

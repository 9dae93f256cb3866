"""The kinds of stage, each with the function that runs it."""

from collections.abc import Callable, Mapping
from functools import cache
from pkgutil import resolve_name

from msgspec import Struct

from orch_ci.config.models.pipeline import Stage
from orch_ci.engine.stages.attempt import Attempt, Outcome

_QUESTIONS = {
    "Preferences": "Preferences, such as libraries or style",
    "Constraints": "Constraints that the work must keep",
    "Priorities": "Priorities, if not everything can be had",
}


class StageKind(Struct, frozen=True):
    function: str  # As FILE:NAME in this folder. It is imported on use, since a run needs few of them.
    needs_command: tuple[str, ...] = ()  # The stage is skipped unless the settings give one of these commands.
    questions: Mapping[str, str] = {}  # A person is asked these first, by topic.

    def run(self, attempt: Attempt) -> Outcome:
        return _load(self.function)(attempt)


@cache
def _load(function: str) -> Callable[[Attempt], Outcome]:
    loaded: Callable[[Attempt], Outcome] = resolve_name(f"{__package__}.{function}")
    return loaded


STAGE_KINDS = {
    "agent": StageKind("agent:ask_agent"),
    "review": StageKind("review_panel:decide_reviews"),
    "run": StageKind("command:run_command"),
    "check": StageKind("check:run_check"),
    # Checks that run the project's code.
    "lint": StageKind("command:run_command", needs_command=("lint",)),
    "test": StageKind("command:run_command", needs_command=("test",)),
    "regression-test": StageKind("regression_test:run_regression_test", needs_command=("test", "test_files")),
    # Values of ``builtin``. The last three are only ever added by orch-ci.
    "discovery": StageKind("discovery:discover"),
    "discussion": StageKind("discussion:write_context", questions=_QUESTIONS),
    "completion": StageKind("completion:complete"),
    "join": StageKind("join:join_units"),
    "packages": StageKind("join:join_packages"),
    "trial": StageKind("draft_tests:try_draft"),
}


def kind_of(stage: Stage) -> StageKind:
    return STAGE_KINDS.get(stage.builtin or stage.check or "") or STAGE_KINDS[stage.kinds[0]]

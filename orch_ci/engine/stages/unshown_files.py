"""Name in a review's verdict the changed files that the reviewer was not shown."""

from enum import Enum

from orch_ci.engine.reviews.machine_made import MachineMade
from orch_ci.engine.stages.attempt import Attempt, Outcome
from orch_ci.git.readable_text import Unreadable, name_unread
from orch_ci.model_words import as_list
from orch_ci.outcomes import Judgement
from orch_ci.values import replace
from orch_ci.wording import clauses

NOT_SHOWN = "not_shown"


def unshown_note(attempt: Attempt) -> str:
    left_out = _unshown_files(attempt)
    return f"not shown: {name_unread(left_out)}" if left_out else ""


def with_unshown(attempt: Attempt, outcome: Outcome) -> Outcome:
    """Add the files to a reviewer's outputs. One that may hold code that nobody has read also brings a warning."""
    left_out = _unshown_files(attempt)
    if not left_out:
        return replace(outcome, outputs={name: each for name, each in outcome.outputs.items() if name != NOT_SHOWN})
    outcome = replace(outcome, outputs={**outcome.outputs, NOT_SHOWN: list(left_out)})
    if all(why in (Unreadable.BINARY, MachineMade.LOCK_FILE) for why in left_out.values()):
        return outcome
    return replace(outcome, warning=clauses(outcome.warning, unshown_note(attempt)))


def shows_more_than(attempt: Attempt, review: Judgement) -> bool:
    """Say whether the diff now shows a file that was left out of that earlier review."""
    shown = set(attempt.change.paths) - set(_unshown_files(attempt))
    return any(path in shown for path in map(str, as_list(review.outputs.get(NOT_SHOWN))))


def _unshown_files(attempt: Attempt) -> dict[str, Enum]:
    return {**attempt.unshown, **attempt.summed_up}

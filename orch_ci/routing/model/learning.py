"""Adapt the shipped model to one repository, and measure what that gains."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from orch_ci.config.models.commit_model import CommitModel
from orch_ci.errors import UnavailableError
from orch_ci.routing.model.examples import Example
from orch_ci.routing.model.guess import guess
from orch_ci.routing.model.training import OWN, train
from orch_ci.wording import count

FEWEST_EXAMPLES = 30
MOST_EXAMPLES = 5000
PASSES = 2 * OWN.passes
_HELD_BACK = 0.2


@dataclass(frozen=True)
class Gain:
    commits: int
    held_back: int
    accuracy_before: float
    accuracy_after: float


def require_enough(examples: Sequence[Example], place: str, advice: str) -> None:
    if len(examples) < FEWEST_EXAMPLES:
        raise UnavailableError(
            f"Too little history to learn from: {place} has {count(len(examples), 'labelled commit')}, "
            f"and it takes {FEWEST_EXAMPLES}. Nothing was written.\n{advice}"
        )


def learn(base: CommitModel, examples: Sequence[Example], after_pass: Callable[[], None]) -> tuple[CommitModel, Gain]:
    """Examples come oldest first. A trial is measured on the newest; the model itself then learns from them too."""
    held_back = round(len(examples) * _HELD_BACK)
    older, newest = examples[:-held_back], examples[-held_back:]
    trial = train(base, older, OWN, after_pass)
    gain = Gain(len(examples), held_back, _accuracy(base, newest), _accuracy(trial, newest))
    return train(base, examples, OWN, after_pass), gain


def _accuracy(model: CommitModel, examples: Sequence[Example]) -> float:
    return round(sum(guess(model, each.sample).label == each.label for each in examples) / len(examples), 3)

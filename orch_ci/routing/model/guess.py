"""The model's answer for one commit, and what decided it."""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from orch_ci.config.models.commit_model import LABELS, CommitModel
from orch_ci.routing.model.examples import Sample
from orch_ci.routing.model.features import edit_features, stem, subject_words, word_features
from orch_ci.routing.model.paths import path_features
from orch_ci.routing.model.scoring import scores, softmax

SURE = 0.8
LIKELY = 0.65
_MOST_REASONS = 4


class Guess(Struct, frozen=True):
    label: str
    confidence: float
    sample: Sample
    model: CommitModel

    @property
    def words(self) -> list[str]:
        """The subject's words that speak most for the label."""
        words = subject_words(self.sample.subject)
        names = word_features(words, {path_features(path).kind for _, path in self.sample.edits})
        return self._strongest(
            {word: [name for name in names if stem(word) in name.partition(":")[2].split()] for word in words}
        )

    @property
    def paths(self) -> list[str]:
        """The paths that speak most for the label."""
        return self._strongest(edit_features(self.sample.edits))

    def _strongest(self, names_by_reason: Mapping[str, Iterable[str]]) -> list[str]:
        weights, at = self.model.weights, LABELS.index(self.label)
        support = {
            reason: sum(weights[name][at] for name in names if name in weights)
            for reason, names in names_by_reason.items()
        }
        in_favour = [reason for reason in support if support[reason] > 0]
        return sorted(in_favour, key=lambda reason: -support[reason])[:_MOST_REASONS]


def guess(model: CommitModel, sample: Sample) -> Guess:
    chances = softmax(scores(model, sample))
    best = max(chances)
    return Guess(LABELS[chances.index(best)], round(best, 3), sample, model)

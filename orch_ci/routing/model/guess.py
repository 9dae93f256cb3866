"""The model's answer for one commit, and what decided it."""

import math
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from orch_ci.config.models.commit_model import LABELS, CommitModel
from orch_ci.routing.model.examples import Sample
from orch_ci.routing.model.features import in_every_path, path_features, stem, subject_words, word_features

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
        names = set(word_features(words, {path_features(path).kind for _, path in self.sample.edits}))
        return self._strongest(
            {word: [name for name in names if stem(word) in name.partition(":")[2].split()] for word in words}
        )

    @property
    def paths(self) -> list[str]:
        """The paths that speak most for the label."""
        edits = [(status, path, path_features(path)) for status, path in self.sample.edits]
        shared = in_every_path(frozenset.intersection(*(of.words for _, _, of in edits))) if edits else []
        return self._strongest(
            {
                path: [f"kind:{of.kind}", f"edit:{status} {of.kind}", of.name, of.extension, of.top, *of.words, *shared]
                for status, path, of in edits
            }
        )

    def _strongest(self, names_by_reason: Mapping[str, Iterable[str]]) -> list[str]:
        weights, at = self.model.weights, LABELS.index(self.label)
        support = {
            reason: sum(weights[name][at] for name in names if name in weights)
            for reason, names in names_by_reason.items()
        }
        in_favour = [reason for reason in support if support[reason] > 0]
        return sorted(in_favour, key=lambda reason: -support[reason])[:_MOST_REASONS]


def guess(model: CommitModel, sample: Sample) -> Guess:
    chances = softmax(model.scores(sample.features))
    best = max(chances)
    return Guess(LABELS[chances.index(best)], round(best, 3), sample, model)


def softmax(totals: Sequence[float]) -> list[float]:
    highest = max(totals)
    odds = [math.exp(total - highest) for total in totals]
    whole = sum(odds)
    return [each / whole for each in odds]

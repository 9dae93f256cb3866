"""Fit a model: multinomial logistic regression, by AdaGrad, starting from another model or from nothing."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from operator import mul
from statistics import fmean

from orch_ci.config.models.commit_model import LABELS, UNIT, CommitModel
from orch_ci.routing.model.examples import Example
from orch_ci.routing.model.features import Reader
from orch_ci.routing.model.scoring import scores, softmax


@dataclass(frozen=True)
class Recipe:
    """Few passes with small steps are all the regularisation there is, and what keeps the confidence honest."""

    passes: int
    step: float
    rarity: float  # 0 weighs all examples alike; 1 would weigh all labels alike.
    recency: float = 0  # The logarithm of how much more the last example weighs than the first.
    habit: float = 0  # How far a repository's liking for a label is put down to habit, and not learned.
    fewest_repos: int = 1  # A feature that few repositories have is their jargon.
    most_features: int | None = None  # The most telling are kept, and trained anew without the rest.


# Every commit hook reads the shipped file, and a repository's own has to hold all of it and more.
GENERAL = Recipe(passes=3, step=0.045, rarity=0.18, habit=1, fewest_repos=10, most_features=8000)
OWN = Recipe(passes=4, step=0.03, rarity=0.3, recency=2)
NOTHING = CommitModel({})
_SMOOTHING_COMMITS = 30
_Features = list[tuple[str, float]]  # Those that are present, and the degree to which each is.


class _Listing:
    """Scales that weigh nothing, and only list what is put on them."""

    def weigh(self, names: Iterable[str]) -> _Features:
        return [(name, 1.0) for name in names]

    def add(self, totals: Iterable[_Features]) -> _Features:
        return list(chain.from_iterable(totals))

    def scaled(self, total: _Features, degree: float) -> _Features:
        return [(name, degree) for name, _ in total]


@dataclass(slots=True)
class _Correction:
    """What training has added to one feature's weights so far."""

    weights: list[float]
    squared_errors: float = 0.3

    @property
    def influence(self) -> float:
        """A small weight that most commits meet matters more than a large one that few do."""
        return (max(self.weights) - min(self.weights)) * math.sqrt(self.squared_errors)


@dataclass(frozen=True, slots=True)
class _Lesson:
    label: int
    importance: float
    base_scores: list[float]
    corrections: list[_Correction]
    values: list[float]


def train(
    base: CommitModel, examples: Sequence[Example], recipe: Recipe, after_pass: Callable[[], None] = lambda: None
) -> CommitModel:
    """The same examples in the same order give the same model."""
    read = Reader(_Listing()).read
    described = [sorted(read(*example.sample)) for example in examples]
    names = _widespread(zip(examples, described, strict=True), recipe.fewest_repos)
    corrections = _fit(base, examples, described, names, recipe, after_pass)
    if recipe.most_features:
        names = sorted(corrections, key=lambda name: (-corrections[name].influence, name))[: recipe.most_features]
        corrections = _fit(base, examples, described, names, recipe, after_pass)
    return _corrected(base, corrections)


def _fit(
    base: CommitModel,
    examples: Sequence[Example],
    described: Sequence[_Features],
    names: Iterable[str],
    recipe: Recipe,
    after_pass: Callable[[], None],
) -> dict[str, _Correction]:
    corrections = {name: _Correction([0.0] * len(LABELS)) for name in names}
    likings = _likings(examples)
    lessons = []
    for example, features, importance in zip(examples, described, _importance(examples, recipe), strict=True):
        known = [(name, value) for name, value in features if name in corrections]
        own, values = [corrections[name] for name, _ in known], [value for _, value in known]
        before = zip(scores(base, example.sample), likings[example.repo], strict=True)
        start = [score + recipe.habit * liking for score, liking in before]
        lessons.append(_Lesson(LABELS.index(example.label), importance, start, own, values))
    shuffler = random.Random(0)
    for _ in range(recipe.passes):
        shuffler.shuffle(lessons)
        for lesson in lessons:
            _study(lesson, recipe.step)
        after_pass()
    return corrections


def _study(lesson: _Lesson, step: float) -> None:
    rows = [lesson.base_scores, *(correction.weights for correction in lesson.corrections)]
    values = [1.0, *lesson.values]
    errors = softmax([sum(map(mul, column, values)) for column in zip(*rows, strict=True)])
    errors[lesson.label] -= 1
    size = sum(map(mul, errors, errors))
    for correction, value in zip(lesson.corrections, lesson.values, strict=True):
        pull = value * lesson.importance
        correction.squared_errors += size * pull * pull
        rate = step * pull / math.sqrt(correction.squared_errors)
        correction.weights = [weight - rate * error for weight, error in zip(correction.weights, errors, strict=True)]


def _widespread(described: Iterable[tuple[Example, _Features]], fewest_repos: int) -> list[str]:
    repos = defaultdict(set)
    for example, features in described:
        for name, _ in features:
            repos[name].add(example.repo)
    return [name for name in repos if len(repos[name]) >= fewest_repos]


def _importance(examples: Sequence[Example], recipe: Recipe) -> list[float]:
    """For each example, and 1 on average."""
    counts = Counter(example.label for example in examples)
    weights = [
        counts[example.label] ** -recipe.rarity * math.exp(recipe.recency * at / len(examples))
        for at, example in enumerate(examples)
    ]
    mean = fmean(weights)
    return [weight / mean for weight in weights]


def _likings(examples: Sequence[Example]) -> dict[str, list[float]]:
    """By repository, the logarithm of how much more often than the rest it writes each label."""
    overall = Counter([*LABELS, *(example.label for example in examples)])
    by_repo: dict[str, Counter[str]] = defaultdict(Counter)
    for example in examples:
        by_repo[example.repo][example.label] += 1

    def liking(own: Counter[str], label: str) -> float:
        usual = overall[label] / overall.total()
        return math.log((own[label] / usual + _SMOOTHING_COMMITS) / (own.total() + _SMOOTHING_COMMITS))

    return {repo: [liking(own, label) for label in LABELS] for repo, own in by_repo.items()}


def _corrected(base: CommitModel, corrections: dict[str, _Correction]) -> CommitModel:
    weights = dict(base.weights)
    for name, correction in corrections.items():
        before = weights.get(name, (0,) * len(LABELS))
        weights[name] = tuple(old + round(UNIT * more) for old, more in zip(before, correction.weights, strict=True))
    return CommitModel({name: row for name, row in weights.items() if any(row)})

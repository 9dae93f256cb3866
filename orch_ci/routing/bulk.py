"""Classify commits one by one, without routing them."""

from collections.abc import Callable, Iterable, Iterator

import msgspec

from orch_ci.config.configuration import Configuration
from orch_ci.config.models.table import Table
from orch_ci.git.change import Change, Commit
from orch_ci.routing.classifier import Classifier
from orch_ci.routing.route import UNKNOWN


class Classified(msgspec.Struct, frozen=True, omit_defaults=True):
    """A line of ``orch-ci classify``."""

    commit_type: str | None
    confidence: float  # In the commit type.
    task_type: str
    types: tuple[str, ...]
    sha: str = ""


def classify(commits: Iterable[Commit], configuration: Configuration) -> Iterator[Classified]:
    return map(commit_classifier(configuration), commits)


def commit_classifier(configuration: Configuration) -> Callable[[Commit], Classified]:
    """It gets quicker as it meets the same words and paths again."""
    classifier = Classifier(configuration.table, configuration.model)

    def classified(commit: Commit) -> Classified:
        found = classifier.change(Change("", commit.sha, (commit,), commit.files))
        confidence = found.guesses[0].confidence if found.guesses else float(bool(found.commit_type))
        types = _as_routed([each.type for each in found.evidence if not each.lost], configuration.table)
        return Classified(found.commit_type, confidence, types[0] if types else UNKNOWN, types, commit.sha)

    return classified


def _as_routed(types: list[str], table: Table) -> tuple[str, ...]:
    """A compound rule that names the leading type gives the lead to its own first."""
    rules = (rule for rule in table.compound_rules if types and types[0] in rule.types)
    leading = next((rule.types[:1] for rule in rules if set(rule.types) <= set(types)), ())
    return tuple(dict.fromkeys([*leading, *types]))

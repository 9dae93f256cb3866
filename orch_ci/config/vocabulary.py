"""How people write: forms of words, and the usual meaning of commit types."""

from dataclasses import dataclass
from functools import cache

import msgspec

from orch_ci.config.files import bundled_data


@dataclass(frozen=True)
class Vocabulary:
    forms: dict[str, tuple[str, ...]]
    not_inflections: frozenset[str]
    unmistakable: frozenset[str]
    courtesies: frozenset[str]
    commit_type_aliases: dict[str, str]
    usual_task_types: dict[str, tuple[str, ...]]


@cache
def vocabulary() -> Vocabulary:
    return msgspec.convert(bundled_data("vocabulary.yml"), Vocabulary)

"""What looks dangerous in a diff: the rules in ``danger.yml``, and the learned weights in ``danger-model.json``."""

from functools import cache
from typing import Literal

import msgspec
from msgspec import Struct

from orch_ci.bundled import DEFAULTS, bundled_data
from orch_ci.config.cache import cached

MODEL_FILE = DEFAULTS / "danger-model.json"
Event = Literal["removed", "added", "changed"]


class DangerRule(Struct, frozen=True, forbid_unknown_fields=True):
    about: str
    words: frozenset[str]
    pattern: str = ""
    always: Event | None = None


class DangerRules(Struct, frozen=True):
    not_code: tuple[str, ...]
    generated_docs: tuple[str, ...]
    rules: dict[str, DangerRule]


class DangerModel(Struct, frozen=True):
    """Weights by feature. A file's edit looks like opening or closing a hole when its weights add up to over 0."""

    opens_a_hole: dict[str, int]
    closes_a_hole: dict[str, int]


@cache
def danger_rules() -> DangerRules:
    return cached("danger", DangerRules, lambda: msgspec.convert(bundled_data("danger.yml"), DangerRules))


@cache
def danger_model() -> DangerModel:
    return msgspec.json.decode(MODEL_FILE.read_bytes(), type=DangerModel)


@cache
def rules_by_word() -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name, rule in danger_rules().rules.items():
        for word in rule.words:
            names.setdefault(word, []).append(name)
    return names

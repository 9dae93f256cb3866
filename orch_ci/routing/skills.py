"""Choose the skill for a task. The first strategy that matches wins."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from orch_ci.config.models.skills import SkillRules, is_plain
from orch_ci.errors import InvalidConfigurationError
from orch_ci.routing.request import Request
from orch_ci.routing.words import readings, word_pattern

Strategy = Literal["override", "category", "task_type", "keyword", "label", "default"]
_REGEX_SECONDS = 2.0


class SkillQuery(Struct, frozen=True):
    text: str = ""
    category: str | None = None
    task_type: str | None = None
    labels: tuple[str, ...] = ()
    override: str | None = None


class SkillChoice(Struct, frozen=True):
    skill: str
    strategy: Strategy
    query: SkillQuery
    passed_over: tuple[Strategy, ...]


def choose_skill(query: SkillQuery, rules: SkillRules) -> SkillChoice:
    passed_over: list[Strategy] = []
    for strategy, skill in _strategies(query, rules):
        if skill:
            return SkillChoice(skill, strategy, query, tuple(passed_over))
        passed_over.append(strategy)
    return SkillChoice(rules.default, "default", query, tuple(passed_over))


def routed_query(
    text: str, task_type: str, request: Request | None, override: str | None, rules: SkillRules
) -> SkillQuery:
    """A routed type that has no entry of its own counts as the nearest that has."""
    if task_type not in rules.dispatch_matrix.by_task_type:
        task_type = rules.nearest_task_type.get(task_type, task_type)
    return SkillQuery(
        text, request.category if request else None, task_type, request.labels if request else (), override
    )


def _strategies(query: SkillQuery, rules: SkillRules) -> Iterator[tuple[Strategy, str | None]]:
    yield "override", query.override
    yield "category", _entry(rules.categories, query.category)
    yield "task_type", _entry(rules.dispatch_matrix.by_task_type, query.task_type)
    yield "keyword", _by_keyword(query.text, rules.dispatch_matrix.by_keyword)
    by_label = (_entry(rules.categories, _entry(rules.labels, label)) for label in query.labels)
    yield "label", next(filter(None, by_label), None)


def _entry(table: dict[str, str], key: str | None) -> str | None:
    return next((value for name, value in table.items() if key and name.lower() == key.strip().lower()), None)


def _by_keyword(text: str, patterns: dict[str, str]) -> str | None:
    spellings = "\n".join(_spellings(text.casefold()))
    return next((skill for pattern, skill in patterns.items() if _says(spellings, pattern)), None)


def _says(text: str, pattern: str) -> bool:
    whole_words = rf"(?im)(?<!\w)(?:{pattern})(?!\w)"
    if is_plain(pattern):
        return bool(re.search(whole_words, text))
    import regex  # Unlike re, it can give up on a pattern that backtracks without end.

    try:
        return bool(regex.search(whole_words, text, timeout=_REGEX_SECONDS))
    except TimeoutError:
        raise InvalidConfigurationError(
            f'The by_keyword regex "{pattern}" ran for over {_REGEX_SECONDS:g} s. Simplify it.'
        ) from None


def _spellings(text: str) -> Iterator[str]:
    """The text, and the text with its words in their other readings: "planning tests" is also "plan test"."""
    pattern = word_pattern(text)
    most = max((len(readings(word)) for word in set(pattern.findall(text))), default=0)
    for nth in range(most):
        yield pattern.sub(lambda word: readings(word[0])[: nth + 1][-1], text)  # noqa: B023 - used at once

"""The globs, patterns and languages of ``configurations/inert.yml``."""

from functools import cache, lru_cache
from typing import Any

import msgspec
from msgspec import Struct

from orch_ci.bundled import bundled_data
from orch_ci.config.globs import Globs
from orch_ci.config.lazy_pattern import LazyPattern


class Grammar(Struct, frozen=True):
    """How to parse one language, and which of its spellings mean the same."""

    files: Globs
    package: str
    comments: LazyPattern
    lists: frozenset[str] = frozenset()
    code_comments: tuple[str, ...] = ()
    directives: LazyPattern | None = None
    test_module: str = ""
    examples: LazyPattern | None = None
    indentation_is_code: bool = False
    has_docstrings: bool = False
    has_two_quotes: bool = False
    has_idle_parentheses: bool = False
    has_optional_semicolons: bool = False


class VersionLine(Struct, frozen=True):
    files: Globs
    line: LazyPattern


class VersionRules(Struct, frozen=True):
    manifests: Globs
    pip_files: Globs
    declared: LazyPattern
    address: LazyPattern
    locked: LazyPattern
    checksum: LazyPattern
    own_digest: LazyPattern
    release_stamp: LazyPattern
    own_version: tuple[VersionLine, ...]
    pinned: tuple[VersionLine, ...]


class AddedTestRules(Struct, frozen=True):
    set_up: Globs
    affects_others: LazyPattern
    affects_neighbours: LazyPattern
    definitions: LazyPattern
    statements: LazyPattern


class InertRules(Struct, frozen=True):
    prose: Globs
    named_like_prose: Globs
    instructions: Globs
    images: Globs
    image_start: LazyPattern
    drawings: Globs
    translations: LazyPattern
    active_content: LazyPattern
    deceptive_characters: LazyPattern
    versions: VersionRules
    tests: AddedTestRules
    directives: LazyPattern
    surely_code: LazyPattern
    languages: tuple[Grammar, ...]


@cache
def inert_rules() -> InertRules:
    return msgspec.convert(bundled_data("inert.yml"), InertRules, dec_hook=_from_text)


@lru_cache(maxsize=30_000)
def grammar_of(path: str) -> Grammar | None:
    return next((grammar for grammar in inert_rules().languages if path in grammar.files), None)


def _from_text(kind: type, written: Any) -> Globs | LazyPattern:
    return Globs(written) if kind is Globs else LazyPattern(written)

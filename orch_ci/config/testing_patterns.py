"""The patterns of ``configurations/tests.yml``, by which tests are known."""

import re
from functools import cache, lru_cache

from msgspec import Struct

from orch_ci.bundled import bundled_data
from orch_ci.config.globs import Globs
from orch_ci.config.lazy_pattern import LazyPattern


class Language(Struct, frozen=True):
    files: Globs
    test: LazyPattern | None  # Its group ``name`` is the test's name.
    skip: LazyPattern


@cache
def pattern(name: str) -> re.Pattern[str]:
    return re.compile(bundled_data("tests.yml")[name], re.VERBOSE | re.MULTILINE)


@lru_cache(maxsize=30_000)
def language_of(path: str) -> Language | None:
    return next((language for language in _languages() if path in language.files), None)


@cache
def _languages() -> list[Language]:
    return [
        Language(Globs(each["files"]), LazyPattern(each["test"]) if "test" in each else None, LazyPattern(each["skip"]))
        for each in bundled_data("tests.yml")["languages"]
    ]

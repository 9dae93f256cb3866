"""Globs as in ``.gitignore``, with ``{a,b}``, in any letter case."""

import re
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import compress
from typing import NamedTuple

from orch_ci.config.cache import cached

# Matching backtracks once for each star, so these bounds are what keeps a glob from hanging a run.
_MOST_STARS = 3
_MOST_EXPANSIONS = 256
_LONGEST = 10_000
_REGEX_CASE_FOLDS = str.maketrans("\u0130\u0131\u017f", "iis")


class _Expanded(NamedTuple):
    """A glob without braces."""

    glob: str
    required_text: str  # What any path that matches must contain, in lower case and with a slash before it.


class Globs:
    """Matches a path that any glob matches and no ``!glob`` does."""

    def __init__(self, globs: Iterable[str]) -> None:
        self._globs = tuple(globs)

    def __bool__(self) -> bool:
        return bool(self._globs)

    def __contains__(self, path: str) -> bool:
        return self.matching_glob(path) is not None

    def matching_glob(self, path: str) -> str | None:
        """Return the glob that matches, with its braces expanded, to show as the reason."""
        expansions, required_texts = self._expanded
        # Compiling a regex costs as much as a thousand searches for a substring, and most are never needed.
        lower = "/" + (path if path.isascii() else path.translate(_REGEX_CASE_FOLDS)).lower()
        likely = compress(expansions, map(lower.__contains__, required_texts))
        matching = [plain.glob for plain in likely if _compiled(plain.glob).search(path)]
        if not matching or any(glob.startswith("!") for glob in matching):
            return None
        return matching[0].replace("\\[", "[").replace("\\]", "]")

    @cached_property
    def _expanded(self) -> tuple[list[_Expanded], list[str]]:
        return _expand_all(self._globs)


def exact_glob(path: str) -> str:
    """Return the glob for just this path, from the root."""
    return "/" + re.sub(r"[][{}*?\\]", r"\\\g<0>", path)


def glob_fault(glob: str) -> str | None:
    from orch_ci.config.glob_spelling import misspelling

    if len(glob) > _LONGEST:
        return f"it has over {_LONGEST:,} characters"
    if fault := misspelling(glob):
        return fault
    unescaped = re.sub(r"\\[^\w\s]", "", glob)
    for opening, closing in ("[]", "{}"):
        if unescaped.count(opening) != unescaped.count(closing):
            return f"its {opening} and {closing} do not pair up. Put \\ before one that is part of a name"
    try:
        for plain in _expand(glob):
            stars = [len(re.findall(r"\*+", segment)) for segment in plain.glob.split("/")]
            if max(*stars, plain.glob.count("**")) > _MOST_STARS or sum(stars) > 2 * _MOST_STARS:
                return f"it has too many stars: {_MOST_STARS} in a name, and {2 * _MOST_STARS} in all, at most"
            regex = _regex(plain.glob)
            if "[" in plain.glob:  # All else is escaped.
                re.compile(regex)
    except (ValueError, re.error, RecursionError) as error:
        return str(error)
    return None


@cache
def _expand_all(globs: tuple[str, ...]) -> tuple[list[_Expanded], list[str]]:
    expansions = cached(f"globs {globs}", list[_Expanded], lambda: [plain for glob in globs for plain in _expand(glob)])
    return expansions, [plain.required_text for plain in expansions]


@cache
def _expand(glob: str) -> list[_Expanded]:
    from orch_ci.config.glob_spelling import readings, with_plain_braces

    expansions = (reading for plain in _without_braces(with_plain_braces(glob)) for reading in readings(plain))
    return [_Expanded(plain, _required_text(plain)) for plain in expansions]


def _without_braces(glob: str) -> list[str]:
    if "{" not in glob:
        return [glob]
    import bracex

    try:
        return bracex.expand(glob, keep_escapes=True, limit=_MOST_EXPANSIONS)
    except bracex.ExpansionLimitException as error:
        raise ValueError(str(error)) from None


@cache
def _compiled(plain: str) -> re.Pattern[str]:
    return re.compile(cached(f"glob {plain}", str, lambda: _regex(plain)), re.I | re.S)


@cache
def _regex(plain: str) -> str:
    if re.fullmatch(r"\*\.\w+", plain):  # Most runs need no other kind, and pathspec is slow to import.
        return rf"\{plain[1:]}(?:/|$)"
    from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

    return GitIgnoreBasicPattern.pattern_to_regex(plain)[0] or "(?!)"  # A blank one matches nothing.


def _required_text(plain: str) -> str:
    """Return the longest run of ordinary characters, before any bracket that is more than a list of those."""
    certain = re.sub(r"\[[\w.-]+\]", "?", plain).partition("[")[0]
    runs: list[str] = re.findall(r"(?:^/)?[\w.-]+", certain, re.ASCII)
    return max(runs, key=len, default="").lower()

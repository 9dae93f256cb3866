"""Globs as in ``.gitignore``, with ``{a,b}``, in any letter case."""

import re
from collections.abc import Iterable
from functools import cache

import bracex
from pathspec.patterns.gitignore.basic import GitIgnoreBasicPattern

# Matching backtracks once for each star, so these bounds are what keeps a glob from hanging a run.
_MOST_STARS = 3
_MOST_EXPANSIONS = 256
_ANY_DEPTH = "^(?:.+/)?"


class Globs:
    """Matches a path that any glob matches and no ``!glob`` does."""

    def __init__(self, globs: Iterable[str]) -> None:
        self._globs = tuple(globs)

    def __bool__(self) -> bool:
        return bool(self._globs)

    def __contains__(self, path: str) -> bool:
        wanted, unwanted = _compile(self._globs)
        return bool(wanted.search(path)) and not unwanted.search(path)

    def matching_glob(self, path: str) -> str | None:
        """The glob that matches, with its braces resolved, to show as the reason."""
        plain = (plain for glob in self._globs if _matches(glob, path) for plain in _expand(glob))
        return next((glob for glob in plain if _matches(glob, path)), None)


def glob_fault(glob: str) -> str | None:
    """What is wrong with the glob, if anything."""
    unescaped = re.sub(r"\\[^\w\s]", "", glob)
    for opening, closing in ("[]", "{}"):
        if unescaped.count(opening) != unescaped.count(closing):
            return f"its {opening} and {closing} do not pair up"
    if re.search(r"\\\w", glob):
        return "folders are separated by /, not by \\"
    try:
        for plain in _expand(glob):
            stars = [len(re.findall(r"\*+", segment)) for segment in plain.split("/")]
            if max(*stars, plain.count("**")) > _MOST_STARS or sum(stars) > 2 * _MOST_STARS:
                return f"it has too many stars: {_MOST_STARS} in a name, and {2 * _MOST_STARS} in all, at most"
        _compile((glob,))
    except (ValueError, re.error, RecursionError, bracex.ExpansionLimitException) as error:
        return str(error)
    return None


def _matches(glob: str, path: str) -> bool:
    return bool(_compile((glob,))[0].search(path))


@cache
def _expand(glob: str) -> list[str]:
    expanded: list[str] = bracex.expand(glob, keep_escapes=True, limit=_MOST_EXPANSIONS)
    return [re.sub(r"^(!?)\./", r"\1/", plain) for plain in expanded]


@cache
def _compile(globs: tuple[str, ...]) -> tuple[re.Pattern[str], re.Pattern[str]]:
    regexes = [GitIgnoreBasicPattern.pattern_to_regex(plain) for glob in globs for plain in _expand(glob)]

    def any_of(sense: bool) -> re.Pattern[str]:
        chosen = [regex for regex, include in regexes if regex and include is sense]
        # Most globs match at any depth. Sharing that prefix has the path scanned once, not once for each.
        anywhere = [regex.removeprefix(_ANY_DEPTH) for regex in chosen if regex.startswith(_ANY_DEPTH)]
        others = [regex for regex in chosen if not regex.startswith(_ANY_DEPTH)]
        branches = [*others, *([f"(?:^|/)(?:{'|'.join(anywhere)})"] if anywhere else [])]
        return re.compile("|".join(branches) or "(?!)", re.I | re.S)

    return any_of(True), any_of(False)

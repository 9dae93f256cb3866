"""The files that a member of a team owns, as their role's file gives them."""

import re
from collections.abc import Iterator
from itertools import zip_longest

from orch_ci.config.globs import glob_fault
from orch_ci.system.text import split_front_matter

_NAMES = r"(?:your )?(?:file[_ -]?)?(?:scopes?|paths|files|globs|owns|ownership)\b"
# By lines and not as YAML, which front matter often is not: "scope: *.py" is an alias to a parser.
_KEY = re.compile(rf"^{_NAMES}:(.*(?:\n(?![^\s#-]).*)*)", re.I | re.M)
_ITEM = re.compile(r"(?:\{[^{}\n]*\}|[^,;\n])+")
_HEADING = re.compile(r"^(#+) +(.*)|^(\S.*)\n[=-]{3,}$", re.M)
_LABEL = re.compile(rf"^\**{_NAMES}\**:\**(.*(?:\n+[ \t]*[-*] .*)*)", re.I | re.M)
_NOT_THEIRS = re.compile(
    r"(?<![\w/.-])(?:never|not|don['’]t|except|avoid)(?![\w/-])(?:.*:(?:\s*\n[ \t]*[-*] .*)+|.*)", re.I
)
_ELSEWHERE = re.compile(r"\b(?:out|outside|not|never|don['’]t|exclu\w+)\b", re.I)
# A path in backticks, as in "owns `api/`", or one that opens a line or an item, as in "- api/**".
_NAMED = re.compile(
    r"`(?=[^`\s]*?[/*.])([^`\s]{1,300})`|^[ \t]*(?:(?:[-*+]|\d+\.) +)?(?=[^`\s]*?[/*])([^`\s]{1,300})(?!\S)", re.M
)
_AROUND = "[]\"'`\u201c\u201d\u2018\u2019"
_BOLD = re.compile(r"(?<!\S)\*\*(\w[^*\n]*)\*\*(?!/)")


def read_scope(text: str) -> tuple[str, ...]:
    """By a key of the front matter, else by a section or a labelled line of the text."""
    front_matter, body = split_front_matter(text)
    globs = (re.sub(r"\\(?=[\w*]|$)", "/", each) for each in _declared(front_matter) or _described(body))
    return tuple(dict.fromkeys(glob for glob in globs if not glob_fault(glob)))


def _declared(front_matter: str) -> list[str]:
    value = re.sub(r"(?m)^[ \t]*- |(?:^|\s)#.*|\A\s*[|>][-+]?", "", "".join(_KEY.findall(front_matter)[:1]))
    globs = []
    for item in _ITEM.findall(value):
        words = [bare for word in item.replace(", ", ",").split() if (bare := word.strip(_AROUND).rstrip("."))]
        # One word is a name. In a sentence only what looks like a path is.
        globs += [word for word in words if len(words) == 1 or re.search(r"[/*]|\.\w", word)]
    return globs


def _described(body: str) -> Iterator[str]:
    labelled = ("\n".join(_ITEM.findall(_NOT_THEIRS.sub("", each))) for each in _LABEL.findall(body))
    for section in [*_sections(body)] or labelled:
        for quoted, listed in _NAMED.findall(_BOLD.sub(r"\1", _NOT_THEIRS.sub("", section))):
            if quoted or (re.search(r"\w", listed) and not listed.isupper()):  # A rule, or CI/CD, is no path.
                yield quoted or listed.rstrip(",:")


def _sections(body: str) -> Iterator[str]:
    """The text under each heading that announces a scope, and under those of its subheadings that do not limit it."""
    headings = list(_HEADING.finditer(body))
    scope_level = None
    for heading, following in zip_longest(headings, headings[1:]):
        level, title = len(heading[1] or "##"), heading[2] or heading[3] or ""
        if scope_level and level <= scope_level:
            scope_level = None
        if not scope_level and re.match(rf"\W*{_NAMES}", title, re.I):
            scope_level = level
        if scope_level and not _ELSEWHERE.search(title):
            yield body[heading.end() : following and following.start()]

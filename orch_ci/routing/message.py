"""Read a commit message: what its author declared, and which lines are their own words."""

import re
from collections.abc import Container, Iterator
from functools import cache

from msgspec import Struct

from orch_ci.config.models.vocabulary import vocabulary
from orch_ci.system.text import normalize_whitespace
from orch_ci.values import replace

TYPE_TRAILER, PIPELINE_TRAILER = "Orch-Type", "Orch-Pipeline"
_OWN_TRAILERS = re.compile(rf"^(?:{TYPE_TRAILER}|{PIPELINE_TRAILER}): .*\n?", re.M)
_WRAPPERS = re.compile(r'(?:(?:fixup|squash|amend)! +|(?:Revert|Reapply) +")*')
_PREFIX = re.compile(
    r"[^\w\[]{0,20}(?::\w+: *)?(?P<type>[A-Za-z]+) ?(?:\((?P<scope>[^()]*)\))?(?P<breaking>!)? ?[:\uff1a] *"
)
# One thing that may stand before a type, with the punctuation after it. Few subjects need it, so it is compiled on use.
_TAG = r"""(?x)
    (?: \[[^][]*\] | \([^()]*\)                            # [PROJ-12], [skip ci], (api)
      | (?:[A-Za-z]\w*-|[\w./-]*[#!])\d+(?:-\d+)*\b        # PROJ-12, gh-12, #12, AB#12, acme/shop!12
      | (?:Merged\ PR|Pull\ request|(?:Backport|Cherry-pick)(?:\ of)?(?:\ PR)?|Draft|WIP)(?:\ \#?\d+)?\b
      | (?P<emoji>:[\w-]+:|[^\w\0-\x7f](?:\u200d.)?)\ufe0f?
    )(?::(?![\w-]+:)|[-,|/\ ])*"""
_BREAKING = re.compile(r"^BREAKING[ -]CHANGES?\b", re.M)
# Only the forms of git and the forges. "Merge commit from fork" is one of GitHub's private security fixes.
_MERGE = re.compile(
    r"""Merge (remote-tracking branch |pull request [#!'\d]|(branch|branches|tag|commit) ['"]|branch \S+ into \S+$)"""
)
_FENCE = re.compile(r" {0,3}(`{3,}|~{3,})")
_CODE_SPAN = re.compile(r"`[^`]*`")


class Message(Struct, frozen=True):
    subject: str  # Without git's "fixup!" or "Revert".
    body: str
    prefix: str | None  # What stands where a Conventional Commits type would: also "parser" in "parser: x".
    scope: str
    summary: str  # The subject after that prefix.
    breaking: bool
    is_merge: bool
    is_wrapped: bool  # It is a fixup, a squash or a revert.
    tags: str = ""  # What stands before a declared type, such as "[PROJ-12] ".
    squashed_types: tuple[str, ...] = ()  # Those of the commits that the body lists, if the subject declares none.

    @property
    def declares_type(self) -> bool:
        return self.prefix in vocabulary().usual_task_types


class _Subject(Struct, frozen=True):
    summary: str
    prefix: str | None = None
    scope: str = ""
    breaking: bool = False
    tags: str = ""


def read_message(text: str, types: Container[str] = ()) -> Message:
    """Read a message. ``types`` are those that a routing table knows, besides the usual ones."""
    first, _, body = normalize_whitespace(text).strip("\ufeff \t\n").partition("\n")
    if TYPE_TRAILER in body:  # The hook wrote these, so they must not count as the author's words.
        body = _OWN_TRAILERS.sub("", body)
    subject = _WRAPPERS.sub("", first, count=1)
    is_wrapped = subject != first
    if '"' in first.removesuffix(subject):
        subject = subject.rpartition('"')[0].rstrip('"') or subject
    read = _read_subject(subject, types)
    squashed = [] if _is_type(read.prefix, types) else _squashed_commits(subject, body, types)
    has_footer = "BREAKING" in body and bool(_BREAKING.search(body))
    return Message(
        subject=subject,
        body=body.strip("\n"),
        prefix=read.prefix,
        scope=read.scope,
        summary=read.summary,
        breaking=read.breaking or has_footer or any(each.breaking for each in squashed),
        is_merge=bool(_MERGE.match(first)),
        is_wrapped=is_wrapped,
        tags=read.tags,
        squashed_types=tuple(dict.fromkeys(str(each.prefix) for each in squashed)),
    )


def _is_type(prefix: str | None, types: Container[str]) -> bool:
    return prefix is not None and (prefix in types or prefix in vocabulary().usual_task_types)


def _may_declare(text: str) -> bool:
    """Tell quickly whether there is a colon, or what may be an emoji."""
    return ":" in text or not text.isascii()


def _read_subject(subject: str, types: Container[str]) -> _Subject:
    """Look for a type at the start, and then after each tag. One that is written out outranks a gitmoji."""
    if not _may_declare(subject):
        return _Subject(subject)
    read = first = _read_prefix(subject)
    if _is_type(first.prefix, types) and subject[0].isalpha():
        return first
    end, gitmoji = 0, ""
    while tag := re.compile(_TAG).match(subject, end):
        if tag["emoji"] in _gitmoji_types():
            gitmoji = gitmoji or tag["emoji"]
        elif _is_type(read.prefix, types):
            break
        end = tag.end()
        read = _read_prefix(subject, end)
    if not _is_type(read.prefix, types):
        if not gitmoji:
            return first
        read = replace(read, prefix=_gitmoji_types()[gitmoji], scope=read.scope or read.prefix or "")
    if not end:
        return read
    # A gitmoji's name is no word of the author's: ":lock:" is about no lock.
    tags = re.sub(r":[\w-]+:", "", subject[:end])
    return replace(read, tags=tags, breaking=read.breaking or gitmoji in vocabulary().breaking_gitmoji)


def _read_prefix(subject: str, start: int = 0) -> _Subject:
    match = _PREFIX.match(subject, start)
    if not match:
        return _Subject(subject[start:])
    written = match["type"].lower()
    prefix = vocabulary().commit_type_aliases.get(written, written)
    return _Subject(subject[match.end() :], prefix, match["scope"] or "", bool(match["breaking"]))


@cache
def _gitmoji_types() -> dict[str, str]:
    return {emoji: name for name, emojis in vocabulary().gitmoji.items() for emoji in emojis}


def _squashed_commits(subject: str, body: str, types: Container[str]) -> list[_Subject]:
    """Return those of a squash's commits whose types can speak for it."""
    if subject.startswith("Squashed commit of the following"):  # By git merge --squash.
        subjects = re.findall(r"^Date: .*\n\n {4}(.*)", body, re.M)
    elif ("* " in body or "- " in body) and any(map(_may_declare, re.findall(r"^[*-] .*", body, re.M))):
        lines = list(own_lines(body))
        # A forge lists commits with stars, and then dashes belong to those commits' own bodies.
        subjects = [line[2:] for line in lines if line.startswith("* ")]
        subjects = subjects or [line[2:] for line in lines if line.startswith("- ")]
    else:
        return []
    commits = [_read_subject(each, types) for each in subjects]
    typed = [each for each in commits if _is_type(each.prefix, types)]
    if len(typed) == len(commits) > 1:
        return typed
    return [each for each in typed if each.breaking or each.prefix not in vocabulary().minor_types]


def own_lines(text: str) -> Iterator[str]:
    """Yield each line, with code and quotations blanked out."""
    fence = ""
    for line in normalize_whitespace(text).lstrip("\ufeff").splitlines():
        marker = _FENCE.match(line)
        if fence:
            if marker and marker[1].startswith(fence):
                fence = ""
            yield ""
        elif marker or line.startswith(("    ", "\t")) or line.lstrip().startswith(">"):
            fence = marker[1] if marker else ""
            yield ""
        else:
            yield _CODE_SPAN.sub("``", line) if "`" in line else line

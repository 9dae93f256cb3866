"""Tell a plain version bump from a new dependency, a new address and any other edit to a manifest or a lock file."""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import chain, zip_longest

from orch_ci.config.lock_files import has_plain_versions
from orch_ci.config.models.inert_rules import VersionLine, inert_rules
from orch_ci.git.diff import FileDiff, Hunk

_DIGIT = re.compile(r"\d")
_HOST = re.compile(r"://([^/\s\"']+)")
_PIP_COMMENT = re.compile(r"(?:^|\s)(#.*)")
_PIP_CHECKSUM = re.compile(r"\s*--hash=\w+:\w+[\s\\]*")
_BYTE_ORDER_MARK = "\ufeff"
_MOST_VERSION_LINES = 200
_LONGEST_VERSION_LINE = 300


def first_line_beyond_a_bump(file: FileDiff) -> int | None:
    """Return the number of the first line that does more than raise a version, or None if there is none."""
    if has_plain_versions(file.path):
        return _beyond_in_lock(file)
    for hunk in file.hunks:
        if (line := _beyond_in_manifest(file.path, hunk)) is not None:
            return max(line, 1)  # In a file that is emptied, it is 0.
    return None


def raises_only_versions(file: FileDiff) -> bool:
    """Tell whether all that changes in a file is lines such as ``__version__ = "1.2.3"``, and pins."""
    return _holds_for_each_line(
        file, lambda old, new: _raises_own(file.path, old, new) or _raises_pin(file.path, old, new)
    )


def raises_only_pins(file: FileDiff) -> bool:
    """Tell whether all that changes in a file is lines such as ``uses: actions/checkout@v4``."""
    return _holds_for_each_line(file, partial(_raises_pin, file.path))


def states_own_version(path: str, line: str) -> bool:
    return any(each.line.fullmatch(line) and path in each.files for each in inert_rules().versions.own_version)


def changes_only_comments(file: FileDiff) -> bool:
    if file.path not in inert_rules().versions.pip_files:
        return False
    return all(_requirements(hunk.before) == _requirements(hunk.after) for hunk in file.hunks)


def _requirements(text: str) -> list[str]:
    return list(filter(None, map(_without_pip_comment, text.split("\n"))))


def _lines(text: str) -> list[str]:
    return text.removeprefix(_BYTE_ORDER_MARK).split("\n")


def _holds_for_each_line(file: FileDiff, is_raised: Callable[[str, str], bool]) -> bool:
    """Compare each line that differs with the one that was in its place. At least one must differ."""
    if file.status != "M" or not 0 < file.lines_added == file.lines_removed <= _MOST_VERSION_LINES:
        return False
    pairs = (zip_longest(_lines(hunk.before), _lines(hunk.after), fillvalue="") for hunk in file.hunks)
    answers = (is_raised(old, new) for old, new in chain.from_iterable(pairs) if old != new)
    return next(answers, False) and all(answers)


def _raises_own(path: str, old: str, new: str) -> bool:
    versions = _versions_on(inert_rules().versions.own_version, path, old, new)
    return versions is not None and _release(versions[0]) <= _release(versions[1])


def _raises_pin(path: str, old: str, new: str) -> bool:
    versions = _versions_on(inert_rules().versions.pinned, path, old, new)
    if not versions:
        return False
    before, after = ([int(number[:20]) for number in re.findall(r"\d+", version)] for version in versions)
    return before < after[: len(before)]  # From v3, which follows its newest release, v3.0.1 may be a step back.


def _versions_on(spellings: Iterable[VersionLine], path: str, old: str, new: str) -> tuple[str, str] | None:
    """Return the version on each of two lines, if they differ in nothing else."""
    if max(len(old), len(new)) > _LONGEST_VERSION_LINE or not _DIGIT.search(old):
        return None
    for spelling in spellings:
        if path in spelling.files and (before := spelling.line.fullmatch(old)):
            after = spelling.line.fullmatch(new)
            if after and _around_version(before) == _around_version(after):
                return before["version"], after["version"]
    return None


def _around_version(line: re.Match[str]) -> tuple[str, str]:
    return line.string[: line.start("version")], line.string[line.end("version") :]


def _beyond_in_manifest(path: str, hunk: Hunk) -> int | None:
    """Compare the lines that stay too, or a dependency could move to another list while its version is raised."""
    before, after = (
        _declarations(path, list(enumerate(_lines(text), hunk.start))) for text in (hunk.before, hunk.after)
    )
    pairs = zip_longest(before, after, fillvalue=(hunk.first_changed_line, ""))
    changed = [(number, old, new) for (_, old), (number, new) in pairs if old != new]
    if not changed and _has_checksum(hunk):
        return hunk.first_changed_line
    return next((number for number, old, new in changed if not _is_raised(old, new)), None)


def _declarations(path: str, lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    """Leave out the comments and the checksums in pip's files, and in others a release's tag and date."""
    if path not in inert_rules().versions.pip_files:
        return [(number, line) for number, line in lines if not inert_rules().versions.release_stamp.fullmatch(line)]
    plain = [(number, _without_pip_comment(line)) for number, line in lines]
    return [(number, line) for number, line in plain if line and not _PIP_CHECKSUM.fullmatch(line)]


def _without_pip_comment(line: str) -> str:
    comment = _PIP_COMMENT.search(line)
    # Pip ends a line wherever Python does, as at a form feed, so a comment with such a character may hide another.
    if comment and comment[1].rstrip().isprintable() and not inert_rules().directives.search(comment[1]):
        line = line[: comment.start()]
    return line.strip()


def _is_raised(old: str, new: str) -> bool:
    declared = inert_rules().versions.declared
    old_rest, new_rest = (declared.sub(r"\g<before>#", line) for line in (old, new))
    if old_rest != new_rest or inert_rules().versions.address.search(new):
        return False
    before, after = ([_release(each["version"]) for each in declared.finditer(line)] for line in (old, new))
    return all(one <= other for one, other in zip(before, after, strict=False))


def _release(version: str) -> list[int]:
    return [int(number[:20]) for number in re.split(r"[^\d.]", version)[0].split(".") if number]


def _beyond_in_lock(file: FileDiff) -> int | None:
    """Return the first line of a lock file that adds or removes more than a version or a checksum."""
    before, after = "".join(hunk.before for hunk in file.hunks), "".join(hunk.after for hunk in file.hunks)
    hosts = set(_HOST.findall(before))
    known, kept = set(map(_masked, before.split("\n"))), set(map(_masked, after.split("\n")))
    for hunk in file.hunks:
        added, removed = _without_own_digest(hunk.added()), _without_own_digest(hunk.removed())
        for number, line in added:
            if _masked(line) not in known or not hosts.issuperset(_HOST.findall(line)):
                return number
        for number, line in removed:
            if _masked(line) not in kept:
                return number
        if _has_checksum(hunk) and _versions(added) == _versions(removed):  # Other content under the same version.
            return hunk.first_changed_line
        if lowered := _first_lowered(removed, added):
            return lowered
    return None


def _first_lowered(removed: list[tuple[int, str]], added: list[tuple[int, str]]) -> int | None:
    """Compare each added line of a lock file with the removed one that reads the same but for its versions."""
    replaced: dict[str, list[str]] = {}
    for _, line in reversed(removed):
        replaced.setdefault(_masked(line), []).append(line)
    for number, line in added:
        if alike := replaced.get(_masked(line)):
            old = alike.pop() if len(alike) > 1 else alike[0]
            if _releases(line) < _releases(old):
                return number
    return None


def _releases(line: str) -> list[list[int]]:
    rules = inert_rules().versions
    return [_release(each[0]) for each in rules.locked.finditer(rules.checksum.sub("", line))]


def _without_own_digest(lines: list[tuple[int, str]]) -> list[tuple[int, str]]:
    return [(number, line) for number, line in lines if not inert_rules().versions.own_digest.match(line)]


def _has_checksum(hunk: Hunk) -> bool:
    return any(inert_rules().versions.checksum.search(line) for _, line in _without_own_digest(hunk.added()))


def _versions(lines: list[tuple[int, str]]) -> set[str]:
    return {each[0] for _, line in lines for each in inert_rules().versions.locked.finditer(line)}


@lru_cache(maxsize=5000)  # A history shows the same lines again and again.
def _masked(text: str) -> str:
    return inert_rules().versions.locked.sub("#", inert_rules().versions.checksum.sub("", text))

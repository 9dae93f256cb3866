"""Tell which finding a review thread is about, by the hidden first lines of the bot's comments in it."""

import hashlib
import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from msgspec import Struct
from msgspec.structs import astuple

from orch_ci.git.line_moves import blob_at
from orch_ci.git.repository import Repository
from orch_ci.github.rest.resources import Comment
from orch_ci.outcomes import Finding
from orch_ci.values import replace

_FIRST_LINE = re.compile(r"<!-- orch-ci ([\w ]+) -->")


class Mark(Struct, frozen=True):
    """Digests of a finding. The first release wrote only the first two."""

    words: str
    code: str = ""  # Its stage and its line's text.
    stage: str = ""
    id: str = ""  # Only of a reviewer's. A tool's equal findings are numbered anew in each run.

    def __str__(self) -> str:
        return " ".join(astuple(self)).strip()


class Thread(Struct, frozen=True):
    comment: int
    node_id: str
    mark: Mark
    is_closed: bool = False  # By our last reply. If a person has resolved it or opened it again, that stands.


def stage_key(stage: str) -> str:
    return _key(stage)


def marks_of(repository: Repository, commit: str, findings: Iterable[Finding]) -> dict[Finding, Mark]:
    """Mark each finding. Of those that several stages have made, only the first is returned."""

    @cache
    def lines_of(path: str) -> list[str]:
        blob = blob_at(repository, commit, path)
        return repository.blob(blob).decode(errors="replace").split("\n") if blob else []

    marks, seen = {}, set[object]()
    for finding in findings:
        name = _key(finding.id) if finding.is_from_reviewer else ""
        names = {finding.id, (finding.place, finding.message, finding.status)}
        if seen.isdisjoint(names):
            text = ""
            if finding.file and finding.line and 0 < finding.line <= len(lines_of(finding.file)):
                text = lines_of(finding.file)[finding.line - 1].strip()
            words, code = _key(finding.file, finding.message), _key(finding.file, finding.stage, text)
            marks[finding] = Mark(words, code, stage_key(finding.stage), name)
        seen |= names
    return marks


def threads_in(comments: Iterable[Comment]) -> list[Thread]:
    """Read the threads from the bot's own comments, which come oldest first."""
    threads: dict[int, Thread] = {}
    for comment in comments:
        found = _FIRST_LINE.match(comment.body)
        fields = found[1].split() if found else []
        if fields and not comment.in_reply_to_id:
            threads[comment.id] = Thread(comment.id, comment.node_id, Mark(*fields[:4]))
        elif fields and comment.in_reply_to_id in threads:
            thread = threads[comment.in_reply_to_id]
            threads[thread.comment] = replace(thread, is_closed=fields != ["open"])
    return list(threads.values())


def pair(threads: Sequence[Thread], marks: Mapping[Finding, Mark]) -> dict[Thread, Finding]:
    """Give each thread at most one finding, and each finding at most one thread. The surest signs come first."""
    still_open = [thread for thread in threads if not thread.is_closed]
    rounds: list[tuple[Sequence[Thread], Callable[[Mark], str]]] = [
        (threads, lambda mark: mark.id),
        (threads, lambda mark: mark.words + mark.code),
        (still_open, lambda mark: mark.words),
        (still_open, lambda mark: mark.code),
    ]
    paired: dict[Thread, Finding] = {}
    for candidates, sign in rounds:
        taken = set(paired.values())
        free: dict[str, deque[Finding]] = defaultdict(deque)
        for finding, mark in marks.items():
            if finding not in taken and sign(mark):
                free[sign(mark)].append(finding)
        for thread in candidates:
            if thread not in paired and free[sign(thread.mark)]:
                paired[thread] = free[sign(thread.mark)].popleft()
    return paired


def _key(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:10]

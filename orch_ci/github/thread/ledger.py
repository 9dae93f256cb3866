"""The bot's record of one pull request or issue, kept in a hidden line of its comment."""

import base64
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec import Struct

from orch_ci.engine.tasks.states import FINAL_STATES
from orch_ci.github.rest.api import GitHub
from orch_ci.github.rest.resources import Pull
from orch_ci.github.thread.commands import CommentCommand, DeclinedError
from orch_ci.github.thread.finding_counts import Push
from orch_ci.outcomes import SEVERITIES, Dismissal, Finding, Judgement
from orch_ci.values import replace
from orch_ci.wording import shorten

MARKER = "<!-- orch-ci "
ERROR = "error"
_MOST_ENTRIES = 20
_REFUSAL_BYTES = 6000
_REVIEW_BYTES, _DISMISSED_BYTES = 8000, 6000  # Once compressed.
_MOST_BYTES = 2_000_000  # Of the whole ledger, before it is compressed.


class LedgerEntry(Struct, frozen=True, omit_defaults=True):
    """One task, or one job that failed before it had a task."""

    state: str  # The task's, or ERROR.
    summary: str
    head: str = ""  # The commit that was checked. Empty on an issue, and for a result that no longer counts.
    task: str = ""
    cost_usd: float = 0.0
    held: str = ""  # Why a pass does not count yet: "fork" or "draft".
    at: str = ""  # When people could first see it. Empty if it came too late to be shown.
    pull: int = 0  # The pull request that an issue's task opened.
    refused: tuple[str, ...] = ()  # The latest diffs that the task's reviewers refused.
    began: str = ""  # When its work job started. Jobs need not publish in that order.
    added_pipeline: str | None = None  # By /orch pipeline.

    @property
    def is_cut_off(self) -> bool:
        return self.state not in (*FINAL_STATES, "failed", "waiting", ERROR)

    @property
    def is_open(self) -> bool:
        return self.is_cut_off or self.state == "waiting"


class SignOff(Struct, frozen=True):
    """A maintainer's approval or override of one commit."""

    head: str
    by: str
    reason: str = ""


class Stop(Struct, frozen=True):
    """A maintainer's cancel or reject. It also holds for a job that ends before it has seen the comment."""

    verb: Literal["stopped", "rejected"]
    by: str
    reason: str
    at: str
    comment: int

    def applies_to(self, command: CommentCommand | None, began: str) -> bool:
        """Say whether it came after the work was asked for: by this command, or else by a job that began then."""
        if command:
            return self.comment > command.comment
        return self.at[:19] > began[:19]  # To the second, as GitHub has it.


class Ledger(Struct, frozen=True, omit_defaults=True):
    entries: tuple[LedgerEntry, ...] = ()
    forgotten_cost_usd: float = 0.0
    override: SignOff | None = None
    approval: SignOff | None = None
    base: str = ""  # The branch that the pull request was for, when these entries were made.
    base_since: str = ""  # When we learned that the base had changed.
    refusals: tuple[Judgement, ...] = ()  # In short, so that they stand even where no record is pushed.
    overridden: tuple[str, ...] = ()  # The diffs whose refusals an override has lifted.
    reviews: tuple[Judgement, ...] = ()  # The latest of each stage, in short: what the next push builds on.
    dismissed: tuple[Finding, ...] = ()  # Each as it was when a writer dismissed it.
    pushes: tuple[Push, ...] = ()  # The last two that were shown.
    stop: Stop | None = None  # The latest.

    @property
    def findings(self) -> dict[str, Finding]:
        """Return the reviewers' findings that are not fixed, by id."""
        return {each.id: each for review in self.reviews for each in review.findings if each.status != "fixed"}

    def for_base(self, base: str, now: str = "") -> "Ledger":
        """Return the ledger as it holds for this base. A new base has other rules and commits, so no pass stays."""
        if self.base in ("", base):
            return replace(self, base=base)
        void = tuple(replace(each, head="") for each in self.entries)
        reviews = tuple(replace(each, rules="") for each in self.reviews)
        kept = Ledger(void, self.forgotten_cost_usd, refusals=self.refusals, reviews=reviews, dismissed=self.dismissed)
        return replace(kept, base=base, base_since=now, pushes=self.pushes)

    def awaits_new_result(self, head: str) -> bool:
        """Say whether a new base has voided the pull request's results, and this commit has had none since."""
        return bool(head) and not self.latest(head) and any(not entry.head for entry in self.entries)

    def latest(self, head: str) -> LedgerEntry | None:
        return next((entry for entry in reversed(self.entries) if entry.head == head), None)

    def added_pipeline(self, head: str) -> str | None:
        """Return the pipeline that a maintainer has asked for at this commit. No later run of it may drop that."""
        asked = (entry.added_pipeline for entry in reversed(self.entries) if entry.head == head)
        return next(filter(None, asked), None)

    def is_late(self, entry: LedgerEntry) -> bool:
        """Say whether another task's result for this commit counts before this one. A failure always counts."""
        latest = self.latest(entry.head)
        if not (entry.head and latest and latest.task) or latest.task == entry.task or entry.state == "failed":
            return False
        if bool(entry.added_pipeline) != bool(latest.added_pipeline):  # The one that has checked more counts.
            return bool(latest.added_pipeline)
        return latest.began > entry.began

    def spent(self, *, but: str | None = None) -> float:
        return self.forgotten_cost_usd + sum(entry.cost_usd for entry in self.entries if entry.task != but)

    def with_entry(self, entry: LedgerEntry, *, is_late: bool = False) -> "Ledger":
        """Add the entry in place of the same task's earlier one. The oldest are dropped, but not their costs.

        A late entry goes before the others, so that it is not its commit's latest.
        """
        same = [each for each in self.entries if (each.task or each.head) == (entry.task or entry.head)]
        if same and entry.task:  # A draft's task that a command resumes still lacks its review.
            entry = replace(entry, held=entry.held or same[0].held)
        if same and replace(entry, at=same[0].at, began=same[0].began) == same[0]:
            return self
        others = [each for each in self.entries if each not in same]
        entries = (entry, *others) if is_late else (*others, entry)
        forgotten = self.forgotten_cost_usd + sum(each.cost_usd for each in entries[:-_MOST_ENTRIES])
        return replace(self, entries=entries[-_MOST_ENTRIES:], forgotten_cost_usd=forgotten)

    def with_refusals(self, refusals: Iterable[Judgement]) -> "Ledger":
        """Add each refusal in place of the same reviewers' earlier one. The oldest lose their findings, then go."""
        latest: dict[object, Judgement] = {}
        for each in (*self.refusals, *map(_in_short, refusals)):
            latest.pop((each.diff, each.roles), None)
            latest[each.diff, each.roles] = each
        kept = list(latest.values())[-_MOST_ENTRIES:]
        for at, each in enumerate(kept):
            while _is_too_large(kept) and kept[at].findings:
                kept[at] = replace(each, findings=kept[at].findings[:-1])
        while _is_too_large(kept):
            kept.pop(0)
        return replace(self, refusals=tuple(kept))

    def with_reviews(self, reviews: Iterable[Judgement]) -> "Ledger":
        """Add each review in place of its stage's earlier one. If they do not fit, the longest is cut down."""
        latest: dict[str, Judgement] = {}
        for each in (*self.reviews, *reviews):
            latest.pop(each.stage, None)
            latest[each.stage] = _review_in_short(each)
        while not _fits(list(latest.values()), _REVIEW_BYTES):
            longest = max(latest.values(), key=lambda each: len(_packed(each)))
            if longest.findings or longest.outputs:
                latest[longest.stage] = _cut_down(longest)
            else:
                del latest[longest.stage]
        return replace(self, reviews=tuple(latest.values()))

    def with_dismissal(self, command: CommentCommand) -> "Ledger":
        """Dismiss the findings that the command names, or raise ``DeclinedError``."""
        findings, dismissed = self.findings, {each.id: each for each in self.dismissed}
        for name in command.findings:
            if name not in findings:
                raise DeclinedError(f"No reviewer has an open finding {name} here. Its id stands beside each one.")
            if name not in dismissed or findings[name].is_graver_than(dismissed[name]):
                dismissed[name] = findings[name].dismissed(Dismissal(command.by, command.argument))
        if not _fits(list(dismissed.values()), _DISMISSED_BYTES):
            raise DeclinedError("This comment has no room for more dismissals. To pass it: /orch override REASON.")
        return replace(self, dismissed=tuple(dismissed.values()))

    def with_override(self, sign_off: SignOff) -> "Ledger":
        diffs = [diff for entry in self.entries if entry.head == sign_off.head for diff in entry.refused]
        refusals = tuple(each for each in self.refusals if each.diff not in diffs)
        overridden = tuple(dict.fromkeys([*self.overridden, *diffs]))[-_MOST_ENTRIES:]
        return replace(self, override=sign_off, refusals=refusals, overridden=overridden)

    def was_seen(self, head: str, command: CommentCommand) -> bool:
        """Say whether the person meant this commit: they named it, or its result was showing when they wrote."""
        if command.commit or not head:
            return head.startswith(command.commit)
        shown = [entry for entry in self.entries if entry.at and entry.at <= command.at]
        return bool(shown) and shown[-1].head == head

    def require_seen(self, head: str, command: CommentCommand) -> None:
        if command.at < self.base_since:
            raise DeclinedError(
                f"The base is now {self.base}, and may not have been then. If you mean it, say it again."
            )
        if not self.was_seen(head, command):
            reason = " REASON" if command.verb == "override" else ""
            raise DeclinedError(
                f"The pull request is now at {head[:7]}, which may not be the commit that you saw. "
                f"Look at it, then name it: /orch {command.verb} {head[:7]}{reason}"
            )

    @property
    def line(self) -> str:
        return f"{MARKER}{base64.b64encode(_packed(self)).decode()} -->"


def _packed(value: object) -> bytes:
    return zlib.compress(msgspec.json.encode(value))


def _fits(value: object, most_bytes: int) -> bool:
    return len(msgspec.json.encode(value)) <= _MOST_BYTES // 4 and len(_packed(value)) <= most_bytes


def _short_findings(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Return the open ones first, and the worst first, so that those are the last to be dropped."""
    ordered = sorted(
        findings, key=lambda each: (each.status != "open", not each.blocking, SEVERITIES.index(each.severity))
    )
    return tuple(replace(each, message=shorten(each.message, 300), replacement=None) for each in ordered)


def _review_in_short(review: Judgement) -> Judgement:
    return replace(review, summary=shorten(review.summary, 100), findings=_short_findings(review.findings))


def _in_short(refusal: Judgement) -> Judgement:
    refusal = _review_in_short(refusal)
    return replace(refusal, findings=refusal.findings[:10], rules="", outputs={})


def _cut_down(review: Judgement) -> Judgement:
    """Drop closed findings, and then what the next push would need, which therefore gets a whole review."""
    still_open = tuple(each for each in review.findings if each.status == "open")
    if still_open != review.findings:
        return replace(review, findings=still_open)
    if review.outputs:
        return replace(review, outputs={}, rules="")
    return replace(review, findings=still_open[: len(still_open) * 3 // 4], rules="")


def _is_too_large(refusals: list[Judgement]) -> bool:
    return len(msgspec.json.encode(refusals)) > _REFUSAL_BYTES


def read_ledger(comment: str) -> Ledger:
    """Decode the ledger in a comment. It is empty if the comment has none, or a damaged one."""
    with suppress(msgspec.DecodeError, ValueError, RecursionError, zlib.error):
        if match := re.match(rf"{MARKER}(\S+) -->", comment):
            data = base64.b64decode(match[1])
            if not data.startswith(b"{"):  # The first release did not compress it.
                data = zlib.decompressobj().decompress(data, _MOST_BYTES)
            return msgspec.json.decode(data, type=Ledger)
    return Ledger()


def ledger_of(github: GitHub, number: int) -> Ledger:
    comment = github.own_comment(number, MARKER)
    return read_ledger(comment.body if comment else "")


def open_pull_of(github: GitHub, ledger: Ledger) -> Pull | None:
    """Find an open pull request that a task of this issue has opened."""
    pulls = (github.pull(entry.pull) for entry in reversed(ledger.entries) if entry.pull)
    return next((pull for pull in pulls if pull.state == "open"), None)

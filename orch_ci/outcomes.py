"""What a stage can report: findings, the cost of its agent calls, and the ways in which it fails."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, get_args

from msgspec import Meta, Struct

from orch_ci.values import replace

Severity = Literal["critical", "high", "medium", "low", "info"]
SEVERITIES: tuple[Severity, ...] = get_args(Severity)

_SYNONYMS: dict[str, Severity] = {
    "blocker": "critical",
    "major": "high",
    "error": "high",
    "minor": "low",
    "nit": "info",
}

COMMAND_RULE = "command"  # The rule of a finding that a linter, a test or another command made.
REVIEW_RULE = "review"  # And of one that a reviewer made.

Status = Literal["open", "fixed", "dismissed"]
Fold = Literal["nit", "untouched"]  # Why a finding is shown only on request.

Topic = Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")]  # A digest under which the record lists tasks.
_Commit = Annotated[str, Meta(pattern=r"\A([0-9a-f]{40}|[0-9a-f]{64}|)\Z")]

ErrorKind = Literal[
    "timeout",
    "transient_error",
    "partial_failure",
    "validation_error",
    "security_violation",
    "user_abort",
    "budget_exceeded",
]


def severity_of(word: object, usual: Severity) -> Severity:
    """Return the severity that an agent means by this word, or ``usual`` if it is unknown."""
    said = str(word).strip().lower()
    return next((severity for severity in SEVERITIES if severity == said), _SYNONYMS.get(said, usual))


@dataclass(frozen=True)
class Dismissal:
    """Who said that a finding needs no fix, and why."""

    by: str
    reason: str


@dataclass(frozen=True)
class Finding:
    """Something that a check or a reviewer wants a person to see."""

    rule: str
    severity: Severity
    message: str
    file: str | None = None
    line: int | None = None
    stage: str = ""
    id: str = ""  # The same through all the pushes of a branch.
    status: Status = "open"
    reviewers: int = 0  # How many have made it.
    folded: Fold | None = None
    refutation: str | None = None  # Why a second call holds it to be wrong, so that it does not block.
    dismissal: Dismissal | None = None
    area: str = ""  # What a reviewer says it is about, such as security.
    blocking: bool = False  # A reviewer would not have the change merged with it.
    end_line: int | None = None  # If it is about more than one line.
    replacement: str | None = None  # The text that should stand in place of its lines. Empty to delete them.
    previous_status: Status | None = None  # Of a reviewer's finding, at the review before. None if it is new.
    code: str = ""  # A digest of its line's text.
    raised_by: str = ""  # Who on a panel. The message ends with this, in brackets.
    carried: bool = False  # The last review neither made it again nor said that it is fixed.

    @property
    def remark(self) -> str:
        """Return the reviewer's own words, by which findings are compared."""
        return self.message.removesuffix(f" ({self.raised_by})") if self.raised_by else self.message

    @property
    def is_from_reviewer(self) -> bool:
        return self.rule == REVIEW_RULE

    @property
    def is_error(self) -> bool:
        return self.severity in ("critical", "high")

    @property
    def place(self) -> str:
        return f"{self.file}:{self.line}" if self.file and self.line else self.file or ""

    @property
    def trust_note(self) -> str:
        """Return what a reader should know of how far to trust it, if anything."""
        if self.refutation:
            return f"refuted: {self.refutation}"
        if self.folded:
            return "a nit" if self.folded == "nit" else "on code that the change did not touch"
        if self.carried:
            return "from an earlier review, and not yet said to be fixed"
        return f"{self.reviewers} reviewers" if self.reviewers > 1 else ""

    def is_graver_than(self, other: "Finding") -> bool:
        return SEVERITIES.index(self.severity) < SEVERITIES.index(other.severity)

    def dismissed(self, dismissal: Dismissal) -> "Finding":
        return replace(self, status="dismissed", dismissal=dismissal, replacement=None, carried=False)

    def dismissed_like(self, earlier: "Finding") -> "Finding":
        """Return the finding with the earlier one's dismissal, unless it has become graver since."""
        return self.dismissed(earlier.dismissal) if earlier.dismissal and not self.is_graver_than(earlier) else self


class Judgement(Struct, frozen=True):
    """What a reviewer, or a panel, said of one diff. It is read from records that anyone may have written."""

    diff: Topic
    roles: tuple[str, ...]  # Of a panel that refused, those who did not approve.
    approved: bool
    task: str  # The task in which the reviewer was asked.
    summary: str = ""
    score: float | None = None
    blocking: bool = False
    findings: tuple[Finding, ...] = ()  # Open, fixed and dismissed.
    grounds: tuple[str, ...] = ()  # The ids of the findings that block it. It passes once all are dismissed.
    # The rest is what the next push builds on. The vote of a panel's member has none of it.
    stage: str = ""
    base: _Commit = ""
    head: _Commit = ""
    rules: str = ""  # A digest of the roles and settings that it was made under. Empty if it is not to be built on.
    outputs: dict[str, Any] = {}
    warning: str | None = None


@dataclass(frozen=True)
class Usage:
    """What agents have cost."""

    agent_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0.0  # Of the calls whose cost is known. None if only the others can have cost anything.
    unpriced_calls: int = 0  # Those whose cost is unknown.
    unpriced_tokens: int = 0
    assumed_usd: float = 0.0  # The shares of interrupted calls, which the budget takes to be spent.

    def __add__(self, other: "Usage") -> "Usage":
        known, unpriced = round(self.known_usd + other.known_usd, 6), self.unpriced_calls + other.unpriced_calls
        return Usage(
            self.agent_calls + other.agent_calls,
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            None if unpriced and not known else known,
            unpriced,
            self.unpriced_tokens + other.unpriced_tokens,
            round(self.assumed_usd + other.assumed_usd, 6),
        )

    @property
    def known_usd(self) -> float:
        return self.cost_usd or 0.0

    @property
    def charged_usd(self) -> float:
        """Return what counts against the budget."""
        return self.known_usd + self.assumed_usd

    @property
    def cost_text(self) -> str:
        """Return the cost for a person, or nothing if there was none."""
        if not self.cost_usd:
            return "cost unknown" if self.unpriced_calls else ""
        known = "<$0.01" if self.cost_usd < 0.005 else f"${self.cost_usd:.2f}"
        return f"{known} + unknown" if self.unpriced_calls else known


class Share(Struct, frozen=True):
    """The part of a task's budget that one attempt may spend."""

    usd: float
    tokens: int  # Of models with no known price.
    calls: int

    def after(self, usage: Usage) -> "Share":
        usd = round(self.usd - usage.charged_usd, 6)
        return Share(usd, self.tokens - usage.unpriced_tokens, self.calls - usage.agent_calls)

    def interrupted(self) -> Usage:
        """Return the usage of a call that was stopped before it said what it had spent of this share."""
        return Usage(1, cost_usd=None, unpriced_calls=1, assumed_usd=max(0.0, self.usd))


class StageError(Exception):
    """One attempt at a stage went wrong. The kind decides whether there is another."""

    def __init__(self, kind: ErrorKind, message: str, *, usage: Usage = Usage(), retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.kind: ErrorKind = kind
        self.usage = usage  # What a call cost although it failed.
        self.retry_after = retry_after  # The seconds that a server has asked us to wait.
        self.findings: tuple[Finding, ...] = ()

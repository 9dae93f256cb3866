"""Classify a model service's errors: whether a retry can help, and what the user can do."""

import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from msgspec import Struct

from orch_ci.agents.backend import UnfitError
from orch_ci.outcomes import ErrorKind, StageError, Usage
from orch_ci.values import replace
from orch_ci.wording import shorten


class Cause(Struct, frozen=True):
    kind: ErrorKind
    what: str
    advice: str
    statuses: tuple[int, ...] = ()
    signs: str = "(?!)"  # A regex, for programs that give no status and services that give a misleading one.


TURN_LIMIT = Cause("partial_failure", "ran out of turns", "raise {settings}.max_turns, or ask for less")
OVER_BUDGET = Cause("budget_exceeded", "used up its share of the budget", "raise budget.max_cost_usd")
OVER_TOKENS = replace(OVER_BUDGET, advice="raise budget.max_unpriced_tokens, or give {settings}.prices")
REDIRECTED = Cause("validation_error", "was sent on to another address", "if you trust it, make it {settings}.base_url")
CUT_SHORT = Cause("partial_failure", "was cut short", "ask for less, or choose another {settings}.model")
BLIND = Cause("validation_error", "could not read the tree, so its answer does not count", "see the stage's log")
SILENT = Cause("partial_failure", "gave no answer", "see the stage's log")
FAILED = Cause("validation_error", "failed", "see the stage's log, and run orch-ci doctor")
UNREACHABLE = Cause(
    "transient_error",
    "cannot reach its service",
    "check the network and {settings}.base_url",
    signs=r"\bE(CONN\w+|NOTFOUND|AI_AGAIN|TIMEDOUT|NETUNREACH)\b|fetch failed|error sending request|timed out"
    r"|connection (error|failed|refused|reset|closed)|(cannot|unable to) connect|stream disconnected",
)
REFUSED = Cause(
    "validation_error",
    "was refused access",
    "{sign_in}",
    (401, 403),
    r"api[ _-]key (is )?(not valid|invalid|missing|expired)|(invalid|incorrect) (x-)?api[ _-]key|not logged in"
    r"|authentication (required|failed)",
)
# For these causes the message outranks the status, which is often just 400 or 429.
_BY_WORDS = (
    Cause(
        "validation_error",
        "is out of credit",
        "top up the account, or name another back end",
        (402,),
        r"insufficient_quota|credit balance|out of credits|quota exceeded\. check your plan",
    ),
    Cause(
        "validation_error",
        "was sent more than its model can hold",
        "ask for less, or choose another {settings}.model",
        (413,),
        r"prompt is too long|context[ _](length|size|window)",
    ),
    REFUSED,
)
_BY_STATUS = (
    Cause("validation_error", "found no such model", "check {settings}.model and base_url", (404,), "model not found"),
    Cause(
        "transient_error",
        "hit a rate limit",
        "wait, lower --jobs, or name a second back end",
        (429,),
        r"rate.limit|usage limit|too many requests",
    ),
    Cause(
        "transient_error",
        "found its service in trouble",
        "try again later, or name a second back end",
        (408, *range(500, 600)),
        r"overloaded|high demand|at capacity",
    ),
    UNREACHABLE,
    Cause(
        "validation_error",
        "does not know a flag that it was given",
        "update the program",
        signs=r"unknown (option|argument)|unexpected argument",
    ),
)
_CAUSES = (*_BY_WORDS, *_BY_STATUS)
_LONGEST_WAIT = 3600.0


class Fault(Struct, frozen=True):
    """What went wrong, in a program's or a server's own words."""

    said: str
    status: int | None = None  # The HTTP status.
    retry_after: float = 0.0
    cause: Cause | None = None  # Set only when the cause is certain.

    def error(self, name: str, sign_in: str, usage: Usage = Usage(), otherwise: Cause = FAILED) -> StageError:
        cause = self.cause or self._likely_cause() or otherwise
        status = f"HTTP {self.status}" if self.status and str(self.status) not in self.said else ""
        words = ": ".join(filter(None, [status, shorten(self.said, 200).rstrip(".")]))
        advice = cause.advice.format(settings=f"backends.{name}", sign_in=sign_in)
        # The advice comes before the service's words, which are long, since a report cuts the line short.
        message = f"{name} {cause.what}; {advice}"
        if words:
            message += f" ({words})"
        if cause.kind == "validation_error":
            return UnfitError(message, usage)
        if self.retry_after > _LONGEST_WAIT:
            return UnfitError(f"{message}. It asks for a wait of {self.retry_after / 3600:.1f} hours", usage)
        return StageError(cause.kind, message, usage=usage, retry_after=self.retry_after)

    def _likely_cause(self) -> Cause | None:
        by_message = [cause for cause in _CAUSES if re.search(cause.signs, self.said, re.I)]
        by_status = [cause for cause in _CAUSES if self.status in cause.statuses]
        return next(iter([*(cause for cause in by_message if cause in _BY_WORDS), *by_status, *by_message]), None)


def asked_wait(headers: Mapping[str, str]) -> float:
    """Return the seconds to wait from a Retry-After header, which may also be a date."""
    asked, seconds = headers.get("retry-after", ""), 0.0
    try:
        seconds = float(asked)
    except ValueError:
        with suppress(ValueError, OverflowError):
            seconds = parsedate_to_datetime(asked).timestamp() - time.time()
    return max(seconds, 0.0) if math.isfinite(seconds) else 0.0

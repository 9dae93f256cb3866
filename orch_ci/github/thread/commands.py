"""The ``/orch`` commands, as people write them in a comment."""

import re

from msgspec import Struct

from orch_ci.engine.tasks.finding_ids import ID_LENGTH
from orch_ci.github.rest.resources import Comment
from orch_ci.wording import as_sentence, did_you_mean, printable, series, shorten

VERBS = ("run", "fix", "pipeline", "retry", "cancel", "approve", "reject", "status", "override", "dismiss")
_RUN_CODE = ("run", "fix", "pipeline", "retry", "approve", "dismiss")
# Only at the very start, so that neither a quotation nor talk about a command is one.
_COMMAND = re.compile(r"/orch(?!\S)[ \t]*(?P<verb>\S*)(?P<rest>.*)", re.I | re.S)
_COMMIT = re.compile(r"""[`\[("']?([0-9a-f]{7,64})(?!\w)[`\])"']?[:,]?\s*""", re.I)
_FINDING = re.compile(rf"[`\[]?([0-9a-f]{{{ID_LENGTH}}})(?!\w)[`\]]?[:,]?\s*", re.I)


class DeclinedError(Exception):
    """A command cannot be followed. The text is the answer to the person who gave it."""


class CommentCommand(Struct, frozen=True):
    verb: str
    argument: str
    commit: str  # The start of the id that the person named, if they did.
    by: str
    at: str
    comment: int
    findings: tuple[str, ...] = ()  # The ids of those to dismiss.

    @property
    def runs_code(self) -> bool:
        return self.verb in _RUN_CODE and not self.fault

    @property
    def fault(self) -> str | None:
        if self.verb not in VERBS:
            hint = as_sentence(did_you_mean(self.verb, VERBS))
            return f"/orch {shorten(self.verb, 30)} is no command. {hint}There are {series(VERBS)}."
        if self.verb == "override" and not self.argument:
            return "An override needs a reason: /orch override REASON."
        if self.verb == "dismiss" and not (self.findings and self.argument):
            return "Name the finding by its id, and give a reason: /orch dismiss ID REASON."
        if self.verb == "pipeline" and not self.argument:
            return "Name the pipeline: /orch pipeline NAME."
        return None


def read_command(comment: Comment) -> CommentCommand | None:
    match = _COMMAND.match(printable(comment.body).lstrip("\ufeff \n"))
    if not match or not comment.user:
        return None
    verb, rest = match["verb"].lower().rstrip(".!:") or "status", match["rest"].strip()
    named = _COMMIT.match(rest) if verb in ("approve", "override") else None
    commit = ""
    if named:
        commit, rest = named[1].lower(), rest[named.end() :]
    elif verb == "pipeline" and rest:
        rest = rest.split()[0].strip("`.")
    findings = []
    while verb == "dismiss" and (named := _FINDING.match(rest)):
        findings.append(named[1].lower())
        rest = rest[named.end() :].removeprefix("--reason").lstrip()
    who, when = comment.user.login, comment.created_at
    return CommentCommand(verb, shorten(rest, 300), commit, who, when, comment.id, tuple(findings))

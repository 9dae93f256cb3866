"""``secrets``: a credential in added lines, or in a commit's message."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from orch_ci.engine.checks.check_input import CheckInput
from orch_ci.git.change import merge_messages
from orch_ci.git.lfs import LfsStore
from orch_ci.git.patch import Addition, additions
from orch_ci.git.readable_text import readable
from orch_ci.git.repository import Repository
from orch_ci.outcomes import Finding
from orch_ci.system.credentials import HELD_SECRET, PRIVATE_KEY, Credential, find_credentials, is_firebase_key
from orch_ci.values import replace

_OTHER_TOOLS_EXEMPTIONS = re.compile(r"pragma: ?allowlist[ -]secret|gitleaks:allow")
_NEXT_LINE_EXEMPTION = re.compile(r"pragma: ?allowlist[ -]nextline[ -]secret")
_REVOKE = "Revoke it, and take it out of the history."
_NOT_COMMITTED = "It was not committed."


def find_secrets(check_input: CheckInput) -> Iterator[Finding]:
    seen: set[str] = set()
    for secret, finding, _ in scan(check_input, check_input.additions()):
        seen.add(secret)
        yield finding
    # What a later commit takes out again is still in the history that gets pushed.
    for secret, finding, commit in scan(check_input, check_input.additions(by_commit=True)):
        if secret not in seen:
            seen.add(secret)
            message = f"In commit {commit[:7]}, though since removed: {finding.message}"
            yield replace(finding, line=None, message=message)
    yield from _in_messages(check_input)


def find_secrets_in_edit(check_input: CheckInput) -> Iterator[Finding]:
    """Yield what keeps a stage's edit from being committed. No setting lets a key that this run holds through."""
    project, rules = check_input.project, check_input.rules
    for addition in additions(project.repository, check_input.change.base, check_input.head):
        check_input.deadline.check()
        is_checked = rules.level("secrets") == "fail" and check_input.covers(addition.path)
        for secret, finding, _ in scan(check_input, [addition], _NOT_COMMITTED):
            if secret in project.held_secrets or (is_checked and rules.fails(finding)):
                yield finding


def scan(
    check_input: CheckInput, added: Iterable[Addition], advice: str = _REVOKE
) -> Iterator[tuple[str, Finding, str]]:
    """Yield each credential, its finding and its commit."""
    for addition in map(Addition.without_nulls, added):
        for credential in find_credentials(addition.text, check_input.project.held_secrets):
            if finding := _finding_for(check_input, addition, credential, advice):
                yield addition.text[credential.start : credential.end], finding, addition.commit


def _finding_for(check_input: CheckInput, addition: Addition, credential: Credential, advice: str) -> Finding | None:
    path, kind = addition.path, credential.kind
    number, line = addition.line_at(credential.start)
    lines = _file_lines(check_input.project.repository, f"{addition.commit or check_input.head}:{path}")
    if is_firebase_key(credential, addition.text, lines):
        return None
    above = lines[number - 2] if 2 <= number <= len(lines) else ""
    if _is_exempt(check_input, path, line, above):
        return check_input.exempted(f"this {kind}", path, number)
    path_kind = check_input.kinds.of(path)
    if credential.is_likely_a_sample(path_kind) or (kind == PRIVATE_KEY and path_kind == "testing"):
        message = f"This {kind} may be only a sample. Make sure that it guards nothing."
        return Finding("secrets", "low", message, path, number)
    return Finding("secrets", "critical", _alarm(credential, advice), path, number)


def _is_exempt(check_input: CheckInput, path: str, line: str, above: str) -> bool:
    if _OTHER_TOOLS_EXEMPTIONS.search(line):
        return not check_input.is_by_agent(path, line)
    if _NEXT_LINE_EXEMPTION.search(above):
        return not check_input.is_by_agent(path, f"{above}\n{line}")
    return check_input.exempts(path, line)


def _in_messages(check_input: CheckInput) -> Iterator[Finding]:
    change = check_input.change
    messages = {commit.sha: commit.message for commit in change.commits}
    messages |= merge_messages(check_input.project.repository, change.base, check_input.head)
    for commit, message in messages.items():
        yield from find_secrets_in_message(check_input, f"commit {commit[:7]}", message)


def find_secrets_in_message(check_input: CheckInput, owner: str, message: str) -> Iterator[Finding]:
    place = f"In the message of {owner}"
    for credential in find_credentials(message, check_input.project.held_secrets):
        _, line = Addition("", 1, f"{message}\n").line_at(credential.start)
        if _is_exempt(check_input, "", line, ""):
            yield Finding("secrets", "low", f"{place}, a comment exempts a {credential.kind}.")
        else:
            yield Finding("secrets", "critical", f"{place}: {_alarm(credential, _REVOKE)}")


def _alarm(credential: Credential, advice: str) -> str:
    if credential.kind == HELD_SECRET:
        return f"This is a {HELD_SECRET}. {advice}"
    return f"This looks like a real {credential.kind}. {advice}"


@lru_cache(maxsize=1)
def _file_lines(repository: Repository, name: str) -> list[str]:
    """Return a file's lines, since what stands around a credential need not be among the added ones."""
    blob = repository.ask("rev-parse", "--verify", "--quiet", name)
    text = readable(repository.blob(blob), LfsStore(repository)) if blob else ""
    return text.split("\n") if isinstance(text, str) else []

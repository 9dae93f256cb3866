"""The pre-push hook, which runs the read-only checks on the commits that the remote lacks."""

import os

from msgspec import Struct

from orch_ci.engine.checks.check_input import CheckInput
from orch_ci.engine.checks.levels import BASE_HOLDS
from orch_ci.engine.checks.registry import READING_CHECKS
from orch_ci.engine.checks.secrets import find_secrets_in_message
from orch_ci.engine.project import Project
from orch_ci.engine.tasks.finding_ids import with_ids
from orch_ci.git.change import Change
from orch_ci.git.outgoing import Push, outgoing_change, pushes_on_command_line, read_pushes, tag_messages
from orch_ci.outcomes import Finding
from orch_ci.store.layout import BRANCH
from orch_ci.values import replace


class Checked(Struct, frozen=True):
    """What ``hook pre-push`` prints."""

    commits: int
    findings: tuple[Finding, ...]
    failed: tuple[str, ...]  # The checks that stop the push.


def check_push(project: Project, remote: str | None, given: bytes) -> Checked:
    """Check a push. Git gives ``remote`` and ``given`` to the hook, but pre-commit and prek pass on neither."""
    pushes = read_pushes(given)
    if not remote:
        remote = os.environ.get("PRE_COMMIT_REMOTE_NAME", "")
        pushes = pushes or [*pushes_on_command_line(project.repository, remote), _push_from_environment()]
    commits: set[str] = set()
    findings: dict[Finding, bool] = {}
    for push in {each.local: each for each in pushes if not _is_record(each)}.values():
        if outgoing := outgoing_change(project.repository, push, remote):
            change, paths = outgoing
            commits |= {*(commit.sha for commit in change.commits), str(change.head)}
            findings |= _findings(project, change, paths)
        findings |= _findings_in_tags(project, push)
    failed = (each.rule for each, fails in findings.items() if fails)
    return Checked(len(commits), tuple(with_ids(findings)), tuple(dict.fromkeys(failed)))


def _is_record(push: Push) -> bool:
    """The record is no code, and quotes what the checks have found before."""
    return push.name in (BRANCH, f"refs/heads/{BRANCH}")


def _push_from_environment() -> Push:
    """Read the push from pre-commit's variables. A first push has only the branch, and a run by hand has none."""
    local = os.environ.get("PRE_COMMIT_TO_REF") or os.environ.get("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
    return Push(local, os.environ.get("PRE_COMMIT_REMOTE_BRANCH", ""), os.environ.get("PRE_COMMIT_FROM_REF", ""))


def _findings(project: Project, change: Change, own_paths: set[str]) -> dict[Finding, bool]:
    """Map each finding to whether it stops the push."""
    findings = {}
    for name, check in READING_CHECKS.items():
        check_input = CheckInput(project, change, str(change.head), name)
        rules = check_input.rules
        if rules.level(name) == "ignore":
            continue
        for found in check(check_input):
            # An edit to one file of the configuration can break another.
            if found.file and found.file not in own_paths and name != "configuration":
                continue
            note = f" ({BASE_HOLDS})" if rules.is_stricter_than_own(found) else ""
            findings[replace(found, message=found.message + note)] = rules.fails(found)
    return findings


def _findings_in_tags(project: Project, push: Push) -> dict[Finding, bool]:
    """Search annotated tags' messages for secrets. A tag may be new, though its commit is not."""
    repository = project.repository
    if not (messages := tag_messages(repository, push)):
        return {}
    head = repository.resolve(push.local) or repository.head_or_empty_tree()  # A tag can name a blob.
    check_input = CheckInput(project, Change(head, head, (), ()), head, "secrets")
    if check_input.rules.level("secrets") == "ignore":
        return {}
    return {
        finding: check_input.rules.fails(finding)
        for tag, message in messages.items()
        for finding in find_secrets_in_message(check_input, f"the tag {tag[:7]}", message)
    }

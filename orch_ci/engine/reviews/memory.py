"""What a reviewer, or a panel, knows from its earlier reviews of the same branch.

Anyone who can push can write the record. So in CI it only lends findings their ids, and whatever could pass work
(a dismissal, a verdict, a smaller diff) comes from the bot's comment or from the running task.
"""

from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property

from msgspec import Struct

from orch_ci.engine.project import Project
from orch_ci.engine.reviews.branches import is_merged, is_squashed
from orch_ci.engine.reviews.finding_lines import CodeAt
from orch_ci.engine.reviews.finding_states import are_dismissed
from orch_ci.engine.reviews.history import reviews_in, tasks_about
from orch_ci.engine.tasks.definition import Definition
from orch_ci.engine.tasks.task import Event, Task
from orch_ci.errors import InvalidInputError, UnavailableError
from orch_ci.git.change import Change
from orch_ci.git.history import fetch_commit
from orch_ci.outcomes import Finding, Judgement
from orch_ci.system.environment import in_ci
from orch_ci.values import replace


class Memory(Struct, frozen=True):
    """The earlier findings, moved to where their lines are now, and the last review if it can be built on."""

    code: CodeAt
    rules: str  # A digest of what this review is made under.
    own: tuple[Finding, ...] = ()
    others: tuple[Finding, ...] = ()  # Those of the branch's other reviews.
    is_changed: bool = True  # The diff is not the one that was last reviewed.
    last: Judgement | None = None  # The last review, if nothing about it is in doubt.
    since: str | None = None  # The commit at which that ended, if what came after it can be reviewed alone.

    @property
    def known(self) -> tuple[Finding, ...]:
        by_id: dict[str, Finding] = {}
        for finding in (*self.own, *self.others):
            by_id.setdefault(finding.id, finding)
        return tuple(by_id.values())

    @property
    def standing_pass(self) -> Judgement | None:
        """Return the last review, if it lets this very diff pass with no new call."""
        if not self.last or self.is_changed:
            return None
        if self.last.grounds:
            return self.last if are_dismissed(self.last.grounds, self.known) else None
        return self.last if self.last.approved else None


class BranchReviews:
    """The reviews of one task's branch. The record is read once, when they are first needed."""

    def __init__(self, project: Project, definition: Definition) -> None:
        self._project = project
        self._definition = definition

    def unsatisfied_roles(self) -> list[str]:
        """Return the reviewers whose last word on the branch is a refusal."""
        recorded = sorted((each for task in self._tasks for each in reviews_in(task)), key=lambda each: each.event.at)
        said = [(each.judgement, each.is_waived) for each in recorded]
        said += [(each, each.diff in self._project.ci_policy.overridden) for each in self._project.ci_policy.reviews]
        last = {role: (review, is_waived) for review, is_waived in said if review.stage for role in review.roles}
        return [
            role
            for role, (review, is_waived) in last.items()
            if not (review.approved or is_waived or self._is_merged(review.head))
        ]

    def recall(self, task: Task, change: Change, diff: str, rules: str, is_own: Callable[[Judgement], bool]) -> Memory:
        policy, code = self._project.ci_policy, CodeAt(self._project.repository, change)
        events = sorted((event for each in (*self._tasks, task) for event in each.log), key=lambda event: event.at)
        recorded = [each for each in _latest(_judgements(events)) if not self._is_merged(each.head)]
        trusted = [*policy.reviews, *_judgements(task.log)] if in_ci() else recorded
        reviews = _latest([*recorded, *trusted])
        last = next(filter(is_own, reversed(reviews)), None)
        dismissed = self._dismissed(task, trusted)
        own: list[Finding] = []
        others: list[Finding] = []
        for review in reversed(reviews):
            findings = code.follow(review.findings, self._commit_of(review) if review.findings else None)
            findings = _with_dismissals(findings, dismissed, code, is_trusted=review in trusted)
            if review is last:
                own += findings
            else:
                others += findings
        known = {each.id for each in (*own, *others)}
        others += code.follow((each for each in dismissed.values() if each.id not in known), None)
        memory = Memory(code, rules, tuple(own), tuple(others), is_changed=not last or last.diff != diff)
        is_sure = last in trusted and not (task.definition.asks_anew or task.definition.request)
        if not (last and is_sure and last.rules == rules):
            return memory
        # A refusal that names no finding could not be checked against a part of the change.
        may_go_on = memory.is_changed and last.base == change.base and (last.approved or last.grounds)
        return replace(memory, last=last, since=self._commit_of(last) if may_go_on else None)

    @cached_property
    def _tasks(self) -> list[Task]:
        """Return the branch's other tasks, back to the last one whose work was squashed into the base."""
        topic = self._definition.branch_topic
        tasks = tasks_about(self._project, topic) if topic else []
        others = [task for task in tasks if task.id != self._definition.id]
        if not any(event.judgement or event.dismissed for task in others for event in task.log):
            return []
        others.sort(key=lambda task: task.definition.started_at)
        last_on_each_base = {task.definition.base: at for at, task in enumerate(others)}
        for at in sorted(last_on_each_base.values(), reverse=True):
            if is_squashed(self._project, others[at].definition, self._definition):
                return others[at + 1 :]
        return others

    def _dismissed(self, task: Task, trusted: Iterable[Judgement]) -> dict[str, Finding]:
        findings = list(self._project.ci_policy.dismissed)
        if not in_ci():
            # Each review carries them on, so that pruning the task in which one was dismissed does not reopen it.
            findings += [each for review in trusted for each in review.findings if each.status == "dismissed"]
            for each in (*self._tasks, task):
                dismissed = [event.dismissed for event in each.log if event.dismissed]
                if dismissed and not self._is_merged(each.definition.start):
                    findings += dismissed
        return {each.id: each for each in findings}

    def _is_merged(self, commit: str) -> bool:
        return bool(commit) and is_merged(self._project, commit, self._definition.base)

    def _commit_of(self, review: Judgement) -> str | None:
        """Return the commit that was reviewed. After a forced push, a fresh clone must ask origin for it."""
        if not review.head:
            return None
        if in_ci():
            with suppress(UnavailableError, InvalidInputError):
                return fetch_commit(self._project.repository, review.head)
        return self._project.repository.resolve(review.head)


def _judgements(events: Iterable[Event]) -> list[Judgement]:
    return [event.judgement for event in events if event.judgement and event.judgement.stage]


def _latest(reviews: Iterable[Judgement]) -> list[Judgement]:
    """Keep the last review of each stage, oldest first."""
    latest: dict[str, Judgement] = {}
    for review in reviews:
        latest.pop(review.stage, None)
        latest[review.stage] = review
    return list(latest.values())


def _with_dismissals(
    findings: Iterable[Finding], dismissed: dict[str, Finding], code: CodeAt, *, is_trusted: bool
) -> list[Finding]:
    """Mark the findings that are dismissed here, whatever their review says of that."""
    marked = []
    for finding in findings:
        was, original = finding.status, dismissed.get(finding.id)
        if original and not is_trusted:  # Its id may have been put on another fault.
            [finding] = code.follow([original], None)
        else:
            if was == "dismissed":
                finding = replace(finding, status="open", dismissal=None)
            if original:
                finding = finding.dismissed_like(original)
        marked.append(replace(finding, previous_status=was))
    return marked

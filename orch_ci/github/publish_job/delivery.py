"""Check a task and its commits, then push them. They come from a job that ran the change, so are not trusted."""

import re

from orch_ci.config.globs import Globs
from orch_ci.engine.project import Project
from orch_ci.engine.subtasks import with_subtasks
from orch_ci.engine.sync.task_commits import has_own_commits, local_commits, push_lfs_objects, why_withheld
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.record import read_task
from orch_ci.engine.tasks.results import TaskResult
from orch_ci.engine.tasks.task import Task
from orch_ci.errors import InvalidInputError, UnavailableError
from orch_ci.git.change import SUBMODULE, files_between, read_change
from orch_ci.git.history import fetch_commit, fork_point
from orch_ci.git.origin import Origin, OriginError
from orch_ci.git.packs import unpublished
from orch_ci.git.patch import diff_id
from orch_ci.github.events import Assignment
from orch_ci.github.handover import Note
from orch_ci.github.job import Job
from orch_ci.github.rest.api import GitHub
from orch_ci.github.rest.client import RefusedError
from orch_ci.github.rest.resources import Pull
from orch_ci.markup import render
from orch_ci.outcomes import Judgement
from orch_ci.routing.task_id import short_id
from orch_ci.system.ci_event import CiEvent
from orch_ci.values import replace
from orch_ci.wording import series, shorten

_NEW_ROLE = re.compile(r"\.\w+/agents/[\w-]+\.md")  # Onboarding a team writes these.


def checked_task(project: Project, assignment: Assignment, note: Note) -> Task:
    """Read the note's task, and raise unless it is about the event's commits or request."""
    task_id = note.task_id
    if not project.own_store.ids(task_id):
        raise InvalidInputError(f"The other job names {task_id}, but left no record of it. Run that job again.")
    task = read_task(project.own_store, task_id)
    head, is_request = task.definition.head, bool(task.definition.request)
    if assignment.is_from_fork:
        fits = head == task.tip == assignment.head and not is_request
    elif assignment.task_id and not assignment.number:
        fits = short_id(task_id).startswith(assignment.task_id.lower().removeprefix("task-")[:6])
    elif assignment.request:
        fits = is_request
    else:  # But for a push's own event, the pull request may have moved on since the other job looked.
        fits = not is_request and (head == assignment.head or bool(assignment.command or assignment.task_id))
    if not fits:
        raise InvalidInputError(f"{task_id} is not the task of this event, so nothing was published.")
    ci_event, checked_from = project.ci_policy.ci_event, task.definition.base
    if not head or is_request or not ci_event or not (base := missed_base(project, checked_from, head, ci_event)):
        return task
    is_from_a_job = bool(note.rules and assignment.pull)
    repository = project.repository
    if is_from_a_job and fork_point(repository, base, fetch_commit(repository, checked_from)) == checked_from:
        return task  # Its first commits have been merged since it began, as a stacked pull request's are.
    by_hand = f"Run orch-ci run --range {base[:12]}..{head[:12]}, and publish that task."
    raise InvalidInputError(
        f"{task_id} did not check the same commits as {'the pull request' if assignment.pull else 'the group'} has, "
        f"so nothing was published. {'Comment /orch run, or push again.' if is_from_a_job else by_hand}"
    )


def checked_subtasks(project: Project, parent: Task) -> dict[str, Task]:
    """Return, by repository path, the subtasks that checked the parent's commits or the submodules these move."""
    store, repository, whole = project.own_store, project.repository, parent.definition
    subtasks = {each.path: read_task(store, each.task_id) for each in whole.subtasks if store.ids(each.task_id)}
    if not subtasks or not whole.head:
        return {}
    files = files_between(repository, fetch_commit(repository, whole.base), fetch_commit(repository, whole.head))
    heads = {file.path: file.blob for file in files if file.mode == SUBMODULE} | {".": whole.head}
    return {path: each for path, each in subtasks.items() if each.definition.head == heads.get(path)}


def checked_reviews(project: Project, task: Task) -> list[Judgement]:
    """Return the reviews. Only those of the commit that was checked can be built on: no job vouches for another."""
    base, head = task.definition.base, task.definition.head
    reviews = [event.judgement for event in task.log if event.judgement and event.judgement.stage]
    if not (reviews and head):
        return []
    repository = project.repository
    diff = diff_id(repository, fetch_commit(repository, base), fetch_commit(repository, head))
    return [
        each if (each.base, each.head, each.diff) == (base, head, diff) else replace(each, rules="") for each in reviews
    ]


def result_of(project: Project, task_id: str) -> TaskResult:
    """Return the task's result. A parent gets its subtasks' costs and warnings, and this repository's branch."""
    journal, store = Journal.open(project, task_id), project.own_store
    subtasks = (each for each in journal.task.definition.subtasks if store.ids(each.task_id))
    parts = {each: Journal.open(project, each.task_id).result() for each in subtasks}
    if not parts:
        return journal.result()
    whole = with_subtasks(journal.result(), {each.stage: part for each, part in parts.items()})
    own = next((part for each, part in parts.items() if each.path == "."), whole)
    return replace(whole, branch=own.branch, head=own.head)


def why_undeliverable(task: TaskResult, own: Task) -> str | None:
    """Return a reason if an agent has committed in any subtask but ``own``, since we cannot push there."""
    if names := [each.target_repo for each in task.subtasks if each.branch and each.task_id != own.id]:
        return f"The agent's commits were not pushed: some are in the submodule {series(names)}. Mend that there."
    return None


def missed_base(project: Project, base: str, head: str, ci_event: CiEvent) -> str | None:
    """Return the commit at which a proposal's commits begin, unless that is ``base``."""
    if ci_event.kind != "proposal" or not ci_event.base:
        return None
    repository = project.repository
    fork = fork_point(repository, fetch_commit(repository, head), fetch_commit(repository, ci_event.base))
    return fork if fork != base else None


def why_not_pushable(project: Project, task: Task, known: str) -> str | None:
    """Return a reason not to push the task's commits, which are all that ``known``, a commit on origin, lacks."""
    repository = project.repository
    if not has_own_commits(task):
        return None
    if not repository.resolve(task.tip):
        return "The agent's commits did not leave its job, as when one seems to hold a secret. See that job's log."
    own = local_commits(repository, task)
    changes = [read_change(repository, fork_point(repository, tip, known), tip) for tip in own]
    files = [file for change in changes for file in change.files]
    files += [file for change in changes for commit in change.commits for file in commit.files]
    if workflows := sorted({file.path for file in files if file.path.startswith(".github/workflows/")}):
        return (
            f"The agent's commits were not pushed: they edit {series(workflows, most=3)}, "
            "and a job's token may not push a workflow. Make that edit by hand."
        )
    protected = Globs(project.settings.protected_paths)
    edited = {file.path for file in files if not (file.status == "A" and _NEW_ROLE.fullmatch(file.path))}
    if forbidden := sorted(filter(protected.__contains__, edited)):
        return f"The agent's commits were not pushed: they edit {series(forbidden, most=3)}, of protected_paths."
    return why_withheld(project, task, unpublished(repository, *own, known=(known,)))


def push_branch(project: Project, commit: str, branch: str) -> None:
    """Push the commit to the branch. It never forces, so a push that somebody made meanwhile stands."""
    try:
        push_lfs_objects(project, [commit])
        Origin(project.repository).push([f"{commit}:refs/heads/{branch}"])
    except OriginError as error:
        raise UnavailableError(
            f"The agent's commits could not be pushed to {branch}: {error.reason}. "
            "Give the job the permission contents: write, and check the branch's protection."
        ) from None


def open_pull(github: GitHub, job: Job, task: TaskResult, base: str, issue: int | None, record: str | None) -> Pull:
    title = shorten(task.description.strip().partition("\n")[0], 200)
    body = render("github/pull-request.md.j2", {"task": task, "issue": issue, "record": record})
    owner = job.repository.partition("/")[0]
    try:
        return github.propose(owner, task.branch or "", base, title, body, draft=bool(task.warnings))
    except RefusedError as error:
        raise UnavailableError(
            f"GitHub refused the pull request: {error.reason}. In the repository's Actions settings, turn on "
            '"Allow GitHub Actions to create and approve pull requests", and give the job pull-requests: write. '
            f"Or open it yourself: {job.url}/compare/{base}...{task.branch}"
        ) from None

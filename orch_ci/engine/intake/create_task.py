"""Define a task from routed work, and record it. The same work reuses its task while that is unfinished or passed."""

import itertools
import re
from contextlib import suppress

from orch_ci.config.validation import apply_strict
from orch_ci.engine.graph.build import build_graph
from orch_ci.engine.intake.reviewers import reviewers_of
from orch_ci.engine.intake.routed_work import RoutedWork, route_work, workflow_run
from orch_ci.engine.project import Project
from orch_ci.engine.reviews.branches import branch_topic
from orch_ci.engine.reviews.memory import BranchReviews
from orch_ci.engine.reviews.refusals import recorded_refusals
from orch_ci.engine.scheduler import failure_policy
from orch_ci.engine.scheduler.context_builder import failure_report
from orch_ci.engine.scheduler.listeners import ProgressListener
from orch_ci.engine.scheduler.skipping import skip_rules_for
from orch_ci.engine.scheduler.transitions import Transitions
from orch_ci.engine.sync.task_commits import require_commits
from orch_ci.engine.tasks.definition import ORCHESTRATE, Definition, Options
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.listing import later_try
from orch_ci.engine.tasks.record import read_task
from orch_ci.engine.tasks.results import describe
from orch_ci.engine.tasks.states import RETRIABLE_STATES
from orch_ci.engine.tasks.task import Event, Task, now, replay
from orch_ci.errors import InvalidInputError
from orch_ci.git.change import Change, read_change
from orch_ci.git.commits import index_tree, scratch_commit
from orch_ci.git.diff import is_past_limit
from orch_ci.git.patch import diff_id
from orch_ci.routing.route import Route
from orch_ci.routing.task_id import make_task_id, short_id, slug_of
from orch_ci.routing.work import Work
from orch_ci.store.protocol import OvertakenError
from orch_ci.system.environment import in_ci
from orch_ci.values import replace
from orch_ci.wording import clauses, count

_MAX_SUBJECTS = 100
_ROLE = re.compile(r"\w[\w.-]{0,49}")  # A role from the record becomes the name of a stage and of a file.


def define(routed: RoutedWork, options: Options, *, dry: bool = False) -> Definition:
    project, work, decision, repository = routed.project, routed.work, routed.decision, routed.project.repository
    graph = build_graph(
        decision.route, decision.demands, project.configuration, is_request=bool(work.request), fix=options.fix
    )
    start = work.change.head or work.change.base
    if not dry and (not work.change.head or start == repository.empty_tree):
        tree = start if work.request else index_tree(repository)
        start = scratch_commit(repository, tree, work.change.base)
    max_retries = graph.pipeline.max_retries
    return Definition(
        fingerprint=routed.fingerprint,
        started_at=now(),
        description=_description(work),
        request=work.request,
        base=work.change.base,
        head=work.change.head,
        start=start,
        commits=len(work.change.commits),
        overrides=work.overrides,
        options=options,
        route=decision.route,
        demands=decision.demands,
        stages=graph.outline,
        max_retries=project.settings.retry.max_retries if max_retries is None else max_retries,
        warnings=tuple(_warnings(project, work, decision.route)),
        branch_topic=None if work.request else branch_topic(project, work.change),
    )


def routed_task(definition: Definition) -> Task:
    """Return the task as it would be before its first stage, for a dry run."""
    return replay(definition, [Event(state="classified", cause=""), Event(state="routed", cause="a dry run")])


def _description(work: Work) -> str:
    if work.request:
        return work.request.text.strip()
    commits = work.change.commits
    if len(commits) == 1:
        return commits[0].message
    subjects = [commit.subject for commit in commits[:_MAX_SUBJECTS]]
    if len(commits) > _MAX_SUBJECTS:
        subjects.append(f"and {count(len(commits) - _MAX_SUBJECTS, 'more commit')}")
    return "\n".join(subjects) or ("No commits" if work.change.head else "Staged changes")


def _warnings(project: Project, work: Work, route: Route) -> list[str]:
    problems = project.validation.problems
    warnings = [f"{problem.file}:{problem.line}: {problem.message.partition(chr(10))[0]}" for problem in problems[:3]]
    if problems[3:]:
        warnings.append(f"orch-ci validate shows {count(len(problems) - 3, 'more warning')}")
    if not work.request and not work.change.files:
        warnings.append("the change touches no file" if work.change.head else "nothing is staged")
    if work.request and not route.pipeline:
        warnings.append(f"{route.task_type} has no pipeline, so nothing is edited; --pipeline names one")
    return warnings


def define_runnable(routed: RoutedWork, options: Options, *, deferred: bool = False) -> Definition:
    """Define the task, but raise before anything is recorded if it could not run. A deferred one needs no back end."""
    apply_strict(routed.project.validation, options.strict).require_ok()
    definition = with_refusing_reviewers(routed, define(routed, options))
    if not deferred:
        skip_rules_for(routed.project, definition).require_backends()
    return definition


def with_refusing_reviewers(routed: RoutedWork, definition: Definition, *, dry: bool = False) -> Definition:
    """Add the reviewers who have refused this diff or its branch, so that a change of route cannot drop them.

    To know a diff again, all of it must be read. Past routing's limit, a dry run goes by the branch alone.
    """
    if definition.request or definition.demands.nothing_to_check:
        return definition
    project, diff, refusals = routed.project, routed.work.diff, []
    if not (dry and diff and is_past_limit(project.repository, diff)):
        refusals = recorded_refusals(project, diff_id(project.repository, definition.base, definition.head))
    roles = [role for refusal in refusals for role in refusal.roles]
    roles = list(filter(_ROLE.fullmatch, [*roles, *BranchReviews(project, definition).unsatisfied_roles()]))
    if not roles:
        return definition
    demands = replace(definition.demands, mentioned=tuple(dict.fromkeys([*definition.demands.mentioned, *roles])))
    reviewers = reviewers_of(routed.work, replace(routed.decision, demands=demands), project.configuration)
    definition = replace(definition, demands=demands, route=replace(definition.route, reviewers=reviewers))
    return replace(definition, stages=skip_rules_for(project, definition).graph.outline)


def find_or_record(project: Project, definition: Definition, *, fresh: bool = False) -> str:
    """Return the id of the task for this work, after recording it if it is new."""
    definition = replace(definition, asks_anew=fresh and not in_ci())
    # A CI job that cannot tell its own run from another's must not trust what the record says.
    fresh = fresh or (in_ci() and not workflow_run())
    store, slug = project.store, slug_of(definition.id)
    while True:
        ids = (make_task_id(definition.fingerprint, slug, generation) for generation in itertools.count())
        latest, unused = None, next(ids)
        while store.ids(f"task-{short_id(unused)}"):
            latest, unused = unused, next(ids)
        earlier = read_task(store, latest) if latest and not fresh and store.ids(latest) else None
        if earlier and earlier.definition.fingerprint != definition.fingerprint:  # Only the short ids collide.
            earlier = None
        if earlier and (_passed_for_good(earlier) or not earlier.has_ended):
            return earlier.id
        new = replace(definition, route=replace(definition.route, task_id=unused))
        if latest and not new.original_task_id and store.ids(latest) and store.dead_letter(latest):
            new = replace(new, original_task_id=latest)  # Which takes that dead letter away.
        journal = Journal.begin(project, new)
        if earlier and earlier.state != "cancelled" and not definition.request:
            _reuse_results(Journal(project, earlier), journal, project)
        with suppress(OvertakenError):  # Then another process has just made it.
            journal.save()
            return unused


def _passed_for_good(task: Task) -> bool:
    return task.state == "success" and not failure_policy.unreusable_stages(task)


def _reuse_results(old: Journal, new: Journal, project: Project) -> None:
    """Copy the results that still hold from an ended task for the same change, so that none is paid for twice."""
    definition = new.task.definition
    if definition.subtasks or definition.options.fix or definition.demands.approvers or old.task.units:
        return
    unreusable = failure_policy.unreusable_stages(old.task)
    stale = {*unreusable, *skip_rules_for(project, definition).graph.pipeline.descendants(unreusable)}
    transitions = Transitions(new, ProgressListener())
    for name in old.task.stages_in("success"):
        if name in new.task.stages and name not in stale and (result := old.task.stages[name].last):
            transitions.move(Event(stage=name, state="running", cause=f"its result is taken from {old.task.id}"))
            new.add_output(name, old.stored_output(name), old.log_of(name), failed=False)
            cause = clauses(f"not run again after {short_id(old.task.id)}", result.cause)
            transitions.move(replace(result, cause=cause, seconds=0.0, usage=None, alone=False, judgement=None))
            project.local.copy_artifacts(old.task.id, new.task.id, name)
    for event in old.task.log:
        if event.dismissed:
            new.add(replace(event, state=new.task.state))


def find_or_record_retry(project: Project, retry: Definition) -> str:
    """Return the id of the task that tries some work again. If the work has passed since, nothing is recorded."""
    assert retry.original_task_id
    if in_ci():  # The record must not turn CI green.
        return find_or_record(project, retry)
    return _passed_since(project, retry.original_task_id) or find_or_record(project, retry)


def _passed_since(project: Project, task_id: str) -> str | None:
    """Return the id of the newest task for the same work, if it has passed and lacks no review."""
    later = later_try(project.store, read_task(project.store, task_id))
    if later and _passed_for_good(later) and "review" not in describe(later).left_out:
        return later.id
    return None


def define_retry(project: Project, task_id: str) -> Definition:
    """Define a new task for the same work, which is routed again and told how this one failed."""
    journal = Journal.open(project, task_id)
    task, old, repository = journal.task, journal.task.definition, project.repository
    require_retriable(task)
    require_commits(repository, task, old.start)
    change = Change(old.base, old.base, (), ()) if old.request else read_change(repository, old.base, old.start)
    routed = route_work(project, Work(repository.root, change, old.request, old.overrides), old.options, task_id)
    if old.route.pipeline == ORCHESTRATE:  # Routing had no say in it.
        routed = replace(routed, decision=replace(routed.decision, route=old.route, demands=old.demands))
    definition = define_runnable(routed, old.options)
    return replace(
        definition,
        route=replace(definition.route, task_id=make_task_id(routed.fingerprint, slug_of(task_id))),
        description=old.description,
        branch_topic=old.branch_topic,
        parent_path=old.parent_path,
        original_task_id=task_id,
        error_context="\n\n".join(failure_report(journal, name) for name in task.stages_in("failed")),
    )


def require_retriable(task: Task) -> None:
    if task.state not in RETRIABLE_STATES:
        advice = "Use run --fresh to do it again" if task.has_ended else f"Use orch-ci resume {short_id(task.id)}"
        raise InvalidInputError(f"{task.id} has the state {task.state}, so there is nothing to retry. {advice}.")

"""The main job: make a task for routed work, or find the one that it has, and run it."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from itertools import count

from orch_ci.config.validation import tighten
from orch_ci.engine import branch, policy
from orch_ci.engine.audience import Person, Watcher
from orch_ci.engine.briefing import Briefing, failure_report
from orch_ci.engine.course import Course
from orch_ci.engine.crew import Crew
from orch_ci.engine.definition import Definition, Options
from orch_ci.engine.intake import Routed, route_work, workflow_run
from orch_ci.engine.journal import Journal
from orch_ci.engine.oversight import Oversight
from orch_ci.engine.preparation import define, readiness_for
from orch_ci.engine.progress import Progress
from orch_ci.engine.project import Project
from orch_ci.engine.results import TaskResult
from orch_ci.engine.scheduler import Scheduler
from orch_ci.engine.task import Event, Task
from orch_ci.engine.upkeep.commits import fetch_commits
from orch_ci.engine.worksite import Worksite
from orch_ci.errors import InvalidConfigurationError, InvalidInputError, UnavailableError
from orch_ci.git.change import Change, read_change
from orch_ci.routing.task_id import make_task_id, short_id, slug_of
from orch_ci.routing.work import Work
from orch_ci.system.environment import in_ci

# Stages mostly wait, for a model or for a child process, so there are more of them than processors.
DEFAULT_JOBS = 4


@dataclass(frozen=True)
class Runner:
    project: Project
    jobs: int = DEFAULT_JOBS
    watcher: Watcher = field(default_factory=Watcher)
    person: Person | None = None

    def run(self, routed: Routed, options: Options, *, fresh: bool = False) -> TaskResult:
        tighten(self.project.validation, options.strict).require_ok()
        # A CI job that cannot tell its own run from another's must not trust what the record says.
        fresh = fresh or (in_ci() and not workflow_run())
        return self._take_up(define(self.project, routed, options), routed.work.change, fresh=fresh)

    def resume(self, task_id: str) -> TaskResult:
        with self._alone(task_id):
            journal = Journal.open(self.project, task_id)
            return self._drive(journal, journal.task.definition.options)

    def retry(self, task_id: str) -> TaskResult:
        """A new task for the same work, from classification on, that is told how the last one failed."""
        journal = Journal.open(self.project, task_id)
        task, old = journal.task, journal.task.definition
        if task.state not in ("dead_letter", "failed", "cancelled"):
            advice = "Use run --fresh to do it again" if task.has_ended else f"Use orch-ci resume {short_id(task_id)}"
            raise InvalidInputError(f"{task_id} is {task.state}, so there is nothing to retry. {advice}.")
        self._require_commits(task)
        repository = self.project.repository
        change = Change(old.base, old.base, (), ()) if old.request else read_change(repository, old.base, old.start)
        routed = route_work(
            self.project, Work(repository.root, change, old.request, old.overrides), old.options, task_id
        )
        definition = define(self.project, routed, old.options)
        definition = replace(
            _with_id(definition, make_task_id(routed.fingerprint, slug_of(task_id))),
            original_task_id=task_id,
            error_context="\n\n".join(failure_report(journal, name) for name in task.named("failed")),
        )
        return self._take_up(definition, change, fresh=True)

    def _take_up(self, definition: Definition, change: Change, *, fresh: bool) -> TaskResult:
        """The same work is the same task, for as long as that task has something left to give."""
        store, slug = self.project.store, slug_of(definition.id)
        ids = (make_task_id(definition.fingerprint, slug, generation) for generation in count())
        latest, unused = None, next(ids)
        while store.ids(f"task-{short_id(unused)}"):
            latest, unused = unused, next(ids)
        if latest and not fresh and store.ids(latest):
            with self._alone(latest):
                journal = Journal.open(self.project, latest)
                if journal.task.definition.fingerprint == definition.fingerprint and _still_serves(journal.task):
                    if journal.task.has_ended:
                        self.watcher.note("This exact work has already passed. Add --fresh to run it again.")
                    return self._drive(journal, definition.options)
        with self._alone(unused):
            if not store.ids(unused):
                return self._drive(
                    Journal.begin(self.project, _with_id(definition, unused)), definition.options, change
                )
        return self._take_up(definition, change, fresh=fresh)  # Another process made it while we waited.

    def _drive(self, journal: Journal, options: Options, change: Change | None = None) -> TaskResult:
        project, definition = self.project, journal.task.definition
        if journal.task.has_ended:
            return journal.result()
        readiness = readiness_for(project, definition)
        course = readiness.course
        if course.outline != definition.stages:
            raise InvalidConfigurationError(
                f"The stages of {definition.route.pipeline} have changed since {definition.id} began. "
                "Put them back, or start anew with orch-ci run."
            )
        readiness.require_backends()
        if not change:
            self._require_commits(journal.task)
        branch.follow_record(project, journal.task)
        self.watcher.began(journal.result())
        briefing, progress = Briefing(project, course, journal, change), Progress(journal, self.watcher)
        unattended = options.mode == "afk"
        oversight = Oversight(
            project, course, journal, briefing, progress, unattended, None if unattended else self.person
        )
        if oversight.clears_task():
            _reopen(journal, course, progress)
            with project.local.scratch(definition.id) as scratch, Crew(self.jobs) as crew:
                worksite = Worksite(project, definition, scratch)
                Scheduler(project, journal, readiness, briefing, progress, oversight, worksite, crew).run()
        return journal.result()

    def _alone(self, task_id: str) -> AbstractContextManager[None]:
        return self.project.local.sole_runner(
            task_id, lambda: self.watcher.note(f"Waiting for the process that is running {task_id}.")
        )

    def _require_commits(self, task: Task) -> None:
        repository = self.project.repository
        fetch_commits(repository, task)
        for commit in {task.definition.base, task.tip} - {repository.empty_tree}:
            if not repository.resolve(commit):
                raise UnavailableError(f"{task.id} needs the commit {commit[:12]}, which is not here. Fetch it first.")


def _with_id(definition: Definition, task_id: str) -> Definition:
    return replace(definition, route=replace(definition.route, task_id=task_id))


def _still_serves(task: Task) -> bool:
    """Whether it can go on; or has passed, on results that could not come out otherwise."""
    return not task.has_ended or (task.state == "success" and not policy.doubted(task))


def _reopen(journal: Journal, course: Course, progress: Progress) -> None:
    if journal.task.state == "failed":
        for event in policy.run_again(journal.task, course):
            progress.move(event)
    for name in journal.task.named("running"):
        progress.move(Event(stage=name, state="pending", cause="its runner was cut off", reset="interrupted"))

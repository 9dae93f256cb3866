"""The main job, in one repository: find or make the task for routed work, and run it."""

import time
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from itertools import count

from orch_ci.engine.project import Project
from orch_ci.engine.scheduling.audience import Person, Watcher
from orch_ci.engine.scheduling.briefing import Briefing
from orch_ci.engine.scheduling.crew import Crew
from orch_ci.engine.scheduling.oversight import Oversight
from orch_ci.engine.scheduling.progress import Progress
from orch_ci.engine.scheduling.readiness import readiness_for
from orch_ci.engine.scheduling.remit import NOTHING, WHOLE, Remit
from orch_ci.engine.scheduling.scheduler import Scheduler
from orch_ci.engine.stages.worksite import Worksite
from orch_ci.engine.tasks.branch import catch_up, follow_record
from orch_ci.engine.tasks.claims import is_claimed
from orch_ci.engine.tasks.definition import Mode
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.task import Task, now
from orch_ci.engine.upkeep.commits import has_own_commits, hold_commits, require_commits
from orch_ci.errors import InvalidConfigurationError
from orch_ci.state.store import OvertakenError

# Stages mostly wait, for a model or for a child process, so this is not the number of processors.
DEFAULT_JOBS = 4
_LOOK_AGAIN_SECONDS = 1.0


@dataclass(frozen=True)
class Runner:
    jobs: int = DEFAULT_JOBS
    watcher: Watcher = field(default_factory=Watcher)
    person: Person | None = None

    def run(self, project: Project, task_id: str, mode: Mode | None = None, remit: Remit = WHOLE) -> Journal:
        """Go on with the task until it ends or must wait. If another process has it, see it through."""
        arrived = now()
        with self.alone(project, task_id, remit):
            journal = self._see_through(project, task_id, mode, remit, arrived)
        task = journal.task
        if task.is_at_rest:
            project.local.drop_scratch(task_id)
        elif task.state == "waiting" and has_own_commits(task) and not task.tips[1:]:
            hold_commits(project.repository, task)  # No branch has the commit of a staged change, and it may wait long.
        return journal

    def alone(self, project: Project, task_id: str, remit: Remit = WHOLE) -> AbstractContextManager[None]:
        return project.local.sole_runner(task_id, lambda: self._say_waiting(task_id), _share(remit))

    def _see_through(self, project: Project, task_id: str, mode: Mode | None, remit: Remit, arrived: str) -> Journal:
        lease_seconds = project.settings.state.lease_seconds
        while True:
            journal = self._unclaimed(project, task_id, remit)
            task = journal.task
            # A failure that came while we waited is this run's answer too.
            if task.has_ended or (task.state == "failed" and (task.updated_at > arrived or remit == NOTHING)):
                catch_up(project.repository, task)
                return journal
            if remit == NOTHING and is_claimed(task, task.stages, project.store, lease_seconds):
                return journal
            with suppress(OvertakenError):  # Then it was cancelled, or another runner was quicker.
                self._drive(project, journal, mode or task.definition.options.mode, remit)
                return journal

    def _unclaimed(self, project: Project, task_id: str, remit: Remit) -> Journal:
        journal, lease_seconds = Journal.open(project, task_id), project.settings.state.lease_seconds
        for look in count():
            if not is_claimed(journal.task, _contested(journal.task, remit), project.store, lease_seconds):
                break
            if not look:
                self._say_waiting(task_id)
            time.sleep(_LOOK_AGAIN_SECONDS)
            project.store.refresh()
            journal = Journal.open(project, task_id)
        return journal

    def _say_waiting(self, task_id: str) -> None:
        self.watcher.note(f"Another process is running {task_id}. Waiting until it ends, or its claim lapses.")

    def _drive(self, project: Project, journal: Journal, mode: Mode, remit: Remit) -> None:
        definition = journal.task.definition
        readiness = readiness_for(project, definition)
        if readiness.course.outline != definition.stages:
            raise InvalidConfigurationError(
                f"The stages of {definition.route.pipeline} have changed since {definition.id} began. "
                "Put them back, or start anew with --fresh."
            )
        if remit != NOTHING:
            readiness.require_backends(remit.runs)
        require_commits(project.repository, journal.task, journal.task.tip)
        if not remit.unit:
            follow_record(project.repository, journal.task)
        self.watcher.began(journal.result())
        briefing, progress = Briefing(project, journal), Progress(journal, self.watcher)
        person = self.person if mode == "hitl" and remit.whole else None
        oversight = Oversight(project, journal, briefing, progress, mode == "afk", person)
        if oversight.clears_task():
            ours = set(filter(remit.runs, journal.task.stages)) if remit.unit else journal.task.stages
            progress.reopen(briefing.course.pipeline, ours)
            if remit.unit:
                journal.save()
            journal.shared = bool(remit.unit)
            scratch_folder = project.local.scratch(definition.id, _share(remit), lambda: not journal.task.is_at_rest)
            with scratch_folder as scratch, Crew(self.jobs) as crew:
                worksite = Worksite(project, definition, scratch)
                Scheduler(project, journal, remit, briefing, progress, oversight, worksite, crew).run()


def _share(remit: Remit) -> str | None:
    return None if remit.whole else remit.unit or "#"


def _contested(task: Task, remit: Remit) -> list[str]:
    """The stages that this runner must wait for: its own, and those of a runner that has the whole task."""
    alone = {event.runner for event in task.log if event.alone}
    return [name for name, run in task.stages.items() if remit.runs(name) or (remit.unit and run.runner not in alone)]

"""The main job, in one repository: find or make the task for routed work, and run it."""

import time
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from itertools import count

from orch_ci.engine.intake.admission import require_commits
from orch_ci.engine.intake.preparation import readiness_for
from orch_ci.engine.project import Project
from orch_ci.engine.scheduling import branch
from orch_ci.engine.scheduling.audience import Person, Watcher
from orch_ci.engine.scheduling.briefing import Briefing
from orch_ci.engine.scheduling.crew import Crew
from orch_ci.engine.scheduling.oversight import Oversight
from orch_ci.engine.scheduling.progress import Progress
from orch_ci.engine.scheduling.scheduler import Scheduler
from orch_ci.engine.stages.worksite import Worksite
from orch_ci.engine.tasks.claims import is_claimed
from orch_ci.engine.tasks.definition import Mode
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.task import now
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

    def run(self, project: Project, task_id: str, mode: Mode | None = None) -> None:
        """Go on with the task until it ends or must wait. If another process has it, see it through."""
        arrived = now()
        with self.alone(project, task_id):
            while True:
                journal = self._unclaimed(project, task_id)
                task = journal.task
                # A failure that came while we waited is this run's answer too.
                if task.has_ended or (task.state == "failed" and task.updated_at > arrived):
                    return branch.catch_up(project, task)
                with suppress(OvertakenError):  # Then it was cancelled, or another runner was quicker.
                    return self._drive(project, journal, mode or task.definition.options.mode)

    def alone(self, project: Project, task_id: str) -> AbstractContextManager[None]:
        return project.local.sole_runner(task_id, lambda: self._say_waiting(task_id))

    def _unclaimed(self, project: Project, task_id: str) -> Journal:
        journal, lease_seconds = Journal.open(project, task_id), project.settings.state.lease_seconds
        for look in count():
            if not is_claimed(journal.task, project.store, lease_seconds):
                break
            if not look:
                self._say_waiting(task_id)
            time.sleep(_LOOK_AGAIN_SECONDS)
            project.store.refresh()
            journal = Journal.open(project, task_id)
        return journal

    def _say_waiting(self, task_id: str) -> None:
        self.watcher.note(f"Another process is running {task_id}. Waiting until it ends, or its claim lapses.")

    def _drive(self, project: Project, journal: Journal, mode: Mode) -> None:
        definition = journal.task.definition
        readiness = readiness_for(project, definition)
        course = readiness.course
        if course.outline != definition.stages:
            raise InvalidConfigurationError(
                f"The stages of {definition.route.pipeline} have changed since {definition.id} began. "
                "Put them back, or start anew with orch-ci run."
            )
        readiness.require_backends()
        require_commits(project, journal.task, journal.task.tip)
        branch.follow_record(project, journal.task)
        self.watcher.began(journal.result())
        briefing, progress = Briefing(project, course, journal), Progress(journal, self.watcher)
        person = self.person if mode == "hitl" else None
        oversight = Oversight(project, course, journal, briefing, progress, mode == "afk", person)
        if oversight.clears_task():
            progress.reopen(course.pipeline)
            with project.local.scratch(definition.id) as scratch, Crew(self.jobs) as crew:
                worksite = Worksite(project, definition, scratch)
                Scheduler(project, journal, readiness, briefing, progress, oversight, worksite, crew).run()

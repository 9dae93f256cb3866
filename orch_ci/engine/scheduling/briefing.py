"""Gather, from the record and from git, the facts that a stage starts with."""

from orch_ci.config.pipeline import Stage
from orch_ci.engine.course.chart import Course
from orch_ci.engine.course.facts import Facts, Standing
from orch_ci.engine.project import Project
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.results import last_lines
from orch_ci.git.change import read_change


class Briefing:
    def __init__(self, project: Project, course: Course, journal: Journal) -> None:
        self._project = project
        self._pipeline = course.pipeline
        self._journal = journal
        self._standing: Standing | None = None

    def facts(self, stage: Stage) -> Facts:
        journal, earlier = self._journal, self._pipeline.ancestors[stage.id]
        definition, tip = journal.task.definition, journal.task.tip
        if not self._standing or self._standing.change.head != tip:
            change = read_change(self._project.repository, definition.base, tip)
            self._standing = Standing(definition, change, self._project.configuration.table)
        outputs = {name: journal.outputs_of(name) for name in journal.task.stages if name in earlier}
        return Facts(self._standing, self._pipeline, outputs, self._what_went_wrong(stage))

    def _what_went_wrong(self, stage: Stage) -> str:
        task = self._journal.task
        run = task.stages[stage.id]
        sources = [*run.feedback_from, *([stage.id] if run.retries else [])]
        reports = (failure_report(self._journal, name) for name in dict.fromkeys(sources))
        return "\n\n".join(filter(None, [task.definition.error_context, *reports]))


def failure_report(journal: Journal, stage: str) -> str:
    """A stage's latest failure, for whoever must put it right."""
    failure = next(event for event in reversed(journal.task.failures) if event.stage == stage)
    findings = [f"{each.place} {each.severity}: {each.message}".strip() for each in journal.yield_of(stage).findings]
    details = findings or [last_lines(journal.log_of(stage))]
    return "\n".join([f"The stage {stage} failed with {failure.error_kind}: {failure.cause}", *details]).strip()

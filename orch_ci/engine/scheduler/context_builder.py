"""The task's current stage graph, and the context that each stage starts with, built from the record and git."""

from posixpath import basename

from orch_ci.agents.team import read_team
from orch_ci.config.models.pipeline import Stage
from orch_ci.engine.graph.expansion import Expansion
from orch_ci.engine.graph.stage_context import StageContext, WorkSnapshot
from orch_ci.engine.graph.stage_graph import StageGraph
from orch_ci.engine.project import Project
from orch_ci.engine.scheduler.skipping import SkipRules, skip_rules_for
from orch_ci.engine.stages.testing import runs_tests
from orch_ci.engine.tasks.journal import Journal
from orch_ci.engine.tasks.log_excerpt import excerpt
from orch_ci.engine.tasks.task import Event
from orch_ci.git.change import files_between, read_change
from orch_ci.outcomes import COMMAND_RULE
from orch_ci.system.text import decode_text

_CHECK_OUTPUT = 1500  # Characters of each check's output that a reviewer is given.


class ContextBuilder:
    def __init__(self, project: Project, journal: Journal) -> None:
        self._project = project
        self._journal = journal
        self._snapshot: WorkSnapshot | None = None
        self._graph_built_for = journal.task
        self._skip_rules = skip_rules_for(project, journal.task.definition, journal.task.units.values())

    @property
    def skip_rules(self) -> SkipRules:
        task = self._journal.task
        if task.units is not self._graph_built_for.units or task.definition is not self._graph_built_for.definition:
            self._graph_built_for, self._snapshot = task, None
            self._skip_rules = skip_rules_for(self._project, task.definition, task.units.values())
        return self._skip_rules

    @property
    def graph(self) -> StageGraph:
        return self.skip_rules.graph

    def context(self, stage: Stage) -> StageContext:
        journal, pipeline = self._journal, self.graph.pipeline
        task, run = journal.task, journal.task.stages[stage.id]
        if not self._snapshot or self._snapshot.change.head != task.tip:
            change = read_change(self._project.repository, task.definition.base, task.tip)
            self._snapshot = WorkSnapshot(task.definition, change, self._project.configuration.table)
        earlier = pipeline.ancestors[stage.id]
        outputs = {name: journal.outputs_of(name) for name in task.stages if name in earlier}
        was_sent_back = run.feedback_from or run.retries or (self.graph.plans(stage) and task.remarks)
        last_answer = journal.stored_output(stage.id).outputs if was_sent_back else {}
        errors = self._error_context(stage)
        checks = self._check_results(stage) if self.graph.judges(stage) else ""
        roles = {} if stage.run else self._new_roles()
        return StageContext(self._snapshot, pipeline, outputs, errors, last_answer, roles, checks)

    def expansion_event(self, stage: Stage, context: StageContext) -> Event:
        journal, task = self._journal, self._journal.task
        team = read_team(context.new_roles) if context.new_roles else self._project.instructions.team()
        roles = self._project.configuration.table.agent_resolution
        feedback = [journal.stored_output(name) for name in task.stages[stage.id].feedback_from]
        faulty_files = [finding.file for output in feedback for finding in output.open_findings if finding.file]
        return Expansion(self.graph.templates[stage.id], self.graph, task, context, team, roles).event(faulty_files)

    def _new_roles(self) -> dict[str, str]:
        onboarding, repository = self._journal.task.onboarding, self._project.repository
        return {
            basename(file.path).removesuffix(".md"): decode_text(repository.blob(file.blob))
            for commit in (onboarding.commits if onboarding else ())
            for file in files_between(repository, f"{commit}^", commit)
            if file.is_file
        }

    def _check_results(self, reviewer: Stage) -> str:
        """Say how tests and lint came out, with the end of their output."""
        graph, reports = self.graph, []
        known = graph.pipeline.ancestors[reviewer.id].union(graph.checks_beside(reviewer))
        for stage in graph.pipeline.stages:
            is_check = stage.is_lint_or_test or stage.id == "lint"
            if stage.id not in known or not (is_check or (stage.run and runs_tests(stage, self._project.settings))):
                continue
            if result := self._journal.task.stages[stage.id].last:
                heading = ": ".join(filter(None, [stage.id, result.state, result.cause]))
                printed = excerpt(self._journal.log_of(stage.id), most_characters=_CHECK_OUTPUT)
                reports.append(f"{heading}\n{printed}".strip())
        return "\n\n".join(reports)

    def _error_context(self, stage: Stage) -> str:
        task, unit = self._journal.task, self.graph.units.get(stage.id)
        run = task.stages[stage.id]
        sent_to_parent = task.stages[unit.stage].feedback_from if unit else ()
        sources = [*sent_to_parent, *run.feedback_from]
        if run.retries:
            sources.append(stage.id)
        reports = (failure_report(self._journal, name) for name in dict.fromkeys(sources))
        return "\n\n".join(filter(None, [task.definition.error_context, *reports]))


def failure_report(journal: Journal, stage: str) -> str:
    """Describe a stage's latest failure for the agent that must fix it."""
    failure = next(event for event in reversed(journal.task.failures) if event.stage == stage)
    output = journal.stored_output(stage)
    unrefuted = (each for each in output.open_findings if not each.refutation)
    details = [f"{each.place} {each.severity}: {each.message}".strip() for each in unrefuted]
    if assessment := output.outputs.get("assessment"):
        details.insert(0, str(assessment))
    if not details or any(finding.rule == COMMAND_RULE for finding in output.findings):
        details.append(excerpt(journal.log_of(stage)))  # A tool says more than could be read from it.
    heading = f"The stage {stage} failed with {failure.error_kind}: {failure.cause}"
    return "\n".join([heading, *details]).strip()

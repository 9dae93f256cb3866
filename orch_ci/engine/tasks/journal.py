"""The only way to change a task: each event is checked, redacted, and stored with its outputs and logs."""

import logging
from functools import partial
from typing import Any

import msgspec

from orch_ci.engine.project import Project
from orch_ci.engine.tasks import record
from orch_ci.engine.tasks.definition import Definition
from orch_ci.engine.tasks.kept_commits import keep_commits
from orch_ci.engine.tasks.leases import LEASE, Lease, this_runner
from orch_ci.engine.tasks.log_excerpt import recorded_excerpt
from orch_ci.engine.tasks.log_merge import merge_logs
from orch_ci.engine.tasks.pages import dead_letter_page, task_page
from orch_ci.engine.tasks.results import StageOutput, TaskResult, describe
from orch_ci.engine.tasks.running_usage import read_usage
from orch_ci.engine.tasks.task import Event, Task, apply, now, replay
from orch_ci.engine.tasks.unmasked_outputs import UnmaskedOutputs
from orch_ci.outcomes import Finding, Judgement, Usage
from orch_ci.store.protocol import EVENTS, OvertakenError, TaskUpdate
from orch_ci.values import replace
from orch_ci.wording import series, shorten

_MAX_CAUSE_LENGTH = 500


class Journal:
    """Collects events until ``save``, so that one stage's end and the next one's start share a commit."""

    def __init__(self, project: Project, task: Task) -> None:
        self.task = task
        self.shared = False  # Whether other runners may be adding to the task, for units of their own.
        self._project = project
        self._unsaved: list[Event] = []
        self._files: dict[str, str] = {}
        untouched = task.stages.keys() - {event.stage for event in task.log}  # The store has nothing of these.
        self._outputs: dict[str, StageOutput] = dict.fromkeys(untouched, StageOutput())
        self._log_tails: dict[str, str] = dict.fromkeys(untouched, "")
        self._unmasked = UnmaskedOutputs(project, task.id)

    @classmethod
    def open(cls, project: Project, task_id: str) -> "Journal":
        return cls(project, record.read_task(project.store, task_id))

    @classmethod
    def begin(cls, project: Project, definition: Definition) -> "Journal":
        """Start the journal of a new task. Nothing is stored until the first ``save``."""
        text, data = project.redactor.text, project.redactor.data
        request, route = definition.request, definition.route
        definition = replace(
            definition,
            description=text(definition.description),
            warnings=tuple(data(definition.warnings)),
            request=request and msgspec.convert(data(msgspec.to_builtins(request)), type(request)),
            route=replace(route, repo_root_path="", routing_reason=text(route.routing_reason)),
        )
        journal = cls(project, replay(definition, ()))
        journal._files[record.DEFINITION] = record.encode(definition)
        journal.add(Event(state="classified", cause=" + ".join(route.types)))
        journal.add(Event(state="routed", cause=route.routing_reason))
        return journal

    def add(self, event: Event) -> None:
        redact = self._project.redactor.text
        event = replace(
            event,
            at=now(),
            cause=shorten(redact(event.cause), _MAX_CAUSE_LENGTH),
            warning=event.warning and shorten(redact(event.warning), _MAX_CAUSE_LENGTH),
            remark=event.remark and redact(event.remark),
        )
        if event.reroute:
            reason = shorten(redact(event.reroute.reason), _MAX_CAUSE_LENGTH)
            event = replace(event, reroute=replace(event.reroute, reason=reason))
        if event.judgement:
            event = replace(event, judgement=self._redacted_judgement(event.judgement))
        if event.dismissed:
            event = replace(event, dismissed=self._redacted_finding(event.dismissed))
        self.task = apply(self.task, event)
        self._unsaved.append(event)
        logging.getLogger(__name__).debug("%s is %s: %s", event.stage or self.task.id, event.state, event.cause)

    def _redacted_judgement(self, judgement: Judgement) -> Judgement:
        redactor = self._project.redactor
        outputs = redactor.data(judgement.outputs)
        return replace(
            judgement,
            summary=redactor.text(judgement.summary),
            warning=judgement.warning and redactor.text(judgement.warning),
            findings=tuple(map(self._redacted_finding, judgement.findings)),
            outputs=outputs,
            rules=judgement.rules if outputs == judgement.outputs else "",  # A masked output cannot be given again.
        )

    def _redacted_finding(self, finding: Finding) -> Finding:
        redacted = msgspec.convert(self._project.redactor.data(msgspec.to_builtins(finding)), Finding)
        if redacted.replacement != finding.replacement:  # With ~ or *** in it, it is no longer the right code.
            return replace(redacted, replacement=None)
        return redacted

    def add_output(self, stage: str, output: StageOutput, log: str, *, failed: bool) -> tuple[str, ...]:
        """Add an attempt's output and log, and return the names of the outputs that had to be masked.

        The full log stays on this machine unless ``state.logs`` is ``all``.
        """
        redactor, wanted = self._project.redactor, self._project.settings.state.logs
        masked = self._unmasked.keep(stage, output.outputs)
        if self.task.stages[stage].has_blocking_issue and not (output.outputs or output.findings):
            output = StageOutput(findings=self.stored_output(stage).findings)  # An empty reply withdraws no issue.
        findings = tuple(map(self._redacted_finding, output.findings))
        output = StageOutput(outputs=redactor.data(msgspec.to_builtins(output.outputs)), findings=findings)
        if output != self.stored_output(stage):
            self._outputs[stage] = output
            self._files[record.output_name(stage)] = record.encode(output)
        log = redactor.text(log)
        self._project.local.write_log(self.task.id, stage, log)
        recorded = log if wanted == "all" else ""
        if failed and wanted == "failed":
            recorded = recorded_excerpt(log, self.task.id, stage)
        if recorded or self._log_tail(stage):
            self._files[record.log_name(stage)] = recorded
            self._log_tails[stage] = recorded_excerpt(recorded, self.task.id, stage)
        return masked

    @property
    def has_unsaved_commit(self) -> bool:
        return any(event.commit for event in self._unsaved)

    def save(self) -> None:
        """Store what is unsaved. Raise ``OvertakenError`` if another process wrote first: reopen the task then."""
        while self._unsaved or self._files:
            keep_commits(self._project.repository, self.task.id, self._unsaved_commits())
            try:
                self._project.store.append(self._update())
            except OvertakenError:
                self._rebase()
            else:
                self._unsaved, self._files = [], {}

    def _unsaved_commits(self) -> list[str]:
        """Return the commits that the record is about to name for the first time, other than the user's own."""
        definition = self.task.definition
        commits = [commit for event in self._unsaved for commit in (event.commit, event.draft) if commit]
        if record.DEFINITION in self._files and definition.start != definition.head and not definition.subtasks:
            commits.append(definition.start)
        return commits

    def renew_lease(self) -> None:
        self._files[LEASE] = record.encode(Lease(now()))
        self.save()

    def require_current(self) -> None:
        """Raise ``OvertakenError`` if another process has added to the task, for example by cancelling it."""
        log = self._project.store.read(self.task.id, EVENTS) or ""
        if log.count("\n") != len(self.task.log) - len(self._unsaved):
            self._rebase()

    def stored_output(self, stage: str) -> StageOutput:
        if stage not in self._outputs:
            self._outputs[stage] = record.read_output(self._project.store, self.task.id, stage)
        return self._outputs[stage]

    def outputs_of(self, stage: str) -> dict[str, Any]:
        """Return a successful stage's outputs for later stages, unmasked as far as this machine has them."""
        run = self.task.stages[stage]
        stored = self.stored_output(stage).outputs if run.state == "success" else {}
        return self._unmasked.restore(stage, stored) if stored and run.masked else stored

    def lost_outputs(self, stage: str) -> list[str]:
        """Return the names of a successful stage's outputs that this process has only in their masked form."""
        if not (masked := self.task.stages[stage].masked):
            return []
        known = self._unmasked.known(stage, self.stored_output(stage).outputs)
        return [name for name in masked if name not in known]

    def spent_so_far(self, stage: str) -> Usage | None:
        """Return what the stage's running attempt has spent, if that was counted on this machine."""
        return read_usage(self._project.local, self.task, stage)

    def log_of(self, stage: str) -> str:
        local = self._project.local.read_log(self.task.id, stage)
        if local or not self._log_tail(stage):
            return local
        return self._project.store.read(self.task.id, record.log_name(stage)) or ""

    def result(self) -> TaskResult:
        result = describe(self.task, self.stored_output, self.log_of)
        return replace(result, repo_root_path=str(self._project.repository.root))

    def _rebase(self) -> None:
        """Move the unsaved events after those that other runners have added, unless they touched our stages."""
        if not self.shared:
            raise OvertakenError
        stored = record.read_task(self._project.store, self.task.id)
        merged = merge_logs(self._project.repository, stored, self.task)
        ours = [name for name, run in self.task.stages.items() if run.runner == this_runner()]
        if not merged or merged.has_ended or any(merged.stages[name].runner != this_runner() for name in ours):
            raise OvertakenError
        self.task, self._unsaved = merged, list(merged.log[len(stored.log) :])
        self._outputs = {name: each for name, each in self._outputs.items() if record.output_name(name) in self._files}
        self._log_tails = {name: tail for name, tail in self._log_tails.items() if record.log_name(name) in self._files}

    def _log_tail(self, stage: str) -> str:
        if stage not in self._log_tails:
            stored = self._project.store.read(self.task.id, record.log_name(stage))
            self._log_tails[stage] = recorded_excerpt(stored or "", self.task.id, stage)
        return self._log_tails[stage]

    def _update(self) -> TaskUpdate:
        task, definition = self.task, self.task.definition
        result = partial(describe, task, self.stored_output, self._log_tail)
        seen = len(task.log) - len(self._unsaved)
        dead_letters: dict[str, str | None] = {}
        if task.state == "dead_letter":
            dead_letters[task.id] = dead_letter_page(task, result())
        if definition.original_task_id and not seen:
            dead_letters[definition.original_task_id] = None
        steps = [f"{event.stage} {event.state}" for event in self._unsaved if event.stage]
        return TaskUpdate(
            task_id=task.id,
            started_at=definition.started_at,
            seen=seen,
            events=tuple(map(record.encode_event, self._unsaved)),
            page=task_page(task, result),
            summary=f"{task.id}: {series(steps, most=3) if steps and task.is_in_progress else task.state}",
            files=self._files,
            dead_letters=dead_letters,
            topics=record.topics_of(definition, self._unsaved),
        )

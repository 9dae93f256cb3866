"""The questions that ``hitl`` mode asks at a terminal."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import click

from orch_ci.engine.audience import Remedy
from orch_ci.engine.results import StageResult, TaskResult
from orch_ci.markup import as_text
from orch_ci.report.progress import LogProgress
from orch_ci.report.style import paint
from orch_ci.report.tasks import task_body


@dataclass(frozen=True)
class Terminal:
    progress: LogProgress

    def approves(self, what: str, inputs: Mapping[str, Any]) -> bool:
        self.progress.pause()
        for name, value in inputs.items():
            click.echo(f"{paint(name, 'bold')}\n{paint(as_text(value))}\n", err=True)
        return click.confirm(paint(f"Approve {what}?"), default=None, err=True)

    def remedy(self, stage: StageResult, task: TaskResult) -> Remedy:
        self.progress.pause()
        click.echo(f"{task_body(task)}\n", err=True)
        choices: dict[str, Remedy] = {"retry": "retry", "skip": "skip", "abort": "abort"}
        question = paint(f"{stage.id} {'timed out' if stage.error_kind == 'timeout' else 'failed'}. What now?")
        return choices[click.prompt(question, type=click.Choice(choices, case_sensitive=False), err=True)]

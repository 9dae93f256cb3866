"""The questions that ``hitl`` mode asks at a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

import click
from msgspec import Struct

from orch_ci.cli.output import fit_to_terminal
from orch_ci.engine.scheduler.listeners import Remedy
from orch_ci.engine.tasks.results import StageResult, TaskResult
from orch_ci.model_words import as_list
from orch_ci.report.plans import input_text
from orch_ci.report.progress import LogProgress
from orch_ci.report.style import paint
from orch_ci.report.tasks import stage_label, task_body
from orch_ci.wording import printable


class Terminal(Struct, frozen=True):
    progress: LogProgress

    def choose(self, doubt: str, candidates: Sequence[str]) -> str:
        return str(click.prompt(paint(f"{doubt} Which?"), type=click.Choice(candidates), err=True))

    def answer(self, question: str) -> str:
        self.progress.pause()
        return str(click.prompt(paint(question), default="", show_default=False, err=True))

    def approves(self, what: str, inputs: Mapping[str, Any]) -> bool:
        self.progress.pause()
        for name, value in inputs.items():
            click.echo(f"{paint(name, 'bold')}\n{paint(input_text(name, value))}\n", err=True)
        return click.confirm(paint(f"Approve {what}?"), default=None, err=True)

    def remedy(self, stage: StageResult, task: TaskResult, choices: Sequence[Remedy]) -> Remedy:
        self.progress.pause()
        click.echo(f"{fit_to_terminal(task_body(task))}\n", err=True)
        reviews = [each for each in task.stages if "approved" in each.outputs and each.agent]
        if len({each.outputs["approved"] for each in reviews}) > 1:
            _side_by_side(reviews, task)
        question = paint(f"{stage.id} {_failure_phrase(stage)}. What now?")
        remedy: Remedy = click.prompt(question, type=click.Choice(choices, case_sensitive=False), err=True)
        return remedy


def _failure_phrase(stage: StageResult) -> str:
    if "approved" in stage.outputs:
        return "did not approve"
    return "timed out" if stage.error_kind == "timeout" else "failed"


def _review_points(review: StageResult, task: TaskResult) -> list[str]:
    """Return a review's findings as lines. A panel's gate takes those over, so its reviewers' outputs are read."""
    own = [f"{each.severity}: {each.message}" for each in task.open_findings if each.stage == review.id]
    return own or [
        f"{issue.get('severity')}: {issue.get('description')}" if isinstance(issue, dict) else str(issue)
        for issue in as_list(review.outputs.get("issues"))
    ]


def _side_by_side(reviews: Sequence[StageResult], task: TaskResult) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(title="The reviewers disagree", expand=True)
    for review in reviews:
        table.add_column(Text(stage_label(review)), ratio=1)
    table.add_row(*(Text(printable(review.summary)) for review in reviews))
    table.add_row(*(Text(printable("\n".join(_review_points(review, task)))) for review in reviews))
    Console(stderr=True).print(table)

"""The commands by which a person decides a task's fate differ only in the decision."""

from collections.abc import Callable
from pathlib import Path

import click

from orch_ci.cli.options import common_options, emit
from orch_ci.cli.pushing import project_to_record, push_option
from orch_ci.engine.journal import Journal
from orch_ci.git.commits import user_name
from orch_ci.routing.task_id import short_id
from orch_ci.state.store import find_task


def deciding_command(name: str, decide: Callable[[Journal, str, str], None], about: str) -> click.Command:
    @click.command(name, help=f'{about}\n\n\b\norch-ci {name} k3f9a2 --reason "See the design review"')
    @click.argument("task_id", metavar="ID")
    @click.option("--reason", default="", help="Why. It is recorded with your name.")
    @push_option
    @common_options
    def command(task_id: str, reason: str, push: bool, config: Path | None, output: str) -> None:
        with project_to_record(config, push, to_read=True) as project:
            journal = Journal.open(project, find_task(project.store, task_id))
            decide(journal, user_name(project.repository), reason)
            task = journal.result()
            onward = "" if journal.task.has_ended else f". Go on with: orch-ci resume {short_id(task.task_id)}"
            emit(output, task, lambda: f"{task.task_id}: {task.summary}{onward}")

    return command

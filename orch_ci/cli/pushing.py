"""``--push``, for the commands that add to the record."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from orch_ci.cli.options import Command
from orch_ci.engine.project import Project, open_project
from orch_ci.wording import printable


def push_option(command: Command) -> Command:
    about = "Share the record through origin, as state.push does."
    return click.option("--push", is_flag=True, help=about)(command)


@contextmanager
def project_to_record(config: Path | None, push: bool, *, to_read: bool = False) -> Iterator[Project]:
    """Print the result inside the block: a push that failed is raised on leaving it."""
    with open_project(Path.cwd(), config, to_read=to_read, push=push, warn=_warn) as project:
        if project.pushes:
            project.store.refresh()
        yield project


def _warn(warning: str) -> None:
    click.echo(printable(f"warning: {warning}"), err=True)

"""``--push``, for the commands that add to the record."""

from contextlib import AbstractContextManager
from pathlib import Path

import click

from orch_ci.cli.options import Command
from orch_ci.cli.output import warn
from orch_ci.engine.workspace import Workspace, open_workspace


def push_option(command: Command) -> Command:
    about = "Share the record through origin, as state.push does."
    return click.option("--push", is_flag=True, help=about)(command)


def workspace_to_record(config: Path | None, push: bool, *, to_read: bool = False) -> AbstractContextManager[Workspace]:
    """Print the result inside the block: a push that failed is raised on leaving it."""
    return open_workspace(Path.cwd(), config, to_read=to_read, push=push, warn=warn)

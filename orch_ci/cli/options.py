"""The options that every command has."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from orch_ci.wording import series

Command = TypeVar("Command", bound=Callable[..., Any])


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def common_options(command: Command) -> Command:
    return _options("text", "json")(command)


def finding_options(command: Command) -> Command:
    """For a command whose result can have findings."""
    return _options("text", "json", "markdown", "github", "sarif")(command)


def route_options(command: Command) -> Command:
    return _options("text", "json", "github")(command)


def _options(*formats: str) -> Callable[[Command], Command]:
    about = "The configuration folder. Default: ORCH_CI_CONFIG, else configurations/ in the repository."
    how = f"Print as {series(formats, 'or')}."
    return stacked(
        click.option("--config", metavar="DIR", type=click.Path(path_type=Path), help=about),
        click.option("--format", "output", metavar="NAME", type=click.Choice(formats), default="text", help=how),
    )

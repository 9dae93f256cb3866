"""The options that every command has, and printing a result in the format that they ask for."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click
import msgspec

Command = TypeVar("Command", bound=Callable[..., Any])


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def common_options(command: Command) -> Command:
    return stacked(
        click.option(
            "--config",
            metavar="DIR",
            type=click.Path(path_type=Path),
            help="The configuration folder. Default: ORCH_CI_CONFIG, else configurations/ in the repository.",
        ),
        click.option("--format", "output", type=click.Choice(["text", "json"]), default="text", help="How to print."),
    )(command)


def emit(output: str, data: object, text: Callable[[], str]) -> None:
    # Bytes, since JSON is UTF-8 whatever the console's encoding is.
    click.echo(msgspec.json.format(msgspec.json.encode(data)) if output == "json" else text())

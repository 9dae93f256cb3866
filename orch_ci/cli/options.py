"""The options that every command has, and printing a result in the format that they ask for."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click
import msgspec

if TYPE_CHECKING:
    from orch_ci.outcomes import Finding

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
    return stacked(
        click.option("--config", metavar="DIR", type=click.Path(path_type=Path), help=about),
        click.option("--format", "output", type=click.Choice(formats), default="text", help="How to print."),
    )


def emit(output: str, data: object, text: Callable[[], str]) -> None:
    # Bytes, since JSON is UTF-8 whatever the console's encoding is.
    # The escape reads the same, and is no command to GitHub's runner.
    click.echo(
        msgspec.json.format(msgspec.json.encode(data)).replace(b"##[", rb"#\u0023[") if output == "json" else text()
    )


def emit_findings(output: str, data: object, text: Callable[[], str], findings: Sequence["Finding"]) -> None:
    from orch_ci.report.annotations import github_annotations, sarif

    if output == "sarif":
        emit("json", sarif(findings), text)
    elif output == "github":
        click.echo(github_annotations(findings).encode(errors="replace"))
    else:
        emit(output, data, text)

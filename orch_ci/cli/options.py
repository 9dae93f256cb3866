"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from orch_ci.cli.output import warn
from orch_ci.wording import series

Command = TypeVar("Command", bound=Callable[..., Any])


def stacked(*decorators: Callable[[Command], Command]) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def format_option(*formats: str) -> Callable[[Command], Command]:
    about = f"Print as {series(formats, 'or')}."
    return click.option("--format", "output", metavar="NAME", type=click.Choice(formats), default="text", help=about)


def config_and_format_options(*formats: str) -> Callable[[Command], Command]:
    about = "The configuration folder. Default: ORCH_CI_CONFIG, else configurations/ in the repository."
    return stacked(
        click.option("--config", metavar="DIR", type=click.Path(path_type=Path), help=about), format_option(*formats)
    )


def warn_that_hooks_ignore(config: Path | None) -> None:
    if config:
        warn(f"The hooks do not keep --config. For them to read {config}, set ORCH_CI_CONFIG to it.")


common_options = config_and_format_options("text", "json")
artifacts_option = click.option(
    "--artifacts",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Put the files that artifacts names there.",
)
_FINDING_FORMATS = ("text", "json", "markdown", "github", "sarif", "gitlab")
finding_options = config_and_format_options(*_FINDING_FORMATS)
task_output_options = config_and_format_options(*_FINDING_FORMATS, "junit")
push_option = click.option("--push", is_flag=True, help="Share the record through origin, as state.push does.")
strict_option = click.option("--strict", is_flag=True, help="Make every warning a failure.")

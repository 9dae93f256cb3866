"""The command line. A command is imported when it is used."""

import os
from collections.abc import Iterator, Mapping
from importlib import import_module
from pathlib import Path

import click

from orch_ci import __version__
from orch_ci.cli.boundary import Boundary
from orch_ci.report.style import terminal_columns


class _Commands(Mapping[str, click.Command]):
    def __init__(self) -> None:
        self._names = sorted(file.stem for file in Path(__file__).with_name("commands").glob("[!_]*.py"))

    def __getitem__(self, name: str) -> click.Command:
        if name not in self._names:
            raise KeyError(name)
        command: click.Command = import_module(f"orch_ci.cli.commands.{name}").command
        return command

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


@click.group(
    cls=Boundary,
    commands=_Commands(),
    context_settings={
        "help_option_names": ["-h", "--help"],
        "terminal_width": min(max(terminal_columns(), 40), 110) - 2,
    },
)
@click.option(
    "-C",
    "directory",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Run as if started in DIR.",
)
@click.option("-v", "--verbose", is_flag=True, help="Log git calls, processes, requests and decisions to stderr.")
@click.version_option(__version__, prog_name="orch-ci")
def main(directory: Path | None, verbose: bool) -> None:
    """Decide what a change or a request needs, run that, and keep the record in git.

    \b
    orch-ci run                        check the branch, or the last commit
    orch-ci route --explain            see where it would go, and why
    orch-ci run "Fix the login form"   have an agent do it, on a branch of its own
    """
    if directory:
        os.chdir(directory)
    if verbose:
        from orch_ci.system.verbose import log_to_stderr

        log_to_stderr()

"""The command line. A command is imported when it is used."""

import os
from importlib import import_module
from pathlib import Path

import click

from orch_ci import __version__
from orch_ci.cli.boundary import Boundary


class _Commands(Boundary):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(file.stem for file in Path(__file__).with_name("commands").glob("[!_]*.py"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        known = cmd_name in self.list_commands(ctx)
        return import_module(f"orch_ci.cli.commands.{cmd_name}").command if known else None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option(
    "-C",
    "directory",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Run as if started in DIR.",
)
@click.version_option(__version__, prog_name="orch-ci")
def main(directory: Path | None) -> None:
    """Decide what a change or a request needs, run that, and keep the record in git.

    \b
    orch-ci run                        check the branch, or the last commit
    orch-ci route --explain            see where it would go, and why
    orch-ci run "Fix the login form"   have an agent do it, on a branch of its own
    """
    if directory:
        os.chdir(directory)

import os
from pathlib import Path

import click

from orch_ci.cli.options import common_options, emit
from orch_ci.config.files import FOLDER
from orch_ci.config.starter import write_starter
from orch_ci.git.repository import Repository


@click.command("init")
@click.option("--full", is_flag=True, help="Also write copies of all the defaults, to edit.")
@common_options
def command(full: bool, config: Path | None, output: str) -> None:
    """Write starter settings, with this project's test command. No file is ever overwritten.

    \b
    orch-ci init
    orch-ci init --full
    """
    root = Repository.find(Path.cwd()).root
    started = write_starter(root, config or Path(os.environ.get("ORCH_CI_CONFIG") or root / FOLDER), full=full)
    lines = [*(f"wrote {path}" for path in started.written), *(f"kept  {path}" for path in started.kept)]
    emit(
        output,
        started,
        lambda: "\n".join([*lines, "", "Read the commands in the settings, then try: orch-ci run"]),
    )

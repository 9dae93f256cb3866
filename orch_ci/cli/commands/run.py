from pathlib import Path
from typing import Any

import click

from orch_ci.cli.running import emit_task, run_and_report, running_options
from orch_ci.cli.work_options import read_order, work_options
from orch_ci.engine.desk import Desk
from orch_ci.engine.tasks.definition import Options
from orch_ci.engine.workspace import open_workspace
from orch_ci.report.tasks import forecast_text
from orch_ci.system.environment import in_ci


@click.command("run")
@work_options
@click.option("--backend", metavar="NAME", help="Have this back end play every role.")
@click.option("--autonomous", "--afk", is_flag=True, help="Ask nothing. This is the default when CI is set.")
@click.option("--fix", is_flag=True, help="Let an agent mend what fails in a change, on a branch of its own.")
@click.option("--strict", is_flag=True, help="Make every warning a failure.")
@click.option("--fresh", is_flag=True, help="Start anew, even if this work has been run before.")
@click.option("--dry-run", is_flag=True, help="Show the stages that would run, and why the others would not.")
@running_options
def command(
    backend: str | None,
    autonomous: bool,
    fix: bool,
    strict: bool,
    fresh: bool,
    dry_run: bool,
    push: bool,
    jobs: int,
    config: Path | None,
    output: str,
    **work: Any,
) -> int:
    """Route a change or a request, run its pipeline, and record it.

    With TEXT, an agent does the work on a branch of its own. Without, a change is checked: by default the
    branch against the default branch, else the last commit. Your checkout is left as it is.

    \b
    orch-ci run
    orch-ci run --range v1.2..HEAD --dry-run
    orch-ci run --backend mine "Fix the crash on an empty file"
    """
    order = read_order(work)
    options = Options("afk" if autonomous or in_ci() else "hitl", backend, fix, strict)
    if not dry_run:
        return run_and_report(lambda desk: desk.run(order, options, fresh=fresh), push, jobs, config, output)
    with open_workspace(Path.cwd(), config) as workspace:
        emit_task(output, Desk(workspace).forecast(order, options), forecast_text)
    return 0

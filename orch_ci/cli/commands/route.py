import os
from pathlib import Path
from typing import Any

import click

from orch_ci.cli.options import common_options, emit
from orch_ci.cli.work_options import read_order, work_options
from orch_ci.engine.intake import route_order
from orch_ci.engine.project import open_project
from orch_ci.report.routes import explanation, route_text, skill_trace


@click.command("route")
@work_options
@click.option("--explain", is_flag=True, help="Show the evidence, and what lost.")
@common_options
def command(explain: bool, config: Path | None, output: str, **work: Any) -> None:
    """Say where a change or a request would go, and why. Nothing is written.

    \b
    orch-ci route --staged --explain
    orch-ci route "Add user authentication with OAuth"
    """
    order = read_order(work)
    with open_project(order.directory, config) as project:
        decision = route_order(project, order).decision
    emit(output, decision.route, lambda: route_text(decision.route))
    if explain:
        click.echo("\n".join(["", *explanation(decision)]), err=output == "json")
    if explain or os.environ.get("SKILL_DISPATCH_DEBUG") == "1":
        click.echo("\n".join(skill_trace(decision.skill)), err=True)

"""What ``github`` and ``publish`` share: their options and their printed result."""

from pathlib import Path

import click
import msgspec

from orch_ci.cli.options import common_options, push_option, stacked
from orch_ci.cli.output import emit
from orch_ci.engine.tasks.results import TaskResult
from orch_ci.github.action import ActionResult
from orch_ci.github.rest.api import ACTIONS_BOT
from orch_ci.report.annotations import github_annotations, sarif
from orch_ci.report.findings import task_findings
from orch_ci.report.routes import route_text
from orch_ci.report.tasks import task_text
from orch_ci.wording import printable

_LOGIN_HELP = f"Who the token is, by which the bot knows its own comments. Default: {ACTIONS_BOT}."
github_options = stacked(push_option, click.option("--login", default=ACTIONS_BOT, help=_LOGIN_HELP), common_options)


def show_result(result: ActionResult, output: str, sarif_file: Path | None = None) -> int:
    route, conclusion = result.route, result.conclusion
    lines, findings = [], []
    if isinstance(route, TaskResult):
        lines, findings = [task_text(route)], task_findings(route)
        if sarif_file:
            sarif_file.parent.mkdir(parents=True, exist_ok=True)
            sarif_file.write_bytes(msgspec.json.encode(sarif(findings)))
    elif route:
        lines = [route_text(route)]
    lines += [printable(f"notice: {notice}") for notice in result.distinct_notices]
    if conclusion:
        lines.append(printable(" · ".join(filter(None, [conclusion.headline, result.comment_url]))))
    data = {
        "task_id": result.task_id or (route and route.task_id),
        "status": conclusion and conclusion.status[0],
        "headline": conclusion and conclusion.headline,
        "comment_url": result.comment_url,
        "pull_request_url": result.pull_request_url,
        "notices": result.distinct_notices,
    }
    if lines or output == "json":
        emit(output, data, lambda: "\n".join(lines))
    if findings and output == "text":
        click.echo(github_annotations(findings).encode(errors="replace"))
    if result.error:
        result.error.follows_result = True
        raise result.error
    return result.exit_code

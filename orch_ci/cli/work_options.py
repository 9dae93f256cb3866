"""The arguments by which ``route`` and ``run`` name their work."""

from functools import partial
from typing import Any

import click

from orch_ci.cli import completion
from orch_ci.cli.options import stacked
from orch_ci.engine.intake.routed_work import WorkOrder
from orch_ci.git.selection import ChangeFlags
from orch_ci.routing.request import Request
from orch_ci.routing.work import Overrides

pipeline_option = click.option(
    "--pipeline", metavar="NAME", shell_complete=completion.PIPELINES, help="Use this pipeline, whatever the work is."
)
_revision_option = partial(click.option, shell_complete=completion.REVISIONS)
_repeated_option = partial(click.option, multiple=True)

work_options = stacked(
    click.argument("text", required=False),
    click.option("--staged", is_flag=True, help="Take the index."),
    _revision_option("--commit", metavar="REV", help="Take one commit."),
    _revision_option("--base", metavar="REF", help="Take what HEAD has added since it left REF."),
    click.option("--range", metavar="A..B", help="Take what B has added since it left A."),
    _repeated_option(
        "--file", "files", metavar="PATH", type=completion.ANY_PATH, help="A file that the request is about."
    ),
    _repeated_option("--constraint", "constraints", help="A rule that the request's work must keep."),
    _repeated_option("--label", "labels", help="A label of the request."),
    click.option("--category", help="The request's category, which chooses its skill."),
    pipeline_option,
    _repeated_option(
        "--agent", "agents", metavar="ROLE", shell_complete=completion.AGENTS, help="Bring in this agent."
    ),
    click.option("--skill", metavar="NAME", shell_complete=completion.SKILLS, help="Use this skill."),
)


def read_order(given: dict[str, Any]) -> WorkOrder:
    return WorkOrder(
        Request.of(given["text"], given["files"], given["constraints"], given["labels"], given["category"]),
        ChangeFlags(given["staged"], given["commit"], given["base"], given["range"]),
        Overrides(given["pipeline"], given["agents"], given["skill"]),
    )

from pathlib import Path

import click

from orch_ci.cli.options import common_options
from orch_ci.cli.output import emit
from orch_ci.config.files import label, read_bounded
from orch_ci.config.validation import valid_configuration
from orch_ci.errors import InvalidInputError
from orch_ci.planning.checking import check_plan
from orch_ci.planning.overview import overview
from orch_ci.report.plans import plan_text


@click.group("plan")
def command() -> None:
    """Work with plans.

    \b
    orch-ci plan check plan.json
    """


@command.command()
@click.argument("file", type=click.Path(path_type=Path))
@common_options
def check(file: Path, config: Path | None, output: str) -> int:
    """Check a plan.

    It prints what each task needs, which may run together, and each one's skill.

    \b
    orch-ci plan check plan.json
    """
    configuration = valid_configuration(Path.cwd(), config)
    checked = check_plan(label(file), read_bounded(file), configuration.settings.protected_paths)
    shown = overview(checked, configuration.skills)
    emit(output, shown, lambda: plan_text(shown, checked.validation))
    return 0 if checked.plan else InvalidInputError.exit_code

import math
import sys
from pathlib import Path

import click

from orch_ci.cli.options import format_option
from orch_ci.cli.output import emit, warn
from orch_ci.config.extends import layers_at
from orch_ci.config.files import FOLDER
from orch_ci.config.models.configuration import Configuration
from orch_ci.config.validation import valid_configuration
from orch_ci.errors import UnavailableError
from orch_ci.git.history import UnknownRevisionError
from orch_ci.git.past_changes import Landing, list_landings
from orch_ci.git.repository import Repository
from orch_ci.wording import count

_MOST_CHANGES = 1_000_000


@click.command("simulate")
@click.argument("revision", default="HEAD")
@click.option(
    "-n",
    "--last",
    metavar="N",
    type=click.IntRange(1, _MOST_CHANGES),
    default=500,
    help="How many changes to replay. Default: 500.",
)
@click.option("--each-commit", is_flag=True, help="Take a merge's commits one by one, and not as one change.")
@click.option("--review-cost", metavar="USD", type=float, help="What one review costs, in place of the estimate.")
@click.option(
    "--config",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="A proposed configuration, to compare with the current one.",
)
@format_option("text", "json")
def command(
    revision: str, last: int, each_commit: bool, review_cost: float | None, config: Path | None, output: str
) -> None:
    """Say what reviews would have cost over the last commits or merged pull requests. Nothing is run or recorded.

    \b
    orch-ci simulate
    orch-ci simulate origin/main --last 200
    orch-ci simulate --config proposed/
    """
    from orch_ci.engine.simulation.simulate import simulate
    from orch_ci.report.simulation import simulation_text

    if review_cost is not None and not 0 <= review_cost < math.inf:
        raise click.UsageError("--review-cost takes dollars, from 0 up, such as 0.25.")
    repository = Repository.find(Path.cwd())
    configuration = valid_configuration(Path.cwd(), config)
    landings = _landings(repository, revision, last, each_commit)
    current = _current_configuration(repository, config) if config else None
    recorded = _recorded_costs() if review_cost is None else {}
    label = f"Replaying {count(len(landings), 'change')}"
    with click.progressbar(length=len(landings), label=label, show_pos=True, file=sys.stderr) as bar:
        simulation = simulate(
            repository,
            landings,
            configuration,
            current=current,
            review_cost=review_cost,
            recorded=recorded,
            on_change=lambda: bar.update(1),
        )
    emit(output, simulation, lambda: simulation_text(simulation))


def _landings(repository: Repository, revision: str, last: int, each_commit: bool) -> list[Landing]:
    tip = repository.resolve(revision)
    if not tip and revision == "HEAD":
        raise UnavailableError("This repository has no commit yet, so there is no history to replay.")
    if not tip:
        advice = "Give one branch or commit that this clone has, and how many changes with --last."
        raise UnknownRevisionError(f"Unknown revision '{revision}'. {advice}")
    landings = list_landings(repository, tip, last, each_commit=each_commit)
    if len(landings) < last and repository.shallow_commits():
        lack = f"This shallow clone has {count(len(landings), 'whole change')}. For more, run git fetch --unshallow."
        if not landings:
            raise UnavailableError(lack)
        warn(lack)
    return landings


def _recorded_costs() -> dict[str, list[float]]:
    from orch_ci.engine.simulation.recorded_costs import recorded_costs
    from orch_ci.engine.trust import CiPolicy
    from orch_ci.engine.workspace import open_project

    try:
        with open_project(Path.cwd(), to_read=True, ci_policy=CiPolicy()) as project:
            return recorded_costs(project.own_store)
    except UnavailableError as error:
        warn(f"The record's costs are not used. {error}")
        return {}


def _current_configuration(repository: Repository, proposed: Path) -> Configuration:
    """Return the usual configuration or, where the proposal is an edit to that very folder, the committed one."""
    if proposed.resolve() != repository.root / FOLDER:
        return valid_configuration(Path.cwd(), None)
    configuration, validation = layers_at(repository, "HEAD", repository.root / FOLDER).read()
    validation.require_ok()
    return configuration

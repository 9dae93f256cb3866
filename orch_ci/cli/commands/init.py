from pathlib import Path

import click

from orch_ci.agents.starter_team import starter_team
from orch_ci.cli.options import common_options, warn_that_hooks_ignore
from orch_ci.cli.output import emit, warn
from orch_ci.config.detection.ecosystems import detect_ecosystem, invalid_manifests
from orch_ci.config.extends import checkout_layers
from orch_ci.config.files import FOLDER, chosen_folder
from orch_ci.config.models.settings import Settings
from orch_ci.config.starter.files import AGENT_PROGRAMS, starter_settings, write_starter
from orch_ci.config.starter.gitlab_job import job_reminders, starter_job
from orch_ci.config.starter.job_setup import job_setup
from orch_ci.errors import UsageError
from orch_ci.git.repository import Repository
from orch_ci.github.workflows import PLACEHOLDER, installed_action, pip_source, reminders, starter_workflows
from orch_ci.hooks.installation import install_hooks
from orch_ci.values import replace


@click.command("init")
@click.option("--hooks", is_flag=True, help="Also install the git hooks.")
@click.option("--github", is_flag=True, help="Also write the workflows for GitHub Actions.")
@click.option("--enterprise-server", is_flag=True, help="Write those for GitHub Enterprise Server.")
@click.option("--app", metavar="NAME", help="Have those publish as this GitHub App.")
@click.option("--gitlab", is_flag=True, help="Also write a job for GitLab CI.")
@click.option("--action", metavar="OWNER/REPO@SHA", help="Where those find orch-ci. Default: where pip found it.")
@click.option("--backend", type=click.Choice(list(AGENT_PROGRAMS)), help="The program that is to play every role.")
@click.option("--team", is_flag=True, help="Also write a first team of agents, to edit.")
@click.option("--full", is_flag=True, help="Also write copies of all the defaults, to edit.")
@common_options
def command(
    hooks: bool,
    github: bool,
    enterprise_server: bool,
    app: str | None,
    gitlab: bool,
    action: str | None,
    backend: str | None,
    team: bool,
    full: bool,
    config: Path | None,
    output: str,
) -> None:
    """Write starter settings, with this project's commands and packages. No file is ever overwritten.

    \b
    orch-ci init --hooks
    orch-ci init --github --backend claude --action OWNER/REPO@SHA
    """
    if not github:
        _refuse_unused(enterprise_server, app, None if gitlab else action)
    repository = Repository.find(Path.cwd())
    root, address = repository.root, action or installed_action()
    folder, ecosystem = chosen_folder(config) or root / FOLDER, detect_ecosystem(root)
    for fault in invalid_manifests(root):
        warn(f"{fault}. Nothing is taken from it. Mend it, delete what init writes, and run this again.")
    settings = checkout_layers(repository, folder).read()[0].settings
    others: dict[str, str] = {}
    setup = job_setup(root, ecosystem, settings, backend)
    if github:
        workflows = starter_workflows(address, enterprise_server=enterprise_server, app=app)
        others = {path: setup.added_to(text) for path, text in workflows.items()}
    if gitlab:
        others |= starter_job(root, pip_source(address), ecosystem, setup)
    if team:
        others |= starter_team(root)
    installed = install_hooks(repository) if hooks else None  # First, so that a refusal leaves nothing half done.
    started = write_starter(repository, folder, starter_settings(ecosystem, backend), others, full=full)
    steps = _steps_in_settings(checkout_layers(repository, folder).read()[0].settings, backend)
    if installed:
        warn_that_hooks_ignore(config)
        started = replace(started, written=started.written + installed.written, kept=started.kept + installed.chained)
        if installed.next_step:
            steps.append(installed.next_step)
    if github:
        steps += reminders(root, address, asked_for=bool(action), app=app)
        steps += [f"Give the repository the secret {key}: gh secret set {key}" for key in setup.keys]
    if gitlab:
        steps += job_reminders(root, pip_source(PLACEHOLDER))
    if github or gitlab:
        steps += ["Merge the workflows and the settings: a pull request is checked by the rules of its base."]
    lines = [*(f"wrote {path}" for path in started.written), *(f"kept  {path}" for path in started.kept)]
    emit(output, started, lambda: "\n".join([*lines, "", *steps]))


def _steps_in_settings(settings: Settings, backend: str | None) -> list[str]:
    steps = ["Read the commands in the settings, then try: orch-ci run"]
    if not any(commands.test for commands in settings.all_commands):
        steps = ["The settings have no tests to run. Set commands.test there, then try: orch-ci run"]
    if backend and backend not in settings.agents.get("default", ()):
        steps.append(f"In the settings that were kept, set agents.default to {backend}.")
    return steps


def _refuse_unused(enterprise_server: bool, app: str | None, action: str | None) -> None:
    if enterprise_server or app:
        raise UsageError(f"{'--app' if app else '--enterprise-server'} is for GitHub's workflows. Add --github.")
    if action:
        raise UsageError("--action is for the workflows. Add --github or --gitlab.")

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from orch_ci.cli.options import common_options, warn_that_hooks_ignore
from orch_ci.cli.output import emit
from orch_ci.errors import InvalidConfigurationError
from orch_ci.git.repository import Repository
from orch_ci.report.style import paint
from orch_ci.wording import count, series

if TYPE_CHECKING:
    from orch_ci.hooks.installation import Installed
    from orch_ci.hooks.pre_push import Checked


@click.group("hook")
def command() -> None:
    """Install the git hooks, or be one.

    \b
    orch-ci hook install
    orch-ci hook pre-push
    """


_global_option = click.option(
    "--global", "everywhere", is_flag=True, help="Change the hooks folder that your repositories share."
)


@command.command()
@_global_option
@common_options
def install(everywhere: bool, config: Path | None, output: str) -> None:
    """Set up the three hooks, through husky, lefthook or simple-git-hooks if one is here. Other hooks are kept.

    \b
    orch-ci hook install
    """
    from orch_ci.hooks.installation import install_hooks

    _emit_installed(output, install_hooks(Repository.find(Path.cwd()), everywhere=everywhere))
    warn_that_hooks_ignore(config)


@command.command()
@_global_option
@common_options
def uninstall(everywhere: bool, config: Path | None, output: str) -> None:
    """Take the hooks out, and put back those that were there.

    \b
    orch-ci hook uninstall
    """
    from orch_ci.hooks.installation import uninstall_hooks

    _emit_installed(output, uninstall_hooks(Repository.find(Path.cwd()), everywhere=everywhere))


@command.command("pre-commit")
@common_options
def pre_commit(config: Path | None, output: str) -> int:
    """Validate the configuration as it is staged. Silent when there is no problem.

    \b
    orch-ci hook pre-commit
    """
    from orch_ci.hooks.pre_commit import validate_staged
    from orch_ci.report.problems import validation_text

    validation = validate_staged(Repository.find(Path.cwd()), config)
    if validation.problems or output == "json":
        emit(output, {"problems": validation.problems}, lambda: validation_text(validation))
    return 0 if validation.ok else InvalidConfigurationError.exit_code


@command.command("commit-msg")
@click.argument("file", type=click.Path(path_type=Path))
@common_options
def commit_msg(file: Path, config: Path | None, output: str) -> None:
    """Say what the staged commit will get, given the FILE that holds its message.

    \b
    orch-ci hook commit-msg .git/COMMIT_EDITMSG
    """
    from orch_ci.hooks.commit_msg import route_commit, whole_route
    from orch_ci.report.headlines import commit_line

    selection = route_commit(Repository.find(Path.cwd()), config, file)
    route = whole_route(selection, config) if selection and output == "json" else None
    if selection or output == "json":
        emit(output, {"route": route}, lambda: commit_line(selection) if selection else "")


@command.command("pre-push")
@click.argument("remote", required=False)
@click.argument("url", required=False, expose_value=False)
@common_options
def pre_push(remote: str | None, config: Path | None, output: str) -> int:
    """Check what is being pushed for secrets, conflict markers and the like. No project code is run.

    Git names the branches on stdin. Without arguments, it takes the commits of HEAD that no remote has.

    \b
    orch-ci hook pre-push
    """
    from orch_ci.engine.workspace import open_project
    from orch_ci.hooks.pre_push import check_push

    given = b"" if sys.stdin is None or sys.stdin.isatty() else sys.stdin.buffer.read()
    with open_project(Path.cwd(), config) as project:
        checked = check_push(project, remote, given)
    if checked.commits or checked.findings or output == "json":
        emit(output, checked, lambda: _push_text(checked))
    return 1 if checked.failed else 0


def _emit_installed(output: str, installed: "Installed") -> None:
    verbs = {"written": "wrote", "chained": "chained", "removed": "removed", "restored": "restored"}
    lines = [f"{verb:8} {paint(path)}" for name, verb in verbs.items() for path in getattr(installed, name)]
    if installed.manager and installed.written:
        lines.append(f"The hooks run through {installed.manager}. Commit this, and your team has them too.")
    elif installed.manager and not lines:
        lines.append(f"The hooks are already in {installed.manager}.")
    if installed.next_step:
        lines.append(installed.next_step)
    emit(output, installed, lambda: "\n".join(lines) or "None of orch-ci's hooks is installed here.")


def _push_text(checked: "Checked") -> str:
    from orch_ci.report.tasks import FINDINGS_SHOWN, finding_lines

    result = count(len(checked.findings), "warning") if checked.findings else "no findings"
    if checked.failed:
        result = f"{paint(series(checked.failed) + ' failed', 'failed')}. Mend that, or git push --no-verify."
    worst_first = sorted(checked.findings, key=lambda each: each.rule not in checked.failed)
    summary = f"orch-ci: {count(checked.commits, 'commit')} checked, {result}"
    return "\n".join([*finding_lines(worst_first, FINDINGS_SHOWN), summary])

from collections.abc import Callable
from pathlib import Path

import click

from orch_ci.cli import completion
from orch_ci.cli.options import common_options, push_option
from orch_ci.cli.output import emit
from orch_ci.engine.project import Project
from orch_ci.engine.sync import export_import, pruning, push_pull, verification
from orch_ci.engine.sync.sync_report import SyncReport
from orch_ci.engine.workspace import open_project, open_workspace
from orch_ci.errors import OrchError, UsageError
from orch_ci.report.style import paint
from orch_ci.store.protocol import find_id
from orch_ci.wording import count, series

_DAYS = 90


@click.group("state")
def command() -> None:
    """Move the record between machines, and look after it.

    \b
    orch-ci state push
    orch-ci state verify
    """


@command.command()
@common_options
def push(config: Path | None, output: str) -> int:
    """Send origin the tasks and transitions that it lacks, with their commits.

    \b
    orch-ci state push
    """
    report = _in_each_repository(config, push_pull.push)
    return _emit_report(report, output, f"Pushed {_tasks(report.sent)}.")


@command.command()
@common_options
def pull(config: Path | None, output: str) -> int:
    """Take in the tasks and transitions that only origin has, with their commits.

    \b
    orch-ci state pull
    """
    report = _in_each_repository(config, push_pull.pull)
    said = f"Pulled {_tasks(report.received)}." if report.received else "Origin has nothing new."
    return _emit_report(report, output, said)


@command.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.argument("task_ids", metavar="[ID]...", nargs=-1, shell_complete=completion.TASKS)
@common_options
def export(file: Path, task_ids: tuple[str, ...], config: Path | None, output: str) -> int:
    """Write these tasks, or all, to one file, with their commits.

    \b
    orch-ci state export record.json k3f9a2
    """
    with open_project(Path.cwd(), config, to_read=True) as project:
        store = project.own_store
        chosen = sorted({find_id(store.ids, given) for given in task_ids}) or store.ids("task-")
        report = export_import.export_tasks(project, chosen, file)
    return _emit_report(report, output, f"Exported {_tasks(report.sent)} to {file}.")


@command.command("import")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@common_options
def import_(file: Path, config: Path | None, output: str) -> int:
    """Add an export's tasks to the record. A file with any fault changes nothing.

    \b
    orch-ci state import record.json
    """
    with open_project(Path.cwd(), config, to_read=True) as project:
        report = export_import.import_tasks(project, file)
    return _emit_report(report, output, f"Imported {_tasks(report.received)}.")


@command.command()
@click.option("--repair", is_flag=True, help="Write each page that differs anew, from its log.")
@common_options
def verify(repair: bool, config: Path | None, output: str) -> int:
    """Replay every task's log, and compare the outcome with its page.

    \b
    orch-ci state verify
    """
    report = _in_each_repository(config, lambda project: verification.verify(project.own_store, repair=repair))
    return _emit_report(
        report, output, f"{count(len(report.verified), 'task')} verified, {len(report.problems):,} damaged."
    )


@command.command()
@click.argument("task_ids", metavar="[ID]...", nargs=-1, shell_complete=completion.TASKS)
@click.option(
    "--older-than",
    "days",
    metavar="DAYS",
    type=click.IntRange(0, 36500),
    help=f"Without IDs, drop the tasks that ended or failed this long ago. Default: {_DAYS}.",
)
@click.option("--rewrite", is_flag=True, help="Drop the record's history too, here and on origin. This forces a push.")
@click.option("--dry-run", is_flag=True, help="Only say which tasks would go.")
@push_option
@common_options
def prune(task_ids: tuple[str, ...], days: int | None, config: Path | None, output: str, **flags: bool) -> int:
    """Drop old tasks, or those that are named. Their branches stay.

    \b
    orch-ci state prune --older-than 30 --push
    orch-ci state prune k3f9a2 --rewrite
    """
    if task_ids and days is not None:
        raise UsageError("IDs and --older-than each say which tasks go. Give one of them.")
    rewrite, dry_run = flags["rewrite"], flags["dry_run"]
    with open_project(Path.cwd(), config, to_read=True, push=flags["push"]) as project:
        report = pruning.prune(project, task_ids, _DAYS if days is None else days, rewrite=rewrite, dry_run=dry_run)
    return _emit_report(report, output, f"{'Would prune' if dry_run else 'Pruned'} {_tasks(report.pruned)}.")


def _in_each_repository(config: Path | None, job: Callable[[Project], SyncReport]) -> SyncReport:
    """Run the job in the current repository or, in a folder of repositories, in each of them."""
    report = SyncReport()
    with open_workspace(Path.cwd(), config, to_read=True) as workspace:
        for root in workspace.roots:
            try:
                report.add(job(workspace.project(root)))
            except OrchError as error:
                if not workspace.home:
                    error.args = (f"{workspace.name_of(root)}: {error}",)
                raise
    return report


def _tasks(task_ids: list[str]) -> str:
    return f"{count(len(task_ids), 'task')}: {series(task_ids, most=5)}" if task_ids else "no task"


def _emit_report(report: SyncReport, output: str, summary: str) -> int:
    lines = [f"{paint('error', 'error')}: {paint(str(problem))}" for problem in report.problems.values()]
    lines += [f"{paint('warning', 'warning')}: {paint(warning)}" for warning in report.warnings]
    problems = [{"task_id": each, "kind": error.kind, "message": str(error)} for each, error in report.problems.items()]
    emit(output, {**vars(report), "problems": problems}, lambda: "\n".join([*lines, paint(summary)]))
    return min((error.exit_code for error in report.problems.values()), default=0)

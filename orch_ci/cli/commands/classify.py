import sys
from pathlib import Path

import click
import msgspec

from orch_ci.cli.options import common_options
from orch_ci.config.configuration import read_configuration
from orch_ci.config.files import folder_files
from orch_ci.config.validation import find_configuration
from orch_ci.git.log import read_log
from orch_ci.git.repository import Repository
from orch_ci.routing.bulk import classify
from orch_ci.routing.model.rows import read_commit_rows


@click.command("classify")
@click.option("--log", metavar="RANGE", help="The commits that git log RANGE lists, less merges.")
@click.option("--jsonl", metavar="FILE", help='Rows of {"message", "paths"}; - is stdin.')
@common_options
def command(log: str | None, jsonl: str | None, config: Path | None, output: str) -> None:
    """Say what kind of work each of many commits is, in one line of JSON each.

    \b
    orch-ci classify --log v1.0..HEAD
    orch-ci classify --jsonl commits.jsonl
    """
    if log and jsonl is None:
        commits = read_log(Repository.find(Path.cwd()), log)
    elif jsonl and log is None:
        commits = read_commit_rows(jsonl)
    else:
        raise click.UsageError("Give either --log RANGE or --jsonl FILE.")
    configuration, validation = read_configuration(folder_files(find_configuration(Path.cwd(), config)))
    validation.require_ok()
    try:
        sys.stdout.buffer.writelines(msgspec.json.encode(each) + b"\n" for each in classify(commits, configuration))
    finally:
        sys.stdout.buffer.flush()

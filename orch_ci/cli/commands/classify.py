import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from orch_ci.cli import completion
from orch_ci.cli.options import common_options
from orch_ci.errors import InvalidInputError
from orch_ci.git.change import Commit
from orch_ci.git.history import list_log
from orch_ci.git.repository import Repository
from orch_ci.system.fork_pool import map_in_forks

if TYPE_CHECKING:
    from orch_ci.engine.intake.route_history import BulkRouter

_ROWS_AT_ONCE = 20_000  # Enough to repay a fork, whose caches start empty.
_DIFF_CHARACTERS_AT_ONCE = 30_000_000
_encode_lines = msgspec.json.Encoder().encode_lines


@click.command("classify")
@click.option("--log", metavar="RANGE", help="The commits that git log RANGE lists, less merges.")
@click.option(
    "--jsonl", metavar="FILE", type=completion.ANY_PATH, help='Rows of {"message", "paths", "diff"}; - is stdin.'
)
@common_options
def command(log: str | None, jsonl: str | None, config: Path | None, output: str) -> None:
    """Say what kind of work each of many commits is, and who would review it, in one line of JSON each.

    \b
    orch-ci classify --log v1.0..HEAD
    orch-ci classify --jsonl commits.jsonl
    """
    if bool(log) == bool(jsonl):
        raise click.UsageError("Give either --log RANGE or --jsonl FILE.")
    try:
        sys.stdout.buffer.writelines(_classify_log(log, config) if log else _classify_rows(jsonl or "", config))
    finally:
        sys.stdout.buffer.flush()


def _router(config: Path | None, repository: Repository | None = None) -> "BulkRouter":
    from orch_ci.config.validation import valid_configuration
    from orch_ci.engine.intake.route_history import BulkRouter

    return BulkRouter(valid_configuration(Path.cwd(), config), repository)


def _classify_rows(file: str, config: Path | None) -> Iterator[bytes]:
    from orch_ci.routing.model.json_lines import read_commit_rows

    def classify(commits: Sequence[Commit]) -> bytes:
        return _encode_lines(router.route(commits))

    router = _router(config)
    batch: list[Commit] = []
    characters = 0
    try:
        for commit in read_commit_rows(file):
            batch.append(commit)
            if commit.diff:
                characters += sum(len(each.text) for each in commit.diff.files)
            if len(batch) == _ROWS_AT_ONCE or characters > _DIFF_CHARACTERS_AT_ONCE:
                yield from map_in_forks(classify, batch)
                batch, characters = [], 0
    except InvalidInputError:  # The rows before a bad one still get their answers.
        yield from map_in_forks(classify, batch)
        raise
    yield from map_in_forks(classify, batch)


def _classify_log(revisions: str, config: Path | None) -> Iterator[bytes]:
    repository = Repository.find(Path.cwd())
    with ThreadPoolExecutor(1) as aside:  # Git walks the history while the classifier is imported and loaded.
        listed = aside.submit(list_log, repository, revisions)
        router = _router(config, repository)

    def classify(ids: Sequence[bytes]) -> bytes:
        return _encode_lines([routed for _, routed in router.history(ids)])

    yield from map_in_forks(classify, listed.result(), least_per_fork=200)

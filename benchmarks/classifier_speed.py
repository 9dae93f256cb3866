"""Time classify and learn as whole processes, on a labelled corpus and on a clone with a long history.

python benchmarks/classifier_speed.py CORPUS CLONE
"""

import gzip
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import click

ORCH_CI = (sys.executable, "-m", "orch_ci")
ROUNDS = 3


@dataclass(frozen=True, order=True)
class Cost:
    seconds: float
    megabytes: float


def cost(*command: str | Path, cwd: Path) -> Cost:
    started = time.perf_counter()
    with subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise click.ClickException(f"{' '.join(map(str, command))} failed. Run it by itself to see why.")
    return Cost(time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))


def best(*command: str | Path, cwd: Path) -> Cost:
    return min(cost(*command, cwd=cwd) for _ in range(ROUNDS))


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
@click.argument("clone", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--log", default="HEAD", help="The clone's commits to time.")
def main(corpus: Path, clone: Path, log: str) -> None:
    with TemporaryDirectory() as temporary, (gzip.open if corpus.suffix == ".gz" else open)(corpus, "rb") as lines:
        folder, rows = Path(temporary), 0
        with (folder / "first.jsonl").open("wb") as first:
            for rows, line in enumerate(lines, 1):
                first.write(line if rows <= 1000 else b"")
        bulk = best(*ORCH_CI, "classify", "--jsonl", corpus, cwd=folder)
        click.echo(f"classify --jsonl: {rows:,} rows, {rows / bulk.seconds:,.0f} a second, {bulk.megabytes:.0f} MB")
        learning = best(*ORCH_CI, "learn", "--jsonl", "first.jsonl", cwd=folder)
        click.echo(f"learn: {min(rows, 1000):,} rows, {learning.seconds:.1f} s")
    commits = int(subprocess.check_output(["git", "rev-list", "--count", "--no-merges", log], cwd=clone))
    ours = best(*ORCH_CI, "classify", "--log", log, cwd=clone).seconds
    theirs = best("git", "log", "--name-status", log, cwd=clone).seconds
    click.echo(f"classify --log: {commits:,} commits, {ours:.1f} s, {ours / theirs:.1f} times git log --name-status")


if __name__ == "__main__":
    main()

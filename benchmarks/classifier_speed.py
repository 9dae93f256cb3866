"""Time classify and learn as whole processes, on the rows of a labelled corpus.

\b
python -m benchmarks.classifier_speed CORPUS
"""

import gzip
from itertools import islice
from pathlib import Path

import click

from benchmarks.measuring import ORCH_CI, Cost, bare_machine, cost

ROUNDS = 3


def best(command: str, corpus: Path, rows: int, folder: Path) -> Cost:
    """On the corpus's first rows."""
    opener = gzip.open if corpus.suffix == ".gz" else open
    with opener(corpus, "rb") as lines, (folder / "rows.jsonl").open("wb") as first:
        first.writelines(islice(lines, rows))
    return min(cost(ORCH_CI, command, "--jsonl", "rows.jsonl", cwd=folder) for _ in range(ROUNDS))


@click.command(help=__doc__)
@click.argument("corpus", type=click.Path(exists=True, dir_okay=False, resolve_path=True, path_type=Path))
def main(corpus: Path) -> None:
    with (gzip.open if corpus.suffix == ".gz" else open)(corpus, "rb") as lines:
        size = sum(1 for _ in lines)
    work = [("classify", size // 10), ("classify", size), ("learn", min(size, 1000)), ("learn", min(size, 5000))]
    click.echo("| Command | Rows | Seconds | CPU seconds | Rows a second | MB |\n|---|--:|--:|--:|--:|--:|")
    with bare_machine() as folder:
        for command, rows in work:
            took = best(command, corpus, rows, folder)
            cells = f"{took.seconds:.1f} | {took.cpu_seconds:.1f} | {rows / took.seconds:,.0f} | {took.megabytes:.0f}"
            click.echo(f"| `{command}` | {rows:,} | {cells} |")


if __name__ == "__main__":
    main()

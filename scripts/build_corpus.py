"""Print the labelled commits of some repositories as JSON Lines, each repository oldest first.

python scripts/build_corpus.py OWNER/NAME=CLONE... | gzip > corpus.jsonl.gz
"""

import json
from itertools import islice
from pathlib import Path

import click

from orch_ci.git.change import stream_commits
from orch_ci.git.repository import Repository
from orch_ci.routing.model.examples import labelled


@click.command(help=__doc__)
@click.argument("clones", nargs=-1, required=True)
@click.option("--most", default=3000, help="How many of each repository's newest labelled commits to take.")
def main(clones: tuple[str, ...], most: int) -> None:
    for clone in clones:
        name, _, folder = clone.partition("=")
        newest = list(islice(labelled(stream_commits(Repository.find(Path(folder)), "HEAD")), most))
        for each in reversed(newest):
            message = f"{each.sample.subject}\n\n{each.sample.body}".strip()
            click.echo(json.dumps({"repo": name, "label": each.label, "message": message, "paths": each.sample.edits}))


if __name__ == "__main__":
    main()

"""What a private copy costs, against ``git worktree add``, with 40,000 tracked files and 50,000 borrowed."""

import os
import time
from pathlib import Path
from statistics import median

import click

from benchmarks.measuring import ORCH_CI, bare_machine, cost

GIT = ("git", "-c", "gc.auto=0", "-c", "user.name=a", "-c", "user.email=a@example.com")


def fill(folder: Path, files: int) -> None:
    for number in range(files):
        file = folder / f"p{number // 1000}/m{number // 20}/f{number}.js"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"// {folder.name} {number}\n" + "module.exports = 1;\n" * 100)


def make_repository(root: Path) -> None:
    fill(root / "src", 40_000)
    fill(root / "node_modules", 50_000)
    (root / ".gitignore").write_text("node_modules\n")
    (root / "configurations/pipelines").mkdir(parents=True)
    (root / "configurations/pipelines/copy.yml").write_text("stages: [{id: test, run: test -d node_modules/p49}]")
    (root / "configurations/pipelines/none.yml").write_text("stages: [{id: test, run: 'true', condition: 'false'}]")
    for args in (["init"], ["add", "-A"], ["commit", "-m", "Start"], ["gc"], ["commit", "--allow-empty", "-m", "Next"]):
        cost(*GIT, *args, cwd=root)


@click.command(help=__doc__)
@click.option("--rounds", default=5)
def main(rounds: int) -> None:
    with bare_machine() as scratch:
        root, ratios = scratch / "large", []
        make_repository(root)
        os.environ["TMPDIR"] = str(scratch)
        for number in range(rounds):
            os.sync()  # Twice, so that neither side pays for writing the other's files to disk.
            peer = cost(*GIT, "worktree", "add", "--detach", scratch / f"worktree-{number}", cwd=root)
            os.sync()
            rest, whole = (cost(ORCH_CI, "run", "--fresh", "--pipeline", name, cwd=root) for name in ("none", "copy"))
            while any(scratch.glob("orch-ci-*")):  # Its removal in the background must not slow the next round.
                time.sleep(0.1)
            ratios.append((whole.seconds - rest.seconds) / peer.seconds)
            click.echo(
                f"git {peer.seconds:.2f} s; run {whole.seconds:.2f} s, of which {rest.seconds:.2f} s without a copy"
            )
    click.echo(f"Making the copy and checking it afterwards takes {median(ratios):.2f} times git worktree add.")


if __name__ == "__main__":
    main()

"""The program's entry."""

import gc
import sys
from pathlib import Path


def main() -> None:
    # What imports build lives until the end, so looking for garbage in it, on the way in or out, is wasted.
    gc.set_threshold(100_000)
    try:
        if not _passes_as_commit_hook(sys.argv[1:]):
            from orch_ci.cli import main as command_line

            command_line(prog_name="orch-ci")
    except KeyboardInterrupt:  # It came before the command line had set up its own handler.
        sys.exit(130)
    finally:
        gc.freeze()


def _passes_as_commit_hook(args: list[str]) -> bool:
    """People wait for this one call at every commit, so it skips the parser. That still words any failure."""
    if len(args) != 3 or args[:2] != ["hook", "commit-msg"] or args[2].startswith("-"):
        return False
    from orch_ci.errors import OrchError
    from orch_ci.git.repository import Repository
    from orch_ci.hooks.commit_msg import route_commit
    from orch_ci.report.headlines import commit_line

    try:
        if route := route_commit(Repository.find(Path.cwd()), None, Path(args[2])):
            print(commit_line(route), flush=True)
    except (OrchError, OSError, UnicodeError):
        return False
    return True


if __name__ == "__main__":
    main()

"""The files that a back end's own program needs inside the sandbox."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from shutil import which

from orch_ci.system.sandbox import Sandbox
from orch_ci.system.toolchains import Toolchains


def installed_files(argv: Sequence[str], tree: Path) -> Iterator[Path]:
    """Yield the files that the command line names, with what is installed beside its program and its script.

    A file in ``tree`` is left out: it is readable already, and may be a link that an agent made.
    """
    for position, part in enumerate(argv):
        named = Path(part if position else which(part) or part)
        if not (named.is_absolute() and os.path.isfile(named)) or named.is_relative_to(tree):
            continue
        yield named
        if position >= 2:  # Only the program, and the script that it may be given first, have an installation.
            continue
        for file in (named, named.resolve()):
            yield from Toolchains.load().installed_with(file.parent)
            yield from (folder for folder in file.parents if folder.name == "node_modules")


def link_into(home: Path, sandbox: Sandbox) -> None:
    """Link what the sandbox opens in the user's home folder at the same place in a new one."""
    real = Path.home().resolve()
    for path in sorted(sandbox.read - sandbox.hidden):  # A folder comes before what is in it.
        if real in path.parents and os.path.exists(path):
            link = home / path.relative_to(real)
            if link.resolve() == link and not link.exists():
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)

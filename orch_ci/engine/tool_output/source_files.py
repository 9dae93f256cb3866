"""Work out which of the commit's files a tool means, and make a finding there."""

import posixpath
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from orch_ci.outcomes import COMMAND_RULE, SEVERITIES, Finding, Severity
from orch_ci.wording import printable, shorten

MOST_FINDINGS = 200  # Of one command.
_LONGEST_MESSAGE = 500


def gravest(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    distinct = dict.fromkeys(findings)
    return tuple(sorted(distinct, key=lambda finding: SEVERITIES.index(finding.severity))[:MOST_FINDINGS])


class SourceFiles:
    """The files of a commit that is checked out at ``root``. Installed packages and built files are not among them."""

    def __init__(self, root: Path, paths: Collection[str], folder: str = "") -> None:
        """``folder`` is the one that the tool was started in."""
        self._folder = folder
        self._root = f"{root}/"
        self._paths = paths

    @cached_property
    def _by_ending(self) -> dict[str, list[str]]:
        by_ending: dict[str, list[str]] = {}
        for path in self._paths:
            parts = path.split("/")
            for start in range(len(parts)):
                by_ending.setdefault("/".join(parts[start:]), []).append(path)
        return by_ending

    def find(self, name: str, package: str = "") -> str | None:
        """Return the path from the root, or None if no file or several fit.

        A tool that ran in a folder gives only the end of a path. Go gives a file's name, and its ``package``.
        """
        if name.startswith("file://"):
            name = unquote(name.removeprefix("file://"))
        name = posixpath.normpath(name)
        if name.startswith("/"):
            path = name.removeprefix(self._root)
            return path if path in self._paths else None
        folders = PurePosixPath(package).parts
        in_package = (posixpath.join(*folders[start:], name) for start in range(len(folders)))
        for path in [*in_package, posixpath.normpath(posixpath.join(self._folder, name)), name]:
            if path in self._paths:
                return path
        fitting = self._by_ending.get(name, [])
        return fitting[0] if len(fitting) == 1 else None

    def finding(self, severity: Severity, message: str, file: str | None, line: int | None) -> Finding:
        """Make a finding that reads the same from every copy of the commit."""
        text = shorten(printable(message).replace(self._root, ""), _LONGEST_MESSAGE)
        return Finding(COMMAND_RULE, severity, text, file, line if file and line and line > 0 else None)

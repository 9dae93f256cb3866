"""Look up what git may keep anywhere: in a pack, another repository or a table of references."""

import os
from contextlib import suppress

from git import Git

from orch_ci.git.repository import Repository


class _AnyHashGit(Git):
    def _parse_object_header(self, header_line: str) -> tuple[str, str, int]:
        """GitPython's own takes any id but SHA-1's for an error."""
        name, kind, size = os.fsdecode(header_line).split()
        return name, kind, int(size)


class Packed:
    """Any number of lookups, through git processes that stay open."""

    def __init__(self, repository: Repository) -> None:
        self._git = _AnyHashGit(repository.root)
        self._git.update_environment(
            GIT_DIR=str(repository.git_dir), GIT_OBJECT_DIRECTORY=str(repository.common_dir / "objects")
        )

    def resolve(self, name: str) -> str | None:
        with suppress(ValueError):
            return self._git.get_object_header(name)[0]
        return None

    def read(self, name: str, kind: str) -> bytes | None:
        with suppress(ValueError):
            _, found, _, content = self._git.get_object_data(name)
            return content if found == kind else None
        return None

    def close(self) -> None:
        self._git.clear_cache()

"""The folder that a command starts in: a repository, or a folder of them."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from orch_ci.engine.opening import open_project
from orch_ci.engine.project import Project
from orch_ci.engine.trust import Terms
from orch_ci.git.nesting import is_checkout
from orch_ci.git.repository import NoRepositoryError, Repository
from orch_ci.state.store import find_id


class Workspace:
    """Opens each repository once, with a configuration and a record of its own."""

    def __init__(self, directory: Path, open_one: Callable[[Path], Project]) -> None:
        self.directory = directory.resolve()
        self._open_one = open_one
        self._projects: dict[Path, Project] = {}

    @cached_property
    def home(self) -> Path | None:
        """The root of the repository that the folder is in."""
        with suppress(NoRepositoryError):
            return Repository.find(self.directory).root
        return None

    @cached_property
    def roots(self) -> list[Path]:
        """That repository, or else those directly in the folder."""
        if self.home:
            return [self.home]
        inside = sorted(
            marker.parent.resolve() for marker in self.directory.glob("*/.git") if is_checkout(marker.parent)
        )
        return inside or [Repository.find(self.directory).root]  # Which says that there is none.

    def project(self, root: Path) -> Project:
        if root not in self._projects:
            self._projects[root] = self._open_one(root)
        return self._projects[root]

    def name_of(self, root: Path) -> str:
        top = self.home or self.directory
        return root.relative_to(top).as_posix() if root != top and root.is_relative_to(top) else root.name

    def find_task(self, given: str) -> tuple[Project, str]:
        holders: dict[str, Project] = {}

        def ids(start: str) -> list[str]:
            for project in map(self.project, self.roots):
                holders.update(dict.fromkeys(project.store.ids(start), project))
            return sorted(holders)

        task_id = find_id(ids, given)
        return holders[task_id], task_id


@contextmanager
def open_workspace(
    directory: Path,
    config: Path | None = None,
    *,
    to_read: bool = False,
    push: bool | None = None,
    warn: Callable[[str], None] = warnings.warn,
    terms: Terms | None = None,
) -> Iterator[Workspace]:
    """``push`` is None for a command that records nothing, and so needs no news from origin."""
    with ExitStack() as opened:

        def open_one(root: Path) -> Project:
            # A submodule has no part in the job's event, and the job's token cannot push to it.
            own = terms if not terms or root == workspace.home else replace(terms, occasion=None, may_push=False)
            project = opened.enter_context(
                open_project(root, config, to_read=to_read, push=bool(push), warn=warn, terms=own)
            )
            if push is not None and project.pushes:
                project.store.refresh()
            return project

        workspace = Workspace(directory, open_one)
        yield workspace

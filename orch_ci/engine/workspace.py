"""The folder that a command starts in, and the opening of the repositories in it."""

import os
import posixpath
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from orch_ci.config.extends import Layers, find_layers
from orch_ci.config.files import SourceFile, checkout_files, chosen_folder, configuration_folder, folder_files, label
from orch_ci.config.globs import exact_glob
from orch_ci.config.models.settings import Settings
from orch_ci.engine.backend_scripts import scripts_in
from orch_ci.engine.project import Project
from orch_ci.engine.trust import CiPolicy, add_trusted_folder, trusted_copy, trusted_folder, with_trusted_programs
from orch_ci.git.ci_range import is_event_repository, with_current_base
from orch_ci.git.repository import NoRepositoryError, Repository
from orch_ci.git.submodules import is_checkout
from orch_ci.store.protocol import Store, find_id
from orch_ci.system.ci_event import current_ci_event
from orch_ci.system.posix import require_posix
from orch_ci.system.verbose import mask_with
from orch_ci.values import replace


class Workspace:
    """One repository, or a folder of them. Each is opened once, with its own configuration and record."""

    def __init__(self, directory: Path, open_one: Callable[[Path], Project]) -> None:
        self.directory = directory.resolve()
        self._open_one = open_one
        self._projects: dict[Path, Project] = {}

    @cached_property
    def home(self) -> Path | None:
        """Return the root of the repository that the folder is in, if it is in one."""
        return self.home_repository.root if self.home_repository else None

    @cached_property
    def home_repository(self) -> Repository | None:
        with suppress(NoRepositoryError):
            return Repository.find(self.directory)
        return None

    @cached_property
    def roots(self) -> list[Path]:
        """Return that repository, or else the repositories directly inside the folder."""
        if self.home:
            return [self.home]
        inside = sorted(
            marker.parent.resolve() for marker in self.directory.glob("*/.git") if is_checkout(marker.parent)
        )
        return inside or [Repository.find(self.directory).root]  # This raises the error for a missing repository.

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
    ci_policy: CiPolicy | None = None,
) -> Iterator[Workspace]:
    """Open repositories as they are needed. A read-only command leaves ``push`` as None, and fetches nothing."""
    if push is not None:
        require_posix()
    with ExitStack() as opened:

        def open_one(root: Path) -> Project:
            own = ci_policy
            if workspace.home and root != workspace.home and (ci_policy or current_ci_event()):
                parent = workspace.project(workspace.home)
                if ci_policy or parent.ci_policy.trusted_commit:
                    own = parent.ci_policy.for_submodule(parent.repository, root)
            found = workspace.home_repository if root == workspace.home else None
            project = opened.enter_context(
                open_project(found or root, config, to_read=to_read, push=bool(push), warn=warn, ci_policy=own)
            )
            if push is not None and project.pushes:
                project.store.refresh()
            return project

        workspace = Workspace(directory, open_one)
        yield workspace


@contextmanager
def open_project(
    place: Path | Repository,
    config: Path | None = None,
    *,
    to_read: bool = False,
    push: bool = False,
    warn: Callable[[str], None] = warnings.warn,
    ci_policy: CiPolicy | None = None,
) -> Iterator[Project]:
    """Open one repository. ``to_read`` tolerates errors in the configuration. ``ci_policy`` defaults to the CI event's.

    When pushing, leaving the block raises if origin lacks any of what was recorded: show the result before that.
    """
    repository = place if isinstance(place, Repository) else Repository.find(place)
    if not ci_policy:
        ci_event = current_ci_event()
        ci_policy = CiPolicy(ci_event if ci_event and is_event_repository(ci_event, repository) else None)
    if ci_policy.ci_event:
        ci_policy = replace(ci_policy, ci_event=with_current_base(repository, ci_policy.ci_event))
    commit = ci_policy.trusted_commit
    folder = _unresolved_folder(repository.root, config) if commit else None
    folder = folder or configuration_folder(repository.root, config)
    with ExitStack() as opened:
        trusted = opened.enter_context(trusted_copy(repository, commit, folder)) if commit else None
        layers = _layers(repository, folder, commit, trusted)
        configuration, validation = layers.read()
        if not to_read:
            validation.require_ok()
        settings = ci_policy.applied_to(_with_rules_protected(configuration.settings, layers, repository.root))
        if commit and trusted:
            settings = with_trusted_programs(settings, repository, commit, trusted)

        def share(project: Project) -> Store:
            """Open the store on first use, so that a command which needs none pushes nothing at the end."""
            from orch_ci.engine.sync.pushing_store import pushing_store

            return opened.enter_context(pushing_store(project, warn))

        pushes = ci_policy.may_push and (push or settings.state.push)
        project = Project(repository, layers, configuration, validation, ci_policy, trusted, share if pushes else None)
        own_roles = frozenset(project.instructions.own_roles())
        project = replace(project, configuration=replace(configuration, settings=settings, own_roles=own_roles))
        opened.callback(project.close)
        mask_with(project.redactor)
        yield project


def _unresolved_folder(root: Path, config: Path | None) -> Path | None:
    """Return the chosen folder with no link resolved, since a pull request may have removed it or made it a link."""
    given = chosen_folder(config)
    named = Path(os.path.normpath(Path.cwd() / given)) if given else None
    return named if named and named.is_relative_to(root) else None


def _layers(repository: Repository, folder: Path, commit: str | None, trusted: Path | None) -> Layers:
    """Find the configuration's files. With a trusted copy, each folder in the repository is read from the commit."""

    def read(each: Path) -> list[SourceFile]:
        if not (commit and trusted and each.is_relative_to(repository.root)):
            return checkout_files(repository, each)
        if each != folder:
            add_trusted_folder(repository, commit, each, trusted)
        return folder_files(trusted_folder(each, repository, trusted), shown_as=label(each))

    return find_layers(folder, read=read)


def _with_rules_protected(settings: Settings, layers: Layers, root: Path) -> Settings:
    """Protect the folders that the configuration extends, and back ends' scripts, which decide what a review says."""
    folders = [f"{folder.relative_to(root).as_posix()}/" for folder in layers.folders[:-1] if root in folder.parents]
    scripts = [
        posixpath.normpath(script)
        for backend in settings.backends.values()
        for script in scripts_in(backend.command, lambda path: not path.startswith("/") and os.path.isfile(root / path))
    ]
    return replace(settings, protected_paths=(*settings.protected_paths, *map(exact_glob, [*folders, *scripts])))

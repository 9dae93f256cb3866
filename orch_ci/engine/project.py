"""A repository with its configuration and its record: what every command starts from."""

import os
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from msgspec import structs

from orch_ci.agents.instructions import Instructions
from orch_ci.config.configuration import Configuration, read_configuration
from orch_ci.config.files import SourceFile, chosen_folder, configuration_folder, folder_files, label
from orch_ci.config.models.settings import Settings
from orch_ci.config.problems import Validation
from orch_ci.engine.local import LocalFiles
from orch_ci.engine.trust import Terms, trusted_copy, with_trusted_programs
from orch_ci.errors import InvalidConfigurationError
from orch_ci.git.occasions import concerns
from orch_ci.git.repository import Repository
from orch_ci.state.store import OwnStore, Store
from orch_ci.system.environment import for_project_code
from orch_ci.system.occasion import current_occasion
from orch_ci.system.redaction import Redactor


@dataclass(frozen=True)
class Project:
    repository: Repository
    folder: Path  # Of the configuration. It need not exist.
    configuration: Configuration
    validation: Validation
    asked_to_push: bool = False
    terms: Terms = Terms()
    trusted: Path | None = None  # What stands in for the checkout, when that is a proposal and cannot make the rules.

    @property
    def settings(self) -> Settings:
        return self.configuration.settings

    @property
    def instructions(self) -> Instructions:
        return Instructions(self.trusted or self.repository.root, _obeyed(self.folder, self.repository, self.trusted))

    @cached_property
    def local(self) -> LocalFiles:
        return LocalFiles(self.repository.own_folder)

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor(self.repository.root, self.settings.backend_keys)

    @cached_property
    def environment(self) -> Mapping[str, str]:
        """What the project's commands inherit."""
        return for_project_code(self.settings.backend_keys)

    @property
    def pushes(self) -> bool:
        return self.terms.may_push and (self.asked_to_push or self.settings.state.push)

    @property
    def record_folder(self) -> Path | None:
        """Where the folder store keeps its files, if that is the store."""
        state = self.settings.state
        return (self.repository.root / state.path).resolve() if state.store == "folder" else None

    @cached_property
    def store(self) -> Store:
        if self.pushes:
            from orch_ci.engine.upkeep.sharing import SharedStore

            return SharedStore(self)
        return self.own_store

    @cached_property
    def own_store(self) -> OwnStore:
        """The store without origin. Each is imported on use: their libraries are slow, and routing needs none."""
        if folder := self.record_folder:
            from orch_ci.state.folder_store import FolderStore

            if self.repository.root.is_relative_to(folder):
                raise InvalidConfigurationError(
                    "state.path holds the whole repository. Give the record its own folder."
                )
            return FolderStore(folder)
        if self.settings.state.store == "surrealdb":
            from orch_ci.state.surreal_store import SurrealStore

            return SurrealStore(os.environ.get("SURREAL_URL", ""))
        from orch_ci.state.git_store import GitStore

        return GitStore(self.repository)

    def close(self) -> None:
        if "own_store" in vars(self):
            self.own_store.close()


@contextmanager
def open_project(
    directory: Path,
    config: Path | None = None,
    *,
    to_read: bool = False,
    push: bool = False,
    warn: Callable[[str], None] = warnings.warn,
    terms: Terms | None = None,
) -> Iterator[Project]:
    """``to_read`` opens the record even when the configuration has errors. ``terms`` replace the CI event's.

    When pushing, leaving the block raises if origin lacks any of what was recorded: show the result before that.
    """
    repository = Repository.find(directory)
    if not terms:
        occasion = current_occasion()
        terms = Terms(occasion if occasion and concerns(occasion, repository) else None)
    commit = terms.trusted_commit
    folder = (commit and _as_named(repository.root, config)) or configuration_folder(repository.root, config)
    with ExitStack() as opened:
        trusted = opened.enter_context(trusted_copy(repository, commit, folder)) if commit else None
        configuration, validation = read_configuration(_files(folder, _obeyed(folder, repository, trusted)))
        if not to_read:
            validation.require_ok()
        settings = terms.applied_to(configuration.settings)
        if commit and trusted:
            settings = with_trusted_programs(settings, repository, commit, trusted)
        project = Project(repository, folder, configuration, validation, push, terms, trusted)
        own_roles = frozenset(project.instructions.own_roles())
        project = replace(project, configuration=replace(configuration, settings=settings, own_roles=own_roles))
        opened.callback(project.close)
        if project.pushes:
            opened.enter_context(_delivering(project, warn))
        yield project


def _as_named(root: Path, config: Path | None) -> Path | None:
    """A folder in the repository by its name alone, since a proposal may have removed it or made it a link."""
    given = chosen_folder(config)
    named = Path(os.path.normpath(Path.cwd() / given)) if given else None
    return named if named and named.is_relative_to(root) else None


def _obeyed(folder: Path, repository: Repository, trusted: Path | None) -> Path:
    """A folder outside the repository is the job's own, and no proposal can have changed it."""
    if trusted and folder.is_relative_to(repository.root):
        return trusted / folder.relative_to(repository.root)
    return folder


def _files(folder: Path, obeyed: Path) -> list[SourceFile]:
    """Under the names that they have in the repository."""
    files = folder_files(obeyed)
    if obeyed == folder:
        return files
    return [
        structs.replace(file, label=label(folder / Path(file.label).absolute().relative_to(obeyed))) for file in files
    ]


@contextmanager
def _delivering(project: Project, warn: Callable[[str], None]) -> Iterator[None]:
    try:
        yield
        if shared := vars(project).get("store"):
            shared.deliver()
    finally:
        for warning in shared.tally.warnings if (shared := vars(project).get("store")) else ():
            warn(warning)

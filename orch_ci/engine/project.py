"""A repository with its configuration and its record: what every command starts from."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from orch_ci.agents.instructions import Instructions
from orch_ci.config.configuration import Configuration, read_configuration
from orch_ci.config.files import folder_files
from orch_ci.config.problems import Validation
from orch_ci.config.settings import Settings
from orch_ci.config.validation import configuration_folder
from orch_ci.engine.local import LocalFiles
from orch_ci.errors import InvalidConfigurationError
from orch_ci.git.repository import Repository
from orch_ci.state.store import OwnStore, Store
from orch_ci.system.redaction import Redactor


@dataclass(frozen=True)
class Project:
    repository: Repository
    folder: Path  # Of the configuration. It need not exist.
    configuration: Configuration
    validation: Validation
    asked_to_push: bool = False

    @property
    def settings(self) -> Settings:
        return self.configuration.settings

    @property
    def instructions(self) -> Instructions:
        return Instructions(self.repository.root, self.folder)

    @property
    def local(self) -> LocalFiles:
        return LocalFiles(self.repository.own_folder)

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor(self.repository.root, self.settings.backend_keys)

    @property
    def pushes(self) -> bool:
        return self.asked_to_push or self.settings.state.push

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


@contextmanager
def open_project(
    directory: Path,
    config: Path | None = None,
    *,
    to_read: bool = False,
    push: bool = False,
    warn: Callable[[str], None] = warnings.warn,
) -> Iterator[Project]:
    """``to_read`` opens the record even when the configuration has errors.

    When pushing, leaving the block raises if origin lacks any of what was recorded: show the result before that.
    """
    repository = Repository.find(directory)
    folder = configuration_folder(repository.root, config)
    configuration, validation = read_configuration(folder_files(folder))
    if not to_read:
        validation.require_ok()
    project = Project(repository, folder, configuration, validation, push)
    own_roles = frozenset(project.instructions.own_roles())
    project = replace(project, configuration=replace(configuration, own_roles=own_roles))
    try:
        with _delivering(project, warn) if project.pushes else nullcontext():
            yield project
    finally:
        if "own_store" in vars(project):
            project.own_store.close()


@contextmanager
def _delivering(project: Project, warn: Callable[[str], None]) -> Iterator[None]:
    try:
        yield
        if shared := vars(project).get("store"):
            shared.deliver()
    finally:
        for warning in shared.tally.warnings if (shared := vars(project).get("store")) else ():
            warn(warning)

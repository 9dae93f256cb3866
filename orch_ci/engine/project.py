"""A repository with its configuration and its record: what every command starts from."""

from collections.abc import Iterator
from contextlib import contextmanager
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
from orch_ci.git.repository import Repository
from orch_ci.state.store import Store
from orch_ci.system.redaction import Redactor


@dataclass(frozen=True)
class Project:
    repository: Repository
    folder: Path  # Of the configuration. It need not exist.
    configuration: Configuration
    validation: Validation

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

    @cached_property
    def store(self) -> Store:
        from orch_ci.state.git_store import (
            GitStore,  # GitPython is slow to import, and routing has no use for it.
        )

        return GitStore(self.repository)


@contextmanager
def open_project(directory: Path, config: Path | None = None, *, to_read: bool = False) -> Iterator[Project]:
    """``to_read`` opens the record even when the configuration has errors."""
    repository = Repository.find(directory)
    folder = configuration_folder(repository.root, config)
    configuration, validation = read_configuration(folder_files(folder))
    if not to_read:
        validation.require_ok()
    project = Project(repository, folder, configuration, validation)
    own_roles = frozenset(project.instructions.own_roles())
    project = replace(project, configuration=replace(configuration, own_roles=own_roles))
    try:
        yield project
    finally:
        if "store" in vars(project):
            project.store.close()

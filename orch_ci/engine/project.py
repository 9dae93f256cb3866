"""A repository with its configuration and its record, which every command starts from."""

import os
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from orch_ci.agents.instructions import Instructions
from orch_ci.config.extends import Layers
from orch_ci.config.models.configuration import Configuration
from orch_ci.config.models.settings import Settings
from orch_ci.config.problems import Validation
from orch_ci.engine.confinement import Confinement
from orch_ci.engine.local_files import LocalFiles
from orch_ci.engine.trust import CiPolicy, trusted_folder
from orch_ci.errors import InvalidConfigurationError
from orch_ci.git.repository import Repository
from orch_ci.store.protocol import OwnStore, Store
from orch_ci.system.environment import for_project_code, is_basic
from orch_ci.system.masking import Masker
from orch_ci.system.redaction import Redactor
from orch_ci.system.secret_values import held_secrets

if TYPE_CHECKING:
    from orch_ci.store.remote import Remote


class Project(Struct, frozen=True, dict=True):
    repository: Repository
    layers: Layers
    configuration: Configuration
    validation: Validation
    ci_policy: CiPolicy = CiPolicy()
    trusted: Path | None = None  # A copy of the base commit's rules, used in place of a pull request's own.
    open_pushing_store: Callable[["Project"], Store] | None = None  # Set if the record is to be pushed.

    @property
    def folder(self) -> Path:
        """Return the repository's own configuration folder, which need not exist."""
        return self.layers.folders[-1]

    @property
    def settings(self) -> Settings:
        return self.configuration.settings

    @property
    def instructions(self) -> Instructions:
        folders = [trusted_folder(folder, self.repository, self.trusted) for folder in reversed(self.layers.folders)]
        return Instructions(self.trusted or self.repository.root, folders[0], tuple(folders[1:]), self.repository)

    @cached_property
    def local(self) -> LocalFiles:
        return LocalFiles(self.repository.own_folder)

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor(self.repository.root, self.settings.backend_keys)

    @cached_property
    def held_secrets(self) -> set[str]:
        return held_secrets(self.settings.backend_keys)

    @cached_property
    def environment(self) -> Mapping[str, str]:
        """Return the environment variables that the project's commands inherit."""
        return for_project_code(self.settings.backend_keys)

    @cached_property
    def kept_from_agents_code(self) -> list[str]:
        """Return the names of the variables that hold a secret, which an agent's code could send anywhere."""
        sandbox, masker = self.settings.sandbox, Masker(self.held_secrets)
        if not sandbox.enabled:
            return []
        names = (name for name in self.environment if name not in sandbox.env and not is_basic(name))
        return sorted(name for name in names if masker.holds_value(self.environment[name]))

    @cached_property
    def confinement(self) -> Confinement:
        return Confinement(self.repository, self.settings, self.trusted)

    @property
    def pushes(self) -> bool:
        return self.open_pushing_store is not None

    @property
    def record_folder(self) -> Path | None:
        """Return the folder store's directory, or None if another store is configured."""
        state = self.settings.state
        return (self.repository.root / state.path).resolve() if state.store == "folder" else None

    @cached_property
    def store(self) -> Store:
        return self.open_pushing_store(self) if self.open_pushing_store else self.own_store

    @cached_property
    def own_store(self) -> OwnStore:
        """Open the store, with no link to origin. Stores are imported here because their libraries load slowly."""
        if folder := self.record_folder:
            from orch_ci.store.folder_store import FolderStore

            if self.repository.root.is_relative_to(folder):
                raise InvalidConfigurationError(
                    "state.path holds the whole repository. Give the record its own folder."
                )
            return FolderStore(folder)
        if self.settings.state.store == "surrealdb":
            from orch_ci.store.surreal_store import SurrealStore

            return SurrealStore(os.environ.get("SURREAL_URL", ""))
        from orch_ci.store.git_store import GitStore

        return GitStore(self.repository)

    @cached_property
    def origins_record(self) -> "Remote":
        """Return the record on origin, for reading what has not been pulled."""
        from orch_ci.store.remote import Remote

        return Remote(self.repository)

    def close(self) -> None:
        if "own_store" in self.__dict__:
            self.own_store.close()

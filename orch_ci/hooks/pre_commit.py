"""The pre-commit hook, which validates the staged configuration."""

import os
from pathlib import Path

from orch_ci.config.cache import cached, caching
from orch_ci.config.extends import checkout_layers, hook_layers
from orch_ci.config.files import SourceFile, configuration_folder, folder_files, staged_files
from orch_ci.config.problems import Validation
from orch_ci.git.hooks import pending_change
from orch_ci.git.repository import Repository
from orch_ci.values import replace


def validate_staged(repository: Repository, config: Path | None) -> Validation:
    """Report warnings only for the files of this commit, but all errors, since one file can break another."""
    folder = configuration_folder(repository.root, config)
    if "PRE_COMMIT" in os.environ and "GIT_INDEX_FILE" not in os.environ:
        # "pre-commit run --all-files" is no commit, and means the files as they are.
        return checkout_layers(repository, folder).read()[1]

    def read_extended(other: Path) -> list[SourceFile]:
        return staged_files(repository, other) or folder_files(other)  # It may be ignored, or in a submodule.

    layers = hook_layers(repository, folder, staged_files(repository, folder), read_extended)
    with caching(repository.git_dir / "orch-ci/pre-commit.memory", layers.identity):
        validation = cached("validation", Validation, lambda: layers.read()[1])
    touched = set(pending_change(repository).paths) if validation.problems else ()
    shown = (each for each in validation.problems if each.severity == "error" or each.file in touched)
    return replace(validation, problems=tuple(shown))

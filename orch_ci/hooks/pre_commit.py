"""The pre-commit hook: is the configuration that is about to be committed valid?"""

import os
from dataclasses import replace
from pathlib import Path

from orch_ci.config.configuration import read_configuration
from orch_ci.config.files import folder_files, staged_files
from orch_ci.config.problems import Validation
from orch_ci.config.validation import configuration_folder
from orch_ci.git.hooks import coming_change
from orch_ci.git.repository import Repository


def validate_staged(repository: Repository, config: Path | None) -> Validation:
    """Every error, since an edit to one file can break another; but warnings only where the commit has a hand."""
    folder = configuration_folder(repository.root, config)
    if "PRE_COMMIT" in os.environ and "GIT_INDEX_FILE" not in os.environ:
        # "pre-commit run --all-files" is no commit, and means the files as they are.
        return read_configuration(folder_files(folder))[1]
    _, validation = read_configuration(staged_files(repository, folder))
    touched = set(coming_change(repository).paths) if validation.problems else ()
    shown = (each for each in validation.problems if each.severity == "error" or each.file in touched)
    return replace(validation, problems=tuple(shown))

"""``configuration``: our configuration, changed and invalid."""

from collections.abc import Iterator

from orch_ci.config.files import FOLDER, commit_files, kind_of
from orch_ci.config.loading import read_configuration
from orch_ci.engine.checks.inspection import Inspection
from orch_ci.outcomes import Finding


def find_bad_configuration(inspection: Inspection) -> Iterator[Finding]:
    repository, folder = inspection.project.repository, inspection.project.folder
    own = folder.relative_to(repository.root).as_posix() if folder.is_relative_to(repository.root) else FOLDER
    prefix = "" if own == "." else f"{own}/"
    if any(file.path.startswith(prefix) and kind_of(file.path.removeprefix(prefix)) for file in inspection.files):
        _, validation = read_configuration(commit_files(repository, inspection.head, prefix))
        for problem in validation.errors:
            message = f"{problem.rule}: {problem.message}".replace("\n", "; ")
            yield Finding(inspection.rule, "high", message, problem.file, problem.line)

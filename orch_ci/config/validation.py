"""Find a repository's configuration, and validate it or some files of it."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from orch_ci.config.document import read_document
from orch_ci.config.extends import Layers, checkout_layers, find_layers
from orch_ci.config.files import (
    FOLDER,
    Kind,
    SourceFile,
    configuration_folder,
    folder_files,
    kind_of,
    label,
    read_bounded,
)
from orch_ci.config.models.configuration import Configuration
from orch_ci.config.problems import Validation
from orch_ci.git.repository import NoRepositoryError, Repository
from orch_ci.values import replace

_TYPICAL_KEYS: dict[Kind, set[str]] = {
    "pipeline": {"stages", "include"},
    "routing-table": {"classification"},
    "skills": {"dispatch_matrix", "categories"},
    "settings": {
        "extends",
        "commands",
        "packages",
        "checks",
        "backends",
        "agents",
        "retry",
        "budget",
        "state",
        "protected_paths",
    },
}


def find_configuration(directory: Path, config: Path | None) -> Path:
    """Return the configuration folder, even where there is no repository yet."""
    try:
        return configuration_folder(Repository.find(directory).root, config)
    except NoRepositoryError:
        return configuration_folder(directory, config)


def _whole_configuration(directory: Path, config: Path | None) -> Layers:
    try:
        repository = Repository.find(directory)
    except NoRepositoryError:
        return find_layers(configuration_folder(directory, config))
    return checkout_layers(repository, configuration_folder(repository.root, config))


def valid_configuration(directory: Path, config: Path | None) -> Configuration:
    """Load the configuration or raise its first error, for a command that needs no repository and no record."""
    configuration, validation = _whole_configuration(directory, config).read()
    validation.require_ok()
    return configuration


def validate_files(directory: Path, config: Path | None, paths: Sequence[Path], *, strict: bool) -> Validation:
    """Validate these files, each with the rest of its folder. Without paths, validate the whole folder."""
    if not paths:
        return apply_strict(_whole_configuration(directory, config).read()[1], strict)
    folder = find_configuration(directory, config)
    by_home: dict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        for file in _files_in(path) if path.is_dir() else [path]:
            by_home[_folder_of(file.absolute()) or folder].append(file)
    results = [_validate_among(home, files) for home, files in by_home.items()]
    problems = sorted({problem for result in results for problem in result.problems})
    return apply_strict(Validation(tuple(problems), tuple(file for result in results for file in result.files)), strict)


def apply_strict(validation: Validation, strict: bool) -> Validation:
    if not strict:
        return validation
    return replace(validation, problems=tuple(replace(each, severity="error") for each in validation.problems))


def _files_in(directory: Path) -> list[Path]:
    """List the files of a configuration folder, of the repository that has one, or of its ``pipelines``."""
    if directory.resolve().name == "pipelines":
        files = [file for file in folder_files(directory.resolve().parent) if file.kind == "pipeline"]
    else:
        files = folder_files(directory / FOLDER) or folder_files(directory)
    return [Path(file.label) for file in files]


def _folder_of(path: Path) -> Path | None:
    """Return the configuration folder that the file's name puts it in, if any."""
    homes = (path.parent, path.parent.parent)
    return next((home for home in homes if kind_of(path.relative_to(home).as_posix())), None)


def _validate_among(folder: Path, paths: list[Path]) -> Validation:
    asked = {file.label: file for path in paths if (file := _source(path, folder))}
    outside = {label(path) for path in paths if not _folder_of(path.absolute())}
    replaced = {(file.kind, file.name) for file in asked.values() if file.label in outside}
    kept = (file for file in folder_files(folder) if (file.kind, file.name) not in replaced)
    others = [file for file in kept if file.label not in asked]
    _, validation = find_layers(folder, [*others, *asked.values()]).read()
    return Validation(
        tuple(problem for problem in validation.problems if problem.file in asked),
        tuple(file for file in validation.files if file in asked),
    )


def _source(path: Path, folder: Path) -> SourceFile | None:
    """Read the file as the kind that its name says or, outside the folder, that its keys suggest."""
    content, absolute = read_bounded(path), path.absolute()
    home = _folder_of(absolute)
    kind = home and kind_of(absolute.relative_to(home).as_posix())
    if not kind and not path.resolve().is_relative_to(folder.resolve()):
        data = read_document(path.name, content).data
        keys = data.keys() if isinstance(data, dict) else set()
        kind = next((kind for kind, typical in _TYPICAL_KEYS.items() if typical & keys), "pipeline")
    return SourceFile(kind, label(path), content) if kind else None

"""Open a repository as a project: whose rules it obeys, and whether its record is shared."""

import os
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from orch_ci.config.files import SourceFile, chosen_folder, configuration_folder, folder_files, label
from orch_ci.config.loading import read_configuration
from orch_ci.engine.project import Project
from orch_ci.engine.trust import Terms, obeyed_folder, trusted_copy, with_trusted_programs
from orch_ci.git.occasions import concerns
from orch_ci.git.repository import Repository
from orch_ci.state.store import Store
from orch_ci.system.occasion import current_occasion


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
        configuration, validation = read_configuration(_files(folder, obeyed_folder(folder, repository, trusted)))
        if not to_read:
            validation.require_ok()
        settings = terms.applied_to(configuration.settings)
        if commit and trusted:
            settings = with_trusted_programs(settings, repository, commit, trusted)

        def share(project: Project) -> Store:
            """On first use of the store, so that a command which needs none pushes nothing at the end."""
            from orch_ci.engine.upkeep.sharing import shared_store

            return opened.enter_context(shared_store(project, warn))

        pushes = terms.may_push and (push or settings.state.push)
        project = Project(repository, folder, configuration, validation, terms, trusted, share if pushes else None)
        own_roles = frozenset(project.instructions.own_roles())
        project = replace(project, configuration=replace(configuration, settings=settings, own_roles=own_roles))
        opened.callback(project.close)
        yield project


def _as_named(root: Path, config: Path | None) -> Path | None:
    """A folder in the repository by its name alone, since a proposal may have removed it or made it a link."""
    given = chosen_folder(config)
    named = Path(os.path.normpath(Path.cwd() / given)) if given else None
    return named if named and named.is_relative_to(root) else None


def _files(folder: Path, obeyed: Path) -> list[SourceFile]:
    """Under the names that they have in the repository."""
    files = folder_files(obeyed)
    if obeyed == folder:
        return files
    return [
        structs.replace(file, label=label(folder / Path(file.label).absolute().relative_to(obeyed))) for file in files
    ]

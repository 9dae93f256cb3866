"""``builtin: discovery``: index the documents that say what to build."""

from posixpath import join

from orch_ci.engine.stages.attempt import Attempt, Outcome, as_output
from orch_ci.engine.tasks.task import now
from orch_ci.git.worktree import export_files, tracked_files
from orch_ci.outcomes import StageError
from orch_ci.planning.documents import (
    DOCS_INDEX,
    PRODUCT,
    documents_at,
    index_documents,
    missing_product_message,
    usual_folder,
)
from orch_ci.wording import count


def discover(attempt: Attempt) -> Outcome:
    repository, task = attempt.project.repository, attempt.task
    options, paths = task.definition.options, tracked_files(repository, task.tip)
    place = usual_folder(paths, options.folder) if options.documents is None else options.documents
    documents, exported = documents_at(paths, place) if place else [], attempt.folder / "documents"
    export_files(repository, task.tip, exported, set(documents).__contains__)
    index = index_documents(exported, place or None, documents, now())
    if options.documents is None and not index.has_product_md:
        raise StageError("validation_error", missing_product_message(paths, options.folder))
    warning = None
    if not index.has_product_md:
        warning = f"it goes on without a {PRODUCT}"
    elif not index.files[0].summary:
        warning = f"{index.files[0].path} has no text in the last commit"
    elif place == join(options.folder, PRODUCT):
        warning = f"{PRODUCT} is at the root, where --autonomous would not look"
    found = count(index.total_files, "document")
    return Outcome(f"{found} at {place}" if place else found, {DOCS_INDEX: as_output(index)}, warning=warning)

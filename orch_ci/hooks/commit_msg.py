"""The commit-msg hook: where will this commit go, and do the settings accept its message?"""

from dataclasses import replace
from pathlib import Path

from orch_ci.engine.project import Project
from orch_ci.errors import InvalidInputError
from orch_ci.git.change import Change, Commit
from orch_ci.git.hooks import Draft, coming_change, is_merging
from orch_ci.routing.classifier import Classifier
from orch_ci.routing.message import PIPELINE_TRAILER, TYPE_TRAILER, Message, read_message
from orch_ci.routing.route import Route
from orch_ci.routing.router import decide
from orch_ci.routing.work import Work
from orch_ci.wording import shorten


def route_commit(project: Project, file: Path) -> Route | None:
    """None for a merge, and for a message so empty that git will refuse it."""
    repository, settings = project.repository, project.settings.hooks
    draft = Draft.read(repository, file)
    text = draft.message
    message = read_message(text)
    if not text or message.is_merge or is_merging(repository):
        return None
    staged = coming_change(repository)
    change = replace(staged, commits=(Commit("", text, staged.files),))
    work = Work(repository.root, change)
    route = decide(work, project.configuration, work.fingerprint()).route
    # A fixup or a revert repeats another commit's subject, which is not for this author to mend.
    if settings.require_prefix and not message.is_wrapped:
        _require_prefix(project, message, route)
    if settings.refuse_contradicted and message.declares_type and not message.is_wrapped:
        _refuse_contradicted(project, change, message)
    if settings.trailers:
        draft.set_trailers({TYPE_TRAILER: route.task_type, PIPELINE_TRAILER: route.pipeline or "none"})
    return route


def _require_prefix(project: Project, message: Message, route: Route) -> None:
    if message.declares_type or Classifier(project.configuration.table).declared_type(message.prefix):
        return
    scope = f"({message.prefix})" if message.prefix else ""  # As in "parser: fix a crash".
    suggestion = shorten(f"{route.commit_type or 'chore'}{scope}: {message.summary}", 100)
    raise InvalidInputError(f'The subject declares no type, and hooks.require_prefix asks for one. Try "{suggestion}".')


def _refuse_contradicted(project: Project, change: Change, message: Message) -> None:
    from orch_ci.engine.checks.declared_type import contradiction
    from orch_ci.engine.checks.inspection import Inspection

    inspection = Inspection(project, change, "", "declared-type")
    classifier = Classifier(project.configuration.table)
    if found := contradiction(inspection, classifier, change.commits[0], message.prefix):
        path, fault = found
        raise InvalidInputError(
            f'The subject says "{message.prefix}:", but {fault}: {path}. Give it another type, or commit that apart.'
        )

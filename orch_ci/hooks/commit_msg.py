"""The commit-msg hook, which routes the coming commit and checks its message against the settings."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct, json

from orch_ci.config.cache import cached, caching
from orch_ci.config.extends import Layers, hook_layers
from orch_ci.config.files import checkout_files, configuration_folder
from orch_ci.config.models.commit_model import CommitModel, bundled_model, read_validated_model
from orch_ci.config.models.routing_rules import HookSettings
from orch_ci.config.models.skills import SkillRules
from orch_ci.config.models.table import Table
from orch_ci.errors import InvalidInputError
from orch_ci.git.change import Commit
from orch_ci.git.diff import read_diff
from orch_ci.git.hooks import Draft, is_merging, pending_change
from orch_ci.git.repository import Repository
from orch_ci.routing.classifier import Classifier
from orch_ci.routing.message import PIPELINE_TRAILER, TYPE_TRAILER, Message, read_message
from orch_ci.routing.selection import Selection, select
from orch_ci.routing.work import Work
from orch_ci.values import replace
from orch_ci.wording import shorten

if TYPE_CHECKING:
    from orch_ci.routing.route import Route


class HookRules(Struct, frozen=True):
    """The part of a configuration that this hook needs, as plain data that can be cached."""

    settings: HookSettings
    table: Table
    skills: SkillRules
    own_model: bytes  # As JSON. Empty if the repository has learned none.
    pipelines: dict[str, list[str]]  # The agents in each.
    agent_names: set[str]

    @classmethod
    def read(cls, layers: Layers) -> "HookRules":
        whole, validation = layers.read()
        validation.require_ok()
        pipelines = {name: whole.agents_in(name) for name in whole.pipeline_names}
        own_model = json.encode(whole.own_model) if whole.own_model else b""
        return cls(whole.settings.hooks, whole.table, whole.skills, own_model, pipelines, whole.agent_names)

    @property
    def model(self) -> CommitModel:
        return read_validated_model(self.own_model) if self.own_model else bundled_model()

    @property
    def pipeline_names(self) -> list[str]:
        return list(self.pipelines)

    def agents_in(self, pipeline: str) -> list[str]:
        return self.pipelines[pipeline]


def route_commit(repository: Repository, config: Path | None, file: Path) -> Selection | None:
    """Return what the commit will get, or None for a merge and for an empty message, which git will refuse."""
    folder = configuration_folder(repository.root, config)
    read = partial(checkout_files, repository)
    layers = hook_layers(repository, folder, read(folder), read)
    draft = Draft.read(repository, file)
    with caching(repository.git_dir / "orch-ci/commit-msg.memory", layers.identity):
        text = draft.message
        message = read_message(text)
        if not text or message.is_merge or is_merging(repository):
            return None
        rules = cached("rules", HookRules, lambda: HookRules.read(layers))
        if "@" in text:
            from orch_ci.agents.instructions import Instructions

            own_roles = Instructions(repository.root, folder, checkout=repository).own_roles()
            rules = replace(rules, agent_names=rules.agent_names | own_roles)
        staged = pending_change(repository)
        change = replace(staged, commits=(Commit("", text, staged.files),))
        work = Work(repository.root, change, diff=read_diff(repository, change.base, change.head))
        selection = select(work, rules)
    # A fixup or a revert repeats another commit's subject, which is not for this author to mend.
    if rules.settings.require_prefix and not message.is_wrapped:
        _require_prefix(rules, message, selection.classification.commit_type)
    if rules.settings.refuse_contradicted and message.declares_type and not message.is_wrapped:
        _refuse_contradicted(work, config, message)
    if rules.settings.trailers:
        draft.set_trailers({TYPE_TRAILER: selection.choice.type, PIPELINE_TRAILER: selection.choice.pipeline or "none"})
    return selection


def whole_route(selection: Selection, config: Path | None) -> "Route":
    """Add the id, the risk, the reviewers and the reasons, which the hook's one line can do without."""
    from orch_ci.engine.intake.forecast import foreseen_route
    from orch_ci.engine.intake.review_depth import with_review_depth
    from orch_ci.engine.intake.routed_work import RoutedWork
    from orch_ci.engine.trust import CiPolicy
    from orch_ci.engine.workspace import open_project
    from orch_ci.routing.router import decision_for

    work, fingerprint = selection.work, selection.work.fingerprint()
    with open_project(work.root, config, ci_policy=CiPolicy(may_push=False)) as project:  # A hook stays offline.
        decision = with_review_depth(project, work, decision_for(selection, fingerprint))
        return foreseen_route(RoutedWork(project, work, decision, fingerprint))


def _require_prefix(rules: HookRules, message: Message, guessed_type: str | None) -> None:
    if message.declares_type:
        return
    classifier = Classifier(rules.table)
    if classifier.declared_type(classifier.read_message(message.subject).prefix):
        return
    scope = f"({message.prefix})" if message.prefix else ""  # As in "parser: fix a crash".
    suggestion = shorten(f"{guessed_type or 'chore'}{scope}: {message.summary}", 100)
    raise InvalidInputError(f'The subject declares no type, and hooks.require_prefix asks for one. Try "{suggestion}".')


def _refuse_contradicted(work: Work, config: Path | None, message: Message) -> None:
    from orch_ci.engine.checks.check_input import CheckInput
    from orch_ci.engine.checks.declared_type import find_contradiction
    from orch_ci.engine.trust import CiPolicy
    from orch_ci.engine.workspace import open_project

    with open_project(work.root, config, ci_policy=CiPolicy(may_push=False)) as project:
        check_input = CheckInput(project, work.change, "", "declared-type")
        classifier = Classifier(project.configuration.table)
        found = find_contradiction(check_input, classifier, work.change.commits[0], message.prefix)
    if found:
        path, fault = found
        raise InvalidInputError(
            f'The subject says "{message.prefix}:", but {fault}: {path}. Give it another type, or commit that apart.'
        )

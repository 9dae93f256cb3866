"""Choose the type, the pipeline and the agents for some work, from its directives and its detected types."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec import Struct

from orch_ci.config.complexity import WEIGHT, Complexity
from orch_ci.config.models.routing_rules import Rules
from orch_ci.config.models.table import UNKNOWN, CompoundRule, Table
from orch_ci.git.change import Change, Commit
from orch_ci.routing import directives
from orch_ci.routing.classifier import Classification, Classifier, Evidence
from orch_ci.routing.directives import Directives
from orch_ci.routing.path_kinds import PathKinds, runs
from orch_ci.routing.words import SignalIndex, words
from orch_ci.routing.work import Work
from orch_ci.values import replace

if TYPE_CHECKING:
    from orch_ci.routing.request import Request

_ABOUT_CODE = ("feat", "fix", "perf", "refactor", "security")
_NOT_ABOUT_CODE = ("docs", "test", "ci", "build", "deps", "chore", "style")


class Choice(Struct, frozen=True):
    """What one type, or the fallback, asks for."""

    type: str
    pipeline: str | None
    agents: tuple[str, ...]
    requires_plan: bool
    complexity: Complexity


class Selection(Struct, frozen=True):
    """The choice that the route takes, and all that led to it."""

    work: Work
    configuration: Rules
    table: Table  # The configuration's, as it applies to this work.
    choice: Choice
    owed: list[Choice]  # Choices that it has replaced, whose checks and reviews must run all the same.
    classification: Classification
    rules: list[CompoundRule]  # All that the detected types meet.
    rule: CompoundRule | None  # The one that the route names.
    title: str
    mentioned: tuple[str, ...]  # The agents that were asked for by name.
    is_named: bool = False  # Somebody has asked for the pipeline.

    @property
    def complexity(self) -> Complexity:
        if self.classification.breaking:
            return "high"
        choices = [self.choice, *self.owed] if self.is_named else [self.choice]
        return max((each.complexity for each in choices), key=WEIGHT.__getitem__)

    @property
    def other_types(self) -> list[str]:
        """Return the types that were detected besides the chosen one."""
        return [name for name in self.classification.detected if name not in (self.choice.type, UNKNOWN)]

    @property
    def always_include(self) -> tuple[str, ...]:
        types = [entry for name in self.classification.detected if (entry := self.table.task_types.get(name))]
        return _unique(*(each.always_include for each in types), *(each.always_include for each in self.rules))

    @property
    def agents(self) -> tuple[str, ...]:
        """Agents that a flag or a request names replace the defaults. Those that a change's author names are added."""
        if self.mentioned and (self.work.overrides.agents or self.work.request):
            return _unique(self.mentioned, self.always_include)
        defaults = (each.agents for each in [self.choice, *self.owed])
        return _unique(*defaults, self.mentioned, self.always_include) or (self.table.agent_resolution.last_resort,)


def select(work: Work, configuration: Rules, classifier: Classifier | None = None) -> Selection:
    table = configuration.table.for_requests() if work.request else configuration.table
    classifier = classifier or Classifier(table, configuration.model)
    if work.request:
        asked, classification, title = _read_request(work.request, configuration, classifier)
    else:
        asked, classification, title = _read_change(work, configuration, classifier)
    detected = classification.detected
    rules = [rule for rule in table.compound_rules if detected.keys() >= set(rule.types)]
    choice, rule = _by_types(next(iter(detected), UNKNOWN), rules, configuration)
    if work.is_deletion:
        choice = replace(choice, pipeline=None)
    owed = _owed_by_paths(work, choice, classifier, configuration)
    mentioned = work.overrides.agents or asked.agents
    selection = Selection(work, configuration, table, choice, owed, classification, rules, rule, title, mentioned)
    if name := work.overrides.pipeline or asked.pipeline:
        # A change's author can name a pipeline, but what the change would have had without that stays owed.
        by_author = not (work.overrides.pipeline or work.request)
        selection = _with_pipeline(selection, name, only_adds=by_author)
    if work.overrides.added_pipeline:
        selection = _with_pipeline(selection, work.overrides.added_pipeline, only_adds=True)
    return selection


def _with_pipeline(selection: Selection, name: str, *, only_adds: bool) -> Selection:
    table, configuration = selection.table, selection.configuration
    pipeline = directives.require_pipeline(name, configuration.pipeline_names)
    choice = _by_pipeline(pipeline, selection.choice, selection.classification.detected, table, configuration)
    directive = Evidence(choice.type, "directive", f"pipeline {pipeline} was asked for")
    return replace(
        selection,
        choice=choice,
        owed=[*selection.owed, selection.choice] if only_adds else [],
        classification=replace(selection.classification, evidence=(directive, *selection.classification.evidence)),
        is_named=True,
    )


def _read_request(
    request: "Request", configuration: Rules, classifier: Classifier
) -> tuple[Directives, Classification, str]:
    agents = configuration.agent_names
    text = directives.without_directives(request.text, agents)
    if request.posted:
        asked = directives.in_messages([request.text], configuration.pipeline_names, agents)
    else:
        asked = directives.in_request(request.text, agents)
    asked = replace(asked, pipeline=asked.pipeline or _entrypoint(text, configuration.table))
    return asked, classifier.request(text, request.files), text


def _read_change(work: Work, configuration: Rules, classifier: Classifier) -> tuple[Directives, Classification, str]:
    texts = [*(commit.message for commit in work.change.commits), f"{work.proposal.title}\n\n{work.proposal.body}"]
    asked = directives.in_messages(texts, configuration.pipeline_names, configuration.agent_names)
    change = _with_title(work.change, work.proposal.title, classifier)
    classification = classifier.change(change, work.diff)
    messages = [classifier.read_message(commit.message) for commit in change.commits]
    if not messages:
        return asked, classification, "staged changes" if work.change.head is None else "no commits"
    leading = next((each for each in messages if each.prefix == classification.commit_type), messages[0])
    return asked, classification, leading.summary


def _with_title(change: Change, title: str, classifier: Classifier) -> Change:
    """Add a pull request's title as one more commit, and give its type to the commits that declare none."""
    if not title.strip():
        return change
    declared = classifier.read_message(title).prefix

    def typed(commit: Commit) -> Commit:
        message = classifier.read_message(commit.message)
        if message.declares_type or message.squashed_types or not classifier.declared_type(declared):
            return commit
        return replace(commit, message=f"{declared}: {commit.message}")

    return replace(change, commits=(Commit("", title, change.files), *map(typed, change.commits)))


def _entrypoint(text: str, table: Table) -> str | None:
    phrases = SignalIndex({entry.id: entry.invocation_phrases for entry in table.entrypoints})
    return next(iter(phrases.find(words(text))), None) if table.entrypoints else None


def _by_type(name: str, configuration: Rules) -> Choice:
    fallback = configuration.table.fallback
    entry = configuration.table.task_types.get(name)
    if not entry:
        return Choice(UNKNOWN, fallback.pipeline, fallback.agents, fallback.requires_plan, fallback.complexity)
    exists = entry.default_pipeline is None or entry.default_pipeline in configuration.pipeline_names
    pipeline = entry.default_pipeline if exists else fallback.pipeline
    return Choice(name, pipeline, entry.default_agents or fallback.agents, entry.requires_plan, entry.complexity)


def _by_types(leading: str, rules: list[CompoundRule], configuration: Rules) -> tuple[Choice, CompoundRule | None]:
    rule = next((rule for rule in rules if leading in rule.types), None)
    if not rule:
        return _by_type(leading, configuration), rules[0] if rules else None
    choice = _by_type(rule.types[0], configuration)
    return replace(choice, pipeline=rule.pipeline or choice.pipeline), rule


def _by_pipeline(
    pipeline: str, classified: Choice, detected: Iterable[str], table: Table, configuration: Rules
) -> Choice:
    """Choose this pipeline, with the type whose default it is, if there is one."""
    if classified.pipeline == pipeline and classified.type != UNKNOWN:
        return classified
    types = table.task_types
    namesakes = [name for name in types if name.replace("_", "-") in pipeline]
    for name in [*detected, *namesakes, *types]:
        if name in types and types[name].default_pipeline == pipeline:
            return _by_type(name, configuration)
    agents = _unique(configuration.agents_in(pipeline))
    return replace(classified, pipeline=pipeline, agents=agents or classified.agents)


def _owed_by_paths(work: Work, choice: Choice, classifier: Classifier, configuration: Rules) -> list[Choice]:
    """Return the fallback for code that is labelled docs, chore or the like, so that no label skips its checks."""
    light = set(map(classifier.declared_type, _NOT_ABOUT_CODE)) - set(map(classifier.declared_type, _ABOUT_CODE))
    if work.request or choice.type not in light:
        return []
    kinds = PathKinds(configuration.table)
    has_code = any(kinds.of(path) == "code" for path in work.paths)
    # A test or a build script may go as a chore, which is reviewed, but not as documentation.
    runs_as_docs = choice.type == classifier.declared_type("docs") and any(map(runs, work.change.files))
    return [_by_type(UNKNOWN, configuration)] if has_code or runs_as_docs else []


def _unique(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for group in groups for name in group))

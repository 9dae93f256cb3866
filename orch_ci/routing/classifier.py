"""Which types of work a request or a change is, and on what evidence."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import ge
from typing import Literal, get_args

from orch_ci.config.commit_model import CommitModel
from orch_ci.config.globs import Globs
from orch_ci.config.table import WEIGHT, Table
from orch_ci.config.vocabulary import vocabulary
from orch_ci.git.change import Change, Commit
from orch_ci.routing.message import Message, read_message
from orch_ci.routing.model.examples import Sample
from orch_ci.routing.model.guess import LIKELY, SURE, Guess, guess
from orch_ci.routing.signals import Matches, SignalIndex
from orch_ci.routing.words import words
from orch_ci.wording import series

# Strongest first.
Source = Literal["directive", "only_paths", "declared", "model", "signals", "paths"]
_STRENGTH = {source: rank for rank, source in enumerate(get_args(Source))}
_SHORT_BODY_WORDS = 30
_UNSURE = "it is not sure enough"


@dataclass(frozen=True)
class Evidence:
    """One reason to think that the work is of a type. ``lost`` says why it does not count, if it does not."""

    type: str
    source: Source
    because: str
    confidence: float = 1.0
    signals: tuple[str, ...] = ()
    commit_type: str | None = None
    guess: Guess | None = None
    lost: str | None = None


@dataclass(frozen=True)
class Classification:
    evidence: tuple[Evidence, ...]  # The leading type's first.
    commit_type: str | None = None
    breaking: bool = False
    guesses: tuple[Guess, ...] = ()  # One for each commit that declares no type.

    @property
    def detected(self) -> dict[str, Evidence]:
        """Each type that counts, leading type first, with its first reason and all its signals."""
        found: dict[str, Evidence] = {}
        for each in self.evidence:
            if not each.lost:
                first = found.get(each.type, each)
                found[each.type] = replace(first, signals=tuple(dict.fromkeys(first.signals + each.signals)))
        return found


class Classifier:
    def __init__(self, table: Table, model: CommitModel | None = None) -> None:
        self._table = table
        self._model = model
        self._types = table.task_types
        self._order = {name: position for position, name in enumerate(self._types)}
        self._signals = SignalIndex({name: entry.signals for name, entry in self._types.items()})
        self._paths = {name: Globs(entry.paths) for name, entry in self._types.items() if entry.paths}
        self._only_paths = {name: Globs(entry.only_paths) for name, entry in self._types.items() if entry.only_paths}

    def request(self, text: str, paths: Sequence[str]) -> Classification:
        return Classification((*self._by_signals(words(text)), *self.by_paths(paths)))

    def change(self, change: Change) -> Classification:
        read = [(commit, read_message(commit.message)) for commit in change.commits]
        commits = [(commit, message, self._guess(commit, message)) for commit, message in read if not message.is_merge]
        messages = [message for _, message, _ in commits]
        guesses = tuple(guessed for _, _, guessed in commits if guessed)
        weighed = [self._commit(*each) for each in commits]
        leaders = sorted((found[0] for found in weighed if found and not found[0].lost), key=self._weightiest)
        others = [each for found in weighed for each in found]
        others += [each for message in messages for each in self._by_body(message.body)]
        found = [*self._by_only_paths(change.paths), *leaders, *self.by_paths(change.paths), *others]
        evidence = self._with_likely_guess(list(dict.fromkeys(found)))
        typed = sorted((each for each in evidence if each.commit_type and not each.lost), key=self._weightiest)
        commit_types = [
            *(each.commit_type for each in typed),
            *(message.prefix for message in messages if message.declares_type),
            *(each.label for each in sorted(guesses, key=lambda each: -each.confidence)),
        ]
        breaking = any(message.breaking for message in messages)
        return Classification(tuple(evidence), next(iter(commit_types), None), breaking, guesses)

    def declared_type(self, prefix: str | None) -> str | None:
        """The type that this Conventional Commits prefix means."""
        aliases = vocabulary().commit_type_aliases
        for name, entry in self._types.items():
            if any(aliases.get(each.lower(), each.lower()) == prefix for each in entry.commit_types):
                return name
        return next(
            (name for name in vocabulary().usual_task_types.get(prefix or "", ()) if name in self._types),
            None,
        )

    def by_paths(self, paths: Sequence[str]) -> Iterator[Evidence]:
        for name in sorted(self._paths, key=lambda name: -WEIGHT[self._types[name].complexity]):
            globs = self._paths[name]
            if path := next((path for path in paths if path in globs), None):
                yield Evidence(name, "paths", f"{path} matches {globs.matching_glob(path)}")

    def _guess(self, commit: Commit, message: Message) -> Guess | None:
        if not self._model or message.declares_type or self.declared_type(message.prefix):
            return None
        return guess(self._model, Sample.of(message, commit.files))

    def _commit(self, commit: Commit, message: Message, guessed: Guess | None) -> list[Evidence]:
        """The commit's evidence, strongest first, and what lost last."""
        evidence = list(self._by_only_paths(commit.paths))
        declared = self.declared_type(message.prefix)
        if declared:
            evidence.append(Evidence(declared, "declared", f'"{message.prefix}:" declared', commit_type=message.prefix))
        if guessed and (name := self.declared_type(guessed.label)):
            because = f"the model guesses {guessed.label}"
            by_model = Evidence(name, "model", because, guessed.confidence, commit_type=guessed.label, guess=guessed)
            lost = self._objection(name, commit, [each for each in evidence if each.type != name])
            evidence.append(replace(by_model, lost=lost or (None if guessed.confidence >= SURE else _UNSURE)))
        stronger = [each for each in evidence if not each.lost]
        # In "parser: fix a crash" the verb comes after the prefix, whose word may still be a signal.
        subject = words(f"{message.summary} {message.scope} {'' if declared else message.prefix or ''}")
        for each in self._by_signals(subject):
            settled = each.lost or self._types[each.type].always_include
            evidence.append(each if settled else replace(each, lost=self._objection(each.type, commit, stronger)))
        return sorted(evidence, key=lambda each: bool(each.lost))

    def _objection(self, name: str, commit: Commit, stronger: list[Evidence]) -> str | None:
        """Why words alone cannot make the commit one of this type."""
        if stronger:
            return f"{stronger[0].because}, which is stronger"
        globs = self._only_paths.get(name)
        if globs and commit.files and not any(path in globs for path in commit.paths):
            return "the commit touches no such path"
        return None

    def _with_likely_guess(self, evidence: list[Evidence]) -> list[Evidence]:
        """A guess that is likely but not sure may take the lead only to add scrutiny."""
        leading = next((each.type for each in evidence if not each.lost), None)
        likely = [each for each in evidence if each.lost == _UNSURE and each.confidence >= LIKELY]
        for each in sorted(likely, key=self._weightiest):
            if self._asks_more(each.type, leading):
                return [replace(each, lost=None), *(other for other in evidence if other is not each)]
        return evidence

    def _asks_more(self, name: str, rival: str | None) -> bool:
        """Whether the type asks for more than its rival, or than the fallback, and in no respect for less."""
        if any(rival in rule.types for rule in self._table.compound_rules):
            return False  # The rule's pipeline may hang on the rival's lead.
        ours, theirs = self._scrutiny(name), self._scrutiny(rival)
        return ours != theirs and all(map(ge, ours, theirs))

    def _scrutiny(self, name: str | None) -> tuple[int, bool, int, bool]:
        fallback = self._table.fallback
        if name is None:
            return WEIGHT[fallback.complexity], fallback.requires_plan, len(fallback.agents), bool(fallback.pipeline)
        entry = self._types[name]
        agents = entry.default_agents or fallback.agents
        return WEIGHT[entry.complexity], entry.requires_plan, len(agents), entry.default_pipeline is not None

    def _by_only_paths(self, paths: Sequence[str]) -> Iterator[Evidence]:
        for name, globs in self._only_paths.items():
            if paths and all(path in globs for path in paths):
                yield Evidence(name, "only_paths", f"only {name} paths")
                return

    def _by_signals(self, text: Sequence[str]) -> list[Evidence]:
        found = self._signals.find(text)
        overlap = self._table.scoring == "overlap"
        total = sum(len(matches.signals) for matches in found.values())

        def score(name: str) -> float:
            return len(found[name].signals) / (len(self._types[name].signals) if overlap else total)

        def rank(name: str) -> tuple[bool, float, int, int]:
            leads = found[name].leads and not overlap
            return not leads, -score(name), -WEIGHT[self._types[name].complexity], self._order[name]

        evidence = [_signal_evidence(name, found[name], score(name)) for name in sorted(found, key=rank)]
        below = f"it scores below the threshold of {self._table.threshold}"
        return evidence[:1] + [
            replace(each, lost=below) if overlap and score(each.type) < self._table.threshold else each
            for each in evidence[1:]
        ]

    def _by_body(self, body: str) -> Iterator[Evidence]:
        """A body explains much besides the change, so it can only call for the agents of a watched type."""
        text = words(body)
        for each in self._by_signals(text):
            if self._types[each.type].always_include:
                in_passing = len(text) > _SHORT_BODY_WORDS and _is_one_common_word(each.signals)
                lost = "a long body says it only in passing" if in_passing else each.lost
                yield replace(each, because=f"{each.because} in a body", lost=lost)

    def _weightiest(self, evidence: Evidence) -> tuple[int, int, int]:
        return (
            -WEIGHT[self._types[evidence.type].complexity],
            _STRENGTH[evidence.source],
            self._order[evidence.type],
        )


def _is_one_common_word(signals: Iterable[str]) -> bool:
    first, *others = signals
    return not others and len(words(first)) == 1 and first.lower() not in vocabulary().unmistakable


def _signal_evidence(name: str, matches: Matches, score: float) -> Evidence:
    quoted = series((f'"{signal}"' for signal in matches.signals), most=4)
    return Evidence(name, "signals", f"says {quoted}", round(score, 3), matches.signals)

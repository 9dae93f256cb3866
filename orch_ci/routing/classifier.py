"""Classify a request or a change into types of work, and keep the evidence for each."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import repeat
from operator import attrgetter, ge
from typing import Literal, get_args

from msgspec import Struct

from orch_ci.config.complexity import WEIGHT
from orch_ci.config.globs import Globs
from orch_ci.config.models.commit_model import CommitModel
from orch_ci.config.models.table import Table
from orch_ci.config.models.vocabulary import vocabulary
from orch_ci.git.change import Change, Commit
from orch_ci.git.diff import Diff
from orch_ci.routing.danger.finder import DangerFinder
from orch_ci.routing.message import Message, read_message
from orch_ci.routing.model.examples import Sample
from orch_ci.routing.model.guess import LIKELY, SURE, Guess, guess
from orch_ci.routing.path_kinds import CACHED_PATHS, is_program
from orch_ci.routing.reason import Reason
from orch_ci.routing.words import SignalIndex, words
from orch_ci.values import replace
from orch_ci.wording import series

# Strongest first.
Source = Literal["directive", "only_paths", "declared", "model", "signals", "paths", "diff"]
_STRENGTH = {source: rank for rank, source in enumerate(get_args(Source))}
_SHORT_BODY_WORDS = 30
_CACHED_COMMITS = 5000


class Evidence(Struct, frozen=True):
    """One reason to think that the work is of a type. ``lost`` says why it does not count, if it does not."""

    type: str
    source: Source
    because: str
    confidence: float = 1.0
    signals: tuple[str, ...] = ()
    commit_type: str | None = None
    guess: Guess | None = None
    lost: str | None = None
    is_unsure: bool = False  # It is a guess that lost only for its low confidence.
    reasons: tuple[Reason, ...] = ()  # What looks dangerous in the diff.


class Classification(Struct, frozen=True):
    evidence: tuple[Evidence, ...]  # That for the leading type comes first.
    commit_type: str | None = None
    breaking: bool = False
    guesses: tuple[Guess, ...] = ()  # One for each commit that declares no type.

    @property
    def detected(self) -> dict[str, Evidence]:
        """Map each type that counts, the leading one first, to its first evidence with all the type's signals."""
        found: dict[str, Evidence] = {}
        for each in self.evidence:
            if not each.lost:
                first = found.get(each.type, each)
                found[each.type] = replace(first, signals=tuple(dict.fromkeys(first.signals + each.signals)))
        return found


class _CommitEvidence(Struct, frozen=True):
    """The evidence from one commit."""

    message: Message
    paths: tuple[str, ...]
    guess: Guess | None
    counting: list[Evidence]  # Strongest first.
    lost: list[Evidence]
    by_body: list[Evidence]


class Classifier:
    def __init__(self, table: Table, model: CommitModel | None = None) -> None:
        self._table = table
        self._model = model
        self._types = table.task_types
        self._order = {name: position for position, name in enumerate(self._types)}
        self._signals = SignalIndex({name: entry.signals for name, entry in self._types.items()})
        self._types_with_own_reviewer = {name for name, entry in self._types.items() if entry.always_include}
        heaviest_first = sorted(self._types.items(), key=lambda item: -WEIGHT[item[1].complexity])
        self._paths = {name: Globs(entry.paths) for name, entry in heaviest_first if entry.paths}
        self._only_paths = {name: Globs(entry.only_paths) for name, entry in self._types.items() if entry.only_paths}
        self._declared = _types_by_prefix(table)
        self._danger = DangerFinder(table)
        # A history touches the same paths again and again.
        self._path_types = lru_cache(maxsize=CACHED_PATHS)(self._types_of_path)
        self._by_all_paths = lru_cache(maxsize=_CACHED_COMMITS)(self._evidence_of_paths)
        self._in_only_paths = lru_cache(maxsize=CACHED_PATHS)(self._is_only_path)

    def request(self, text: str, paths: Sequence[str]) -> Classification:
        return Classification((*self._by_signals(words(text)), *self.by_paths(paths)))

    def change(self, change: Change, diff: Diff | None = None) -> Classification:
        return self._combine(self._read(change.commits), change.paths, diff)

    def each(self, commits: Sequence[Commit]) -> list[Classification]:
        """Classify every commit as a change of its own."""
        read = zip(self._read(commits), commits, strict=True)
        return [self._combine([found], found.paths, commit.diff) for found, commit in read]

    def declared_type(self, prefix: str | None) -> str | None:
        """Return the task type that this Conventional Commits prefix declares."""
        return self._declared.get(prefix or "")

    def read_message(self, text: str) -> Message:
        """Read a message, knowing the table's own commit types too."""
        return read_message(text, self._declared)

    def by_paths(self, paths: Sequence[str]) -> Iterator[Evidence]:
        found: dict[str, Evidence] = {}
        for path in paths:
            for name in self._path_types(path):
                if name not in found:
                    found[name] = Evidence(name, "paths", f"{path} matches {self._paths[name].matching_glob(path)}")
        return (found[name] for name in self._paths if name in found)

    def _read(self, commits: Sequence[Commit]) -> list[_CommitEvidence]:
        """Run each step over all the commits before the next, which keeps its data in the processor's caches."""
        messages = [read_message(commit.message, self._declared) for commit in commits]
        guesses = list(map(self._guess, commits, messages))
        return list(map(self._read_commit, commits, messages, guesses))

    def _combine(self, commits: list[_CommitEvidence], paths: tuple[str, ...], diff: Diff | None) -> Classification:
        messages, guesses, leaders, others, by_bodies = [], [], [], [], []
        for commit in commits:
            if not commit.message.is_merge:
                messages.append(commit.message)
                guesses += [commit.guess] if commit.guess else []
                leaders += commit.counting[:1]
                others += commit.counting + commit.lost
                by_bodies += commit.by_body
        if len(leaders) > 1:
            leaders.sort(key=self._lead_rank)
        by_only_paths, by_paths = self._by_all_paths(paths)
        evidence = self._with_likely_guess(list(dict.fromkeys(by_only_paths + leaders + by_paths + others + by_bodies)))
        evidence += self._by_diff(diff, paths, messages)
        breaking = any(map(attrgetter("breaking"), messages))
        return Classification(tuple(evidence), self._commit_type(evidence, messages, guesses), breaking, tuple(guesses))

    def _by_diff(self, diff: Diff | None, paths: Sequence[str], messages: list[Message]) -> list[Evidence]:
        security = self.declared_type("security")
        if not (diff and security):
            return []
        reasons = self._danger.find(diff, [f"{message.subject}\n\n{message.body}" for message in messages])
        reasons += self._danger.unsearched(diff, paths)
        return [Evidence(security, "diff", str(reasons[0]), reasons=tuple(reasons))] if reasons else []

    def _evidence_of_paths(self, paths: tuple[str, ...]) -> tuple[list[Evidence], list[Evidence]]:
        return self._by_only_paths(paths), list(self.by_paths(paths))

    def _is_only_path(self, name: str, path: str) -> bool:
        return path in self._only_paths[name] and not (name == self.declared_type("docs") and is_program(path))

    def _types_of_path(self, path: str) -> list[str]:
        return [name for name, globs in self._paths.items() if path in globs]

    def _guess(self, commit: Commit, message: Message) -> Guess | None:
        if not self._model or message.declares_type or self.declared_type(message.prefix) or message.squashed_types:
            return None
        return guess(self._model, Sample.of(message, commit.files))

    def _read_commit(self, commit: Commit, message: Message, guessed: Guess | None) -> _CommitEvidence:
        paths = commit.paths
        evidence = list(self._by_all_paths(paths)[0])
        declared = self.declared_type(message.prefix)
        if declared:
            evidence.append(Evidence(declared, "declared", f'"{message.prefix}:" declared', commit_type=message.prefix))
        if message.squashed_types:
            evidence += sorted(self._by_squashed_types(message), key=self._weight_rank)
        if guessed and (name := self.declared_type(guessed.label)):
            because = f"the model guesses {guessed.label}"
            by_model = Evidence(name, "model", because, guessed.confidence, commit_type=guessed.label, guess=guessed)
            objection = self._objection(name, paths, [each for each in evidence if each.type != name])
            if objection:
                by_model = replace(by_model, lost=objection)
            elif guessed.confidence < SURE:
                by_model = replace(by_model, lost="it is not sure enough", is_unsure=True)
            evidence.append(by_model)
        stronger = [each for each in evidence if not each.lost]
        # In "parser: fix a crash" the verb comes after the prefix, whose word may still be a signal.
        subject = words(f"{message.summary} {message.scope} {'' if declared else message.prefix or ''} {message.tags}")
        for each in self._by_signals(subject):
            is_final = each.lost or self._types[each.type].always_include
            evidence.append(each if is_final else replace(each, lost=self._objection(each.type, paths, stronger)))
        counting, lost = [each for each in evidence if not each.lost], [each for each in evidence if each.lost]
        by_body = list(self._by_body(message.body)) if message.body else []
        return _CommitEvidence(message, paths, guessed, counting, lost, by_body)

    def _by_squashed_types(self, message: Message) -> Iterator[Evidence]:
        for prefix in message.squashed_types:
            if name := self.declared_type(prefix):
                yield Evidence(name, "declared", f'"{prefix}:" declared by a squashed commit', commit_type=prefix)

    def _commit_type(self, evidence: list[Evidence], messages: list[Message], guesses: list[Guess]) -> str | None:
        """Return the commit type of the weightiest evidence, else the first declared, else the surest guess."""
        if typed := [each for each in evidence if each.commit_type and not each.lost]:
            return min(typed, key=self._weight_rank).commit_type
        if declared := [message.prefix for message in messages if message.declares_type]:
            return declared[0]
        return max(guesses, key=attrgetter("confidence")).label if guesses else None

    def _objection(self, name: str, paths: Sequence[str], stronger: list[Evidence]) -> str | None:
        """Return the reason why words alone cannot give the commit this type, if there is one."""
        if stronger:
            return f"{stronger[0].because}, which is stronger"
        if name in self._only_paths and paths and not any(map(self._in_only_paths, repeat(name), paths)):
            return "the commit touches no such path"
        return None

    def _with_likely_guess(self, evidence: list[Evidence]) -> list[Evidence]:
        """Give the lead to a guess that is likely but not sure, if that only adds scrutiny."""
        likely = [each for each in evidence if each.is_unsure and each.confidence >= LIKELY]
        for each in sorted(likely, key=self._weight_rank):
            leading = next((other.type for other in evidence if not other.lost), None)
            if self._adds_scrutiny(each.type, leading):
                return [replace(each, lost=None, is_unsure=False), *(other for other in evidence if other is not each)]
        return evidence

    def _adds_scrutiny(self, name: str, rival: str | None) -> bool:
        """Tell whether the type gets more scrutiny than its rival (or the fallback), and in no respect less."""
        if any(rival in rule.types for rule in self._table.compound_rules):
            return False  # The rule's pipeline may apply only while the rival leads.
        ours, theirs = self._scrutiny(name), self._scrutiny(rival)
        return ours != theirs and all(map(ge, ours, theirs))

    def _scrutiny(self, name: str | None) -> tuple[int, bool, int, bool]:
        fallback = self._table.fallback
        if name is None:
            return WEIGHT[fallback.complexity], fallback.requires_plan, len(fallback.agents), bool(fallback.pipeline)
        entry = self._types[name]
        agents = entry.default_agents or fallback.agents
        return WEIGHT[entry.complexity], entry.requires_plan, len(agents), entry.default_pipeline is not None

    def _by_only_paths(self, paths: Sequence[str]) -> list[Evidence]:
        for name in self._only_paths:
            if paths and self._in_only_paths(name, paths[0]) and all(map(self._in_only_paths, repeat(name), paths)):
                return [Evidence(name, "only_paths", f"only {name} paths")]
        return []

    def _by_signals(self, text: Sequence[str]) -> list[Evidence]:
        found = self._signals.find(text)
        if not found:
            return []
        overlap = self._table.scoring == "overlap"
        total = sum(len(matches.signals) for matches in found.values())

        def score(name: str) -> float:
            return len(found[name].signals) / (len(self._types[name].signals) if overlap else total)

        def rank(name: str) -> tuple[bool, float, int, int]:
            leads = found[name].leads and not overlap
            return not leads, -score(name), -WEIGHT[self._types[name].complexity], self._order[name]

        evidence: list[Evidence] = []
        for name in sorted(found, key=rank):
            quoted = series([f'"{signal}"' for signal in found[name].signals], most=4)
            each = Evidence(name, "signals", f"says {quoted}", round(score(name), 3), found[name].signals)
            if evidence and overlap and score(name) < self._table.threshold:
                each = replace(each, lost=f"it scores below the threshold of {self._table.threshold}")
            evidence.append(each)
        return evidence

    def _by_body(self, body: str) -> Iterator[Evidence]:
        """Find only types with ``always_include`` in a body, since a body explains much besides the change."""
        text = words(body)
        if self._types_with_own_reviewer.isdisjoint(self._signals.find(text)):
            return
        for each in self._by_signals(text):
            if each.type in self._types_with_own_reviewer:
                in_passing = len(text) > _SHORT_BODY_WORDS and _is_one_common_word(each.signals)
                lost = "a long body says it only in passing" if in_passing else each.lost
                yield replace(each, because=f"{each.because} in a body", lost=lost)

    def _lead_rank(self, evidence: Evidence) -> tuple[int, bool, int, int]:
        """Rank by weight, but put ``only_paths`` last: one docs commit says less than another's label."""
        weight, strength, order = self._weight_rank(evidence)
        return weight, evidence.source == "only_paths", strength, order

    def _weight_rank(self, evidence: Evidence) -> tuple[int, int, int]:
        return (-WEIGHT[self._types[evidence.type].complexity], _STRENGTH[evidence.source], self._order[evidence.type])


def _types_by_prefix(table: Table) -> dict[str, str]:
    """Map each prefix to the first type that lists it, else to the first with one of its usual names."""
    aliases = vocabulary().commit_type_aliases
    listed = [
        (aliases.get(prefix.lower(), prefix.lower()), name)
        for name, entry in table.task_types.items()
        for prefix in entry.commit_types
    ]
    usual = [(prefix, name) for prefix, names in vocabulary().usual_task_types.items() for name in names]
    return {prefix: name for prefix, name in reversed(listed + usual) if name in table.task_types}


def _is_one_common_word(signals: Iterable[str]) -> bool:
    first, *others = signals
    return not others and len(words(first)) == 1 and first.lower() not in vocabulary().unmistakable

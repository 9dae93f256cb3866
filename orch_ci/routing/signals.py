"""Find a table's signals in a text."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from orch_ci.config.vocabulary import vocabulary
from orch_ci.routing.words import readings, stems, words

_ARTICLES = ("a", "an", "the")


@dataclass(frozen=True)
class Matches:
    """One type's distinct signals in a text, and whether the text opens with one of them."""

    signals: tuple[str, ...]
    leads: bool


class SignalIndex:
    """Signals by their first word, so that a text is read once however many signals there are."""

    def __init__(self, phrases: Mapping[str, Iterable[str]]) -> None:
        self._by_first: dict[str, list[tuple[str, str, list[frozenset[str]]]]] = defaultdict(list)
        for owner, signals in phrases.items():
            for signal in signals:
                parts = words(signal)
                for stem in stems(parts[0]) if parts else ():
                    self._by_first[stem].append((owner, signal, [frozenset(stems(part)) for part in parts[1:]]))

    def find(self, text: Sequence[str]) -> dict[str, Matches]:
        opening = next((at for at, word in enumerate(text) if word not in vocabulary().courtesies), 0)
        found: dict[str, dict[str, None]] = defaultdict(dict)
        leading = set()
        for at, word in enumerate(text):
            for reading in readings(word):
                for owner, signal, rest in self._by_first.get(reading, ()):
                    if _continues(text, at + 1, rest):
                        found[owner][signal] = None
                        if at == opening:
                            leading.add(owner)
        return {owner: Matches(tuple(signals), owner in leading) for owner, signals in found.items()}


def _continues(text: Sequence[str], at: int, rest: list[frozenset[str]]) -> bool:
    for wanted in rest:
        # An article may stand inside a phrase: "add a test", "fix the typo".
        if at < len(text) and text[at] in _ARTICLES and text[at] not in wanted:
            at += 1
        if at >= len(text) or wanted.isdisjoint(readings(text[at])):
            return False
        at += 1
    return True

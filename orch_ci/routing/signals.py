"""Find a table's signals in a text."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from itertools import compress, count
from typing import NamedTuple

from orch_ci.config.models.vocabulary import vocabulary
from orch_ci.routing.words import readings, spellings, stems, words

_ARTICLES = ("a", "an", "the")


class Matches(NamedTuple):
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
        self._openers = set[str]().union(*map(spellings, self._by_first))
        self._opened_by = cache(self._signals_opened_by)

    def find(self, text: Sequence[str]) -> dict[str, Matches]:
        if self._openers.isdisjoint(text):
            return {}
        found: dict[str, dict[str, None]] = {}
        leading, opening = set(), _opening(text)
        for at in compress(count(), map(self._openers.__contains__, text)):
            for owner, signal, rest in self._opened_by(text[at]):
                if not rest or _continues(text, at + 1, rest):
                    found.setdefault(owner, {})[signal] = None
                    if at == opening:
                        leading.add(owner)
        return {owner: Matches(tuple(signals), owner in leading) for owner, signals in found.items()}

    def _signals_opened_by(self, word: str) -> list[tuple[str, str, list[frozenset[str]]]]:
        return [signal for reading in readings(word) for signal in self._by_first.get(reading, ())]


def _opening(text: Sequence[str]) -> int | None:
    """Where the text begins, past any "please"."""
    courtesies = vocabulary().courtesies
    return next((at for at, word in enumerate(text) if word not in courtesies), None)


def _continues(text: Sequence[str], at: int, rest: list[frozenset[str]]) -> bool:
    for wanted in rest:
        # An article may stand inside a phrase: "add a test", "fix the typo".
        if at < len(text) and text[at] in _ARTICLES and text[at] not in wanted:
            at += 1
        if at >= len(text) or wanted.isdisjoint(readings(text[at])):
            return False
        at += 1
    return True

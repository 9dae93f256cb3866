"""Split text into words, and know which words are forms of one another."""

import re
from functools import cache, lru_cache

from orch_ci.config.models.vocabulary import vocabulary

# Chinese and Japanese put no spaces between words, so each character is one, and a signal is a phrase.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_LANGUAGE_SUFFIX = r"(?:\+\+|#(?!\w))?"
_ASCII_WORD = re.compile(f"[a-z0-9]+{_LANGUAGE_SUFFIX}")
_URL = re.compile(r"\b(?:https?|ssh|git)://\S+")
_ENDINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"(?<=..[^su])s$", ""),
        (r"(?<=..[sxzho])es$", ""),
        (r"(?<=..)ie[sd]$", "y"),
        (r"(?<=...)(?:ed|ing)$", ""),
        (r"(?<=..)(?:ed|ing)$", "e"),
        (r"(?<=..)(\w)\1(?:ed|ing)$", r"\1"),
    )
]


def word_pattern(text: str) -> re.Pattern[str]:
    """For text in lower case. The one for any script is slow to compile, and slower to run."""
    return _ASCII_WORD if text.isascii() else _any_word()


@cache
def _any_word() -> re.Pattern[str]:
    return re.compile(rf"[{_UNSPACED}]|[^\W_{_UNSPACED}]+{_LANGUAGE_SUFFIX}")


def words(text: str) -> list[str]:
    return word_pattern(text).findall((_URL.sub(" ", text) if "://" in text else text).casefold())


@lru_cache(maxsize=50_000)
def stems(word: str) -> tuple[str, ...]:
    """The word, and each word of which it may be an inflection."""
    if not word.endswith(("s", "ed", "ing")) or word in vocabulary().not_inflections:
        return (word,)
    return tuple(dict.fromkeys([word, *(ending.sub(stem, word) for ending, stem in _ENDINGS)]))


@lru_cache(maxsize=50_000)
def readings(word: str) -> tuple[str, ...]:
    """Its stems, and the signals of which it is a known form."""
    forms = _signals_by_form()
    return tuple(dict.fromkeys([*stems(word), *(signal for stem in stems(word) for signal in forms.get(stem, ()))]))


def spellings(signal: str) -> set[str]:
    """Every word that has this among its readings, and some that have not."""
    return {
        inflected
        for word in (signal, *vocabulary().forms.get(signal, ()))
        for stem in (word, word[:-1], word + word[-1:])
        for inflected in (word, stem + "s", stem + "es", stem + "ies", stem + "ied", stem + "ed", stem + "ing")
    }


@cache
def _signals_by_form() -> dict[str, list[str]]:
    signals: dict[str, list[str]] = {}
    for signal, forms in vocabulary().forms.items():
        for form in forms:
            signals.setdefault(form, []).append(signal)
    return signals

"""Numbers, lists and other people's text, as they read in a sentence."""

import re
import string
from collections.abc import Iterable

_IN_A_WORD = string.ascii_letters + string.digits + string.punctuation
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Without the control characters by which text could drive a terminal."""
    return _ESCAPES.sub("", text)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def series(items: Iterable[str], joiner: str = "and", *, most: int = 12) -> str:
    """``a, b and c``; past ``most`` items, ``a, b and 7 more``."""
    words = list(items)
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if len(words) > 1 else "".join(words)


def shorten(text: str, width: int) -> str:
    """The text on one line, of at most ``width`` characters. It ends between words: half a secret is not masked."""
    line = " ".join(text.split(maxsplit=width)[:width])
    if len(line) <= width:
        return line
    return (line[:width].rstrip(_IN_A_WORD) or line[:8])[: width - 1].rstrip() + "…"


def did_you_mean(word: str, known: Iterable[str], *, likeness: float = 0.7) -> str:
    """A suggestion that ends in a space, or nothing when no known word is close."""
    from difflib import get_close_matches

    close = get_close_matches(word[:100].lower(), list(known), n=1, cutoff=likeness)
    return f'did you mean "{close[0]}"? ' if close else ""


def snake_case(key: str) -> str:
    """One spelling for ``dependsOn``, ``Depends On`` and ``depends-on``."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]+", "_", key.strip()).lower()


def means_none(text: str) -> bool:
    """Whether this is what a model writes in the place of an empty list, and nothing more."""
    nothing = r"none|null|false|n/a|0|-|\[\]|no(( blocking)? (issues?|concerns|findings|blockers|dependencies))?"
    return bool(re.fullmatch(rf"({nothing})( (found|identified))?\.?", text.strip(), re.I))

"""Put numbers, lists and other people's text into sentences."""

import re
import string
from collections.abc import Iterable

_IN_A_WORD = string.ascii_letters + string.digits + string.punctuation
_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """Remove the control characters by which text could drive a terminal."""
    return _ESCAPES.sub("", text)


def without_credentials(text: str) -> str:
    """Remove the user and the password from each URL in the text."""
    return re.sub(r"(?<=://)[^/\s]*@", "", text)


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def series(items: Iterable[str], joiner: str = "and", *, most: int = 12) -> str:
    """Join items as ``a, b and c`` or, past ``most`` of them, as ``a, b and 7 more``."""
    words = list(items)
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most:,} more"]
    return f"{', '.join(words[:-1])} {joiner} {words[-1]}" if len(words) > 1 else "".join(words)


def clauses(*parts: str | None) -> str:
    """Join the parts of a summary with semicolons, and leave out the empty ones."""
    return "; ".join(filter(None, parts))


def shorten(text: str, width: int) -> str:
    """Fit text on one line of ``width`` characters. Cut between words, since half a secret would not be masked."""
    line = " ".join(text.split(maxsplit=width)[:width])
    if len(line) <= width:
        return line
    return (line[:width].rstrip(_IN_A_WORD) or line[:8])[: width - 1].rstrip() + "…"


def has_word(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text))


def did_you_mean(word: str, known: Iterable[str], *, likeness: float = 0.7) -> str:
    """Return a suggestion that ends in a space, or nothing when no known word is close."""
    from difflib import get_close_matches

    spellings = {name.lower(): name for name in known}
    close = get_close_matches(word[:100].lower(), spellings, n=1, cutoff=likeness)
    return f'did you mean "{spellings[close[0]]}"? ' if close else ""


def as_sentence(text: str) -> str:
    """Make the first letter a capital. Unlike ``str.capitalize``, leave the others as they are."""
    return text[:1].upper() + text[1:]

"""A request: work that someone asks for in words, and the paths that it mentions."""

import re
from collections.abc import Iterable

from msgspec import Struct

from orch_ci.errors import InvalidInputError, UsageError

MAX_BYTES = 1024 * 1024
_MARKED = re.compile(r"""(?<![\w@])@([^\s`"',;()]+)|`([^`\n]+)`|"([^"\n]+)"|(?<!\w)'([^'\n]+)'(?!\w)|“([^“”\n]+)”""")
_LINE_NUMBER = re.compile(r"(:\d+){1,2}$|#L\d+(-L?\d+)?$")


class Request(Struct, frozen=True):
    text: str
    files: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    category: str | None = None
    posted: bool = False  # It is an issue's text, which may quote logs and code.

    def __post_init__(self) -> None:
        if not self.text.strip():
            raise InvalidInputError("The request is blank. Say what to do, or leave the text out to take a change.")
        if sum(len(part.encode()) for part in (self.text, *self.files, *self.constraints)) > MAX_BYTES:
            raise InvalidInputError("The request is over 1 MiB. Put the bulk in a file, and name it with --file.")

    @classmethod
    def of(
        cls,
        text: str | None,
        files: Iterable[str],
        constraints: Iterable[str],
        labels: Iterable[str],
        category: str | None,
    ) -> "Request | None":
        """Build the request from a command's arguments, or return None if they hold none."""
        extras = [tuple(map(_valid_utf8, values)) for values in (files, constraints, labels)]
        if text is not None:
            return cls(_valid_utf8(text), extras[0], extras[1], extras[2], category and _valid_utf8(category))
        if any(extras) or category:
            raise UsageError("--file, --constraint, --label and --category add to a request. Give its text too.")
        return None


def _valid_utf8(argument: str) -> str:
    """Replace the lone surrogates that stand for bytes that are not UTF-8, since nothing could store them."""
    return argument.encode(errors="replace").decode()


def marked_words(text: str) -> list[str]:
    """Return the words that follow an ``@``, or stand in quotes or backticks. Any of them may be a path."""
    words = (match[match.lastindex or 0].strip().rstrip(".:!?") for match in _MARKED.finditer(text))
    return list(dict.fromkeys(_LINE_NUMBER.sub("", word) for word in words if 0 < len(word) < 1024))


def looks_like_a_path(word: str) -> bool:
    """Judge a word that names nothing on disk: ``src/new.py`` and ``notes.md`` pass, ``os.environ`` does not."""
    if re.search(r"\s|://|[()<>{}|=$*\0]", word):
        return False
    has_extension = bool(re.search(r"\w\.[a-z][a-z0-9]{0,3}$", word))
    # "/api/users" is a URL's path far more often than a folder that is yet to be made.
    return has_extension or ("/" in word and not word.startswith("/"))

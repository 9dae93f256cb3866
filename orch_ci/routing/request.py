"""Work that is asked for, as text."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from orch_ci.errors import InvalidInputError, UsageError

MAX_BYTES = 1024 * 1024
_MARKED = re.compile(r"""(?<![\w@])@([^\s`"',;()]+)|`([^`\n]+)`|"([^"\n]+)"|(?<!\w)'([^'\n]+)'(?!\w)|“([^“”\n]+)”""")
_LINE_NUMBER = re.compile(r"(:\d+){1,2}$|#L\d+(-L?\d+)?$")


@dataclass(frozen=True)
class Request:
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
        """The request in a command's arguments, if there is one."""
        extras = [tuple(map(_whole, values)) for values in (files, constraints, labels)]
        if text is None and (any(extras) or category):
            raise UsageError("--file, --constraint, --label and --category add to a request. Give its text too.")
        return (
            None if text is None else cls(_whole(text), extras[0], extras[1], extras[2], category and _whole(category))
        )


def _whole(argument: str) -> str:
    """Bytes that are not UTF-8 reach us as half characters, which nothing could store."""
    return argument.encode(errors="replace").decode()


def marked_words(text: str) -> list[str]:
    """What follows an ``@``, or stands in quotes or backticks. Any of it may be a path."""
    words = (match[match.lastindex or 0].strip().rstrip(".:!?") for match in _MARKED.finditer(text))
    return list(dict.fromkeys(_LINE_NUMBER.sub("", word) for word in words if 0 < len(word) < 1024))


def looks_like_a_path(word: str) -> bool:
    """For a word that names nothing on disk: ``src/new.py`` and ``notes.md`` do, ``os.environ`` does not."""
    if re.search(r"\s|://|[()<>{}|=$*\0]", word):
        return False
    has_extension = bool(re.search(r"\w\.[a-z][a-z0-9]{0,3}$", word))
    # "/api/users" is a URL's path far more often than a folder that is yet to be made.
    return has_extension or ("/" in word and not word.startswith("/"))

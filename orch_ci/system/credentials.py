"""Recognise credentials by the shapes in ``credentials.yml``, in URLs, and by the names that they are given."""

import re
from base64 import b64decode
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from itertools import compress, pairwise
from urllib.parse import unquote

import msgspec
from msgspec import Struct

from orch_ci.bundled import bundled_data
from orch_ci.system.secret_names import ascii_lower, find_assignments, surely_names_a_secret

PRIVATE_KEY = "Private Key"
HELD_SECRET = "secret that this run holds"
URL_PASSWORD = re.compile(
    r"""://[^\s:/"'<>]{0,200}:(?!\d{1,5}[/?#])([^\s"'<>]{1,400}?)@(?=[\w\[/$%{.-])(?![^\s/?"'<>,]{0,400}@)"""
)

_PLACEHOLDER = re.compile(r"EXAMPLE|(?i:x{8}|your[_-]|placeholder)|0{12}")
_MADE_UP = re.compile(
    r"pass|pwd|secret|token|example|sample|dummy|fake|test|mock|change|redacted|foo|your|xxx|xyz|abcd|12345|qwerty|(.)\1{5}",
    re.I,
)
_TEMPLATE = re.compile(r"^[$%]|[{}<>\[\]()\\]|\*\*|\.\.\.|%s")
_KEY_CHARACTERS = re.compile(r"[\w+/.~!@#$%^&*=-]+", re.ASCII)
_BASE64 = re.compile(r"[\w+/-]*", re.ASCII)
_ESCAPE = re.compile(r"(\\[a-z]|%[0-9A-F]{2}|\\u[0-9a-f]{4}|\[[\d;]*m)$")
# Microsoft publishes these for its storage and Cosmos DB emulators.
_PUBLISHED = ("Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6", "C2y6yDjf5/R+ob0N8A7Cgv30VRDJIWEHLM+4QDU5DE2n")
_FIREBASE_NAME = re.compile(r"(\bapiKey|current_key|>API_KEY</key>\s*<string|(?i:firebase\w*key))\W{1,20}$")
_FIREBASE_FILE = re.compile(r"(?i:firebase)|authDomain|messagingSenderId|mobilesdk_app_id|GCM_SENDER_ID")
# In S3's terms the access key is the user's name, and the secret key beside it is found.
_KEY_ID = re.compile(r"^(?!.*secret).*access[_-]?key$", re.I)
_SHORTEST_KEY = 12
_SHORTEST_TOKEN = 16


class Shape(Struct, frozen=True):
    kind: str
    clues: tuple[str, ...]
    pattern: str
    guess: bool = False


class Credential(Struct, frozen=True):
    kind: str
    start: int
    end: int
    is_guess: bool = False

    def is_likely_a_sample(self, path_kind: str) -> bool:
        """Tell whether a file of this kind, such as a test, often holds a harmless one."""
        return self.is_guess and path_kind in ("testing", "documentation")


@cache
def _clues() -> tuple[list[str], list[Shape]]:
    """Return every clue, and in a list of the same length, the shape that each points to."""
    shapes = msgspec.convert(bundled_data("credentials.yml"), list[Shape])
    return [clue for shape in shapes for clue in shape.clues], [shape for shape in shapes for _ in shape.clues]


def find_credentials(text: str, held: Iterable[str] = ()) -> list[Credential]:
    """Return the credentials in order. Of two that overlap, the surer is kept: ``held``, a shape, a guess."""
    if not text:
        return []
    found = [*_by_value(text, held), *_by_shape(text), *_in_urls(text), *_by_name(text)]
    kept: list[Credential] = []
    for credential in sorted(found, key=lambda each: each.start):
        if text.startswith(_PUBLISHED, credential.start):
            continue
        if not kept or credential.start >= kept[-1].end:
            kept.append(credential)
        elif credential.kind == HELD_SECRET or (kept[-1].is_guess and not credential.is_guess):
            kept[-1] = credential
    return kept


def is_firebase_key(credential: Credential, text: str, file_lines: Iterable[str]) -> bool:
    """Tell whether this is the Google key in a Firebase app's settings, which every user of the app is sent."""
    before = text[max(0, credential.start - 80) : credential.start]
    is_named = credential.kind == "Google API Key" and _FIREBASE_NAME.search(before)
    return bool(is_named and any(map(_FIREBASE_FILE.search, file_lines)))


def looks_like_a_password(value: str) -> bool:
    """Tell a password that may be in use from a word, a template or what a person makes up for an example."""
    if len(value) < 8 or _TEMPLATE.search(value):
        return False
    if _MADE_UP.search(value) and not (len(value) >= 24 and _is_random(value, 0.35) and len(set(value)) > 20):
        return False
    has_both = re.search(r"[A-Za-z]", value) and re.search(r"\d", value)
    return bool(has_both) or _is_random(value)


def _by_value(text: str, held: Iterable[str]) -> Iterator[Credential]:
    for value in held:
        if value in text:
            yield from (Credential(HELD_SECRET, *match.span()) for match in re.finditer(re.escape(value), text))


def _by_shape(text: str) -> Iterator[Credential]:
    clues, shapes = _clues()
    for shape in dict.fromkeys(compress(shapes, map(ascii_lower(text).__contains__, clues))):
        for match in re.finditer(shape.pattern, text, re.ASCII):
            start, end = match.span(match.lastindex or 0)
            secret = text[start:end]
            if _PLACEHOLDER.search(secret) or (shape.guess and not _looks_like_a_key(secret)):
                continue
            if match.lastindex or shape.kind == PRIVATE_KEY or not _is_part_of_something(text, start, end):
                yield Credential(shape.kind, start, end, shape.guess)


def _in_urls(text: str) -> Iterator[Credential]:
    for match in URL_PASSWORD.finditer(text):
        if not _TEMPLATE.search(match[1]) and looks_like_a_password(unquote(match[1])):
            yield Credential("password in a URL", *match.span(1), is_guess=True)


def _by_name(text: str) -> Iterator[Credential]:
    for each in find_assignments(text):
        value = each.value if each.is_quoted else re.split(r"""[;,&"'`]""", each.value)[0]
        is_code = not each.is_quoted and "." in value
        is_too_short = len(value) < _SHORTEST_TOKEN and "pass" not in each.name.lower()
        if is_code or is_too_short or _KEY_ID.search(each.name):
            continue
        if _looks_like_a_key(value) and surely_names_a_secret(each.name):
            yield Credential("key or password", each.start, each.start + len(value), is_guess=True)


def _looks_like_a_key(value: str) -> bool:
    if len(value) < _SHORTEST_KEY or not _KEY_CHARACTERS.fullmatch(value):
        return False
    with suppress(ValueError):  # Such as user:password, for basic authentication.
        if _MADE_UP.search(b64decode(value, validate=True).decode()):
            return False
    return looks_like_a_password(value) and _is_random(value) and len(set(value)) >= 9


def _is_random(value: str, share: float = 0.25) -> bool:
    """Tell random characters from words, by how often one sort follows another. A capital may start a word."""
    sorts = re.sub(r"[^A-Za-z0-9]", "", value)
    sorts = re.sub(r"\d", "0", re.sub(r"[A-Z]", "A", re.sub(r"[a-z]", "a", sorts)))
    changes = sum(1 for one, other in pairwise(sorts) if one != other and one + other != "Aa")
    return changes >= share * len(value)


def _is_part_of_something(text: str, start: int, end: int) -> bool:
    """Tell whether a match starts mid-word, or stands in base64, where chance puts any prefix sooner or later."""
    before = text[max(0, start - 40) : start]
    if before[-1:].isascii() and before[-1:].isalnum() and not _ESCAPE.search(before):
        return True
    if before[-1:] not in ("+", "/", "-", "_", "\n", ""):
        return False
    sides = (_BASE64.match(before[::-1]), _BASE64.match(text, end, end + 40))
    return any(side and len(side[0]) >= 20 and re.search("[A-Z]", side[0]) and _is_random(side[0]) for side in sides)

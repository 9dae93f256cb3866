"""The test of whether a change alters code, or only comments and layout."""

import io
import re
import tokenize
from contextlib import suppress
from itertools import groupby
from typing import TYPE_CHECKING

from pygments.token import Comment, String, is_token_subtype

from orch_ci.git.change import ABSENT, SUBMODULE, TouchedFile
from orch_ci.git.repository import Repository

if TYPE_CHECKING:
    from pygments.lexer import Lexer

_MAX_BYTES = 500_000  # Anything larger is generated, and slow to lex.
_DIRECTIVES = (Comment.Preproc, Comment.PreprocFile)  # Pygments counts #include and #[derive] as comments.
_NOT_PROGRAMS = (".configs", ".css", ".data", ".diff", ".html", ".markup", ".special", ".templates", ".textfmts")


def alters_code(repository: Repository, file: TouchedFile, *, prose: bool = False) -> bool | None:
    """Return whether more than comments and layout changed, or None if the file cannot be read as a program.

    Docstrings and messages count only with ``prose``.
    """
    from pygments.lexers import find_lexer_class_for_filename

    lexer = find_lexer_class_for_filename(file.path.rpartition("/")[2])
    if not lexer or lexer.__module__.endswith(_NOT_PROGRAMS) or SUBMODULE in (file.mode, file.old_mode):
        return None
    versions = [
        b"" if mode == ABSENT else repository.blob(blob)
        for mode, blob in ((file.old_mode, file.old_blob), (file.mode, file.blob))
    ]
    if max(map(len, versions)) > _MAX_BYTES:
        return None
    before, after = (version.decode(errors="replace") for version in versions)
    if lexer.name == "Python" and _moves_a_line_between_blocks(before, after):
        return True
    return _code(lexer(), before, prose) != _code(lexer(), after, prose)


def _moves_a_line_between_blocks(before: str, after: str) -> bool:
    """Python's indentation is more than layout. A name that begins a line in one version alone was only rewrapped."""
    pairs = zip(_depths(before), _depths(after), strict=False)
    return any(old != new and None not in (old, new) for old, new in pairs)


def _depths(python: str) -> list[int | None]:
    """Return, for each name, how many blocks it is inside, or None if it is not the first of its statement's line."""
    depths: list[int | None] = []
    depth, is_first = 0, True
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(python, newline=None).readline):
            depth += (token.type == tokenize.INDENT) - (token.type == tokenize.DEDENT)
            if token.type == tokenize.NAME:
                depths.append(depth if is_first else None)
            is_first = token.type == tokenize.NEWLINE or (is_first and token.type != tokenize.NAME)
    return depths


def _code(lexer: "Lexer", source: str, prose: bool) -> str:
    pieces = []
    for is_text, tokens in groupby(lexer.get_tokens(source), key=lambda token: is_token_subtype(token[0], String)):
        if is_text:
            text = "".join(value for _, value in tokens)
            pieces.append(text if prose or not re.search(r"\s", text) else "")
        else:
            code = (value for kind, value in tokens if not is_token_subtype(kind, Comment) or kind in _DIRECTIVES)
            pieces.append(re.sub(r"[\s,;]+", "", "".join(code)))
    return "".join(pieces)

"""Find the documents that describe a project, and index them."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from posixpath import basename, join

from msgspec import Struct

from orch_ci.system.text import decode_text, split_front_matter
from orch_ci.wording import printable, shorten

DOCS_INDEX = "docs_index"
FOLDERS = ("Docs", "Documents", "docs")
PRODUCT, CONTEXT = "PRODUCT.md", "CONTEXT.md"
_OPENING_BYTES = 8192
# Comments and code, which the opening may cut short; badges and rules; HTML's tags; a link's address.
_NOT_PROSE = re.compile(
    r"<!--.*?(?:-->|\Z)|^(```|~~~).*?(?:^\1|\Z)|^[ \t]*(?:\[?!\[|[=-]{3,}).*?$|</?[a-z][^<>]*>|(?<=\])\([^()\s]*\)",
    re.S | re.M,
)


class IndexedFile(Struct, frozen=True):
    path: str
    summary: str


class DocsIndex(Struct, frozen=True):
    discovered_at: str
    docs_folder: str | None
    files: tuple[IndexedFile, ...]
    total_files: int
    has_product_md: bool


def usual_folder(paths: Collection[str], project: str) -> str | None:
    """Return the first of ``FOLDERS`` that the project has."""
    folders = (join(project, name) for name in FOLDERS)
    return next((folder for folder in folders if any(path.startswith(f"{folder}/") for path in paths)), None)


def documents_at(paths: Collection[str], place: str) -> list[str]:
    """Return the Markdown files at or below this path, ``PRODUCT.md`` first."""
    found = (path for path in paths if path.lower().endswith(".md") and f"{path}/".startswith(f"{place}/"))
    return sorted(found, key=lambda path: (not is_product(path), path))


def usual_product(paths: Collection[str], project: str) -> str:
    """Return the path at which the project's ``PRODUCT.md`` belongs."""
    return join(usual_folder(paths, project) or join(project, FOLDERS[0]), PRODUCT)


def missing_product_message(paths: Collection[str], project: str) -> str:
    wanted, stray = usual_product(paths, project), join(project, PRODUCT)
    step = f"Move {stray} there" if stray in paths else "Say in it what to build"
    return f"There is no {wanted} in the last commit. {step}, and commit that."


def is_product(path: str) -> bool:
    return basename(path).lower() == PRODUCT.lower()


def index_documents(root: Path, place: str | None, documents: list[str], moment: str) -> DocsIndex:
    """Summarise each document. A link is left out unless it leads to a file below ``root``."""
    files = []
    for path in dict.fromkeys(documents):
        target = Path(os.path.realpath(root / path))
        if target.is_relative_to(root.resolve()) and os.path.isfile(target):
            files.append(IndexedFile(path, _summary(target)))
    return DocsIndex(moment, place, tuple(files), len(files), any(is_product(file.path) for file in files))


def _summary(file: Path) -> str:
    with file.open("rb") as stream:
        _, opening = split_front_matter(printable(decode_text(stream.read(_OPENING_BYTES))))
    lines = _NOT_PROSE.sub("", opening).splitlines()
    title, *rest = [line.strip("#*- \t") for line in lines if line.strip("#*- \t")] or [""]
    return shorten(f"{title}: {' '.join(rest)}" if rest else title, 200)

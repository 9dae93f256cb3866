"""What the model sees of a commit.

These names are the keys of model files that users keep, and so a part of the file's format: what one means must never
change. That is why nothing here reads the routing table or the vocabulary. A new name is harmless, since a file without
it gives it no weight.
"""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

Edit = tuple[str, str]  # A status (A, M, D or R) and a path.
Group = tuple[Collection[str], float]  # Features that are present, and the degree to which each is.
MOST_EDITS = 50
_MOST_CHARACTERS = 600
_remembered = lru_cache(maxsize=20_000)

_WORD = re.compile(r"[^\W\d_]{2,24}")
_ENDING = re.compile(r"(?<=...)(?:ing|ed|es|(?<!s)s|e)$")
_CLOSES = re.compile(r"(fix|clos|resolv)\w*:? +(?:#|https)")
# Trailers, links, and the prefixes of squashed commits, which would give the answer away in training.
_NOT_PROSE = re.compile(r"^(?:[\w-]+-by:.*|[*\- ]*\w+(?:\([^()\n]*\))?!?: )|https?://\S+", re.M)
_SHAPES = {
    "shape:backtick": re.compile("`"),
    "shape:version": re.compile(r"\d\.\d"),
    "shape:flag": re.compile(r"--\w"),
    "shape:identifier": re.compile(r"[a-z][A-Z]|\w_\w"),
    "shape:call": re.compile(r"\(\)"),
}
# The first that matches. A folder's pattern sees "/a/b/", and a file's sees its name; both in lower case.
_KINDS = {
    "ci": (
        r"^/(\.github/(workflows|actions)|\.(circleci|buildkite|kokoro|gitlab)|\.?ci)/",
        r"^(\.travis|\.gitlab-ci|\.?appveyor|azure-pipelines|\.cirrus|\.?codecov|jenkinsfile)",
    ),
    "changelog": (
        r"/(\.changes(et)?|changelog\.d|news|newsfragments|releasenotes)/",
        r"^(change(log|s)|history|news|release[-_]?notes)(\.(md|rst|txt))?$",
    ),
    "lock": (None, r"\.lock(file|b)?$|[-.]lock\.(json|yaml)$|^go\.sum$"),
    "manifest": (
        None,
        r"^((package|composer)\.json|(pyproject|cargo)\.toml|setup\.(py|cfg)|go\.mod|pom\.xml|pubspec\.yaml|gemfile)$"
        r"|^(requirements|constraints).*\.(txt|in)$|\.(csproj|props|gemspec|gradle|gradle\.kts)$",
    ),
    "test": (
        r"[/._-](tests?|testing|testdata|specs?|e2e|fixtures?|snapshots)[/._-]",
        r"(^|[._-])(tests?|testing|specs?|e2e|fixtures?|conftest)[._-]|tests?\.(java|kt|cs|php|swift)$|\.snap$",
    ),
    "bench": (r"[/._-]bench(es|marks?)?[/._-]", r"(^|[._-])bench(es|marks?)?[._-]"),
    "docs": (r"/(docs?|documentation|website|site|www|man)/", r"\.(md|mdx|rst|adoc)$|^(readme|license|authors|mkdocs)"),
    "example": (r"/_?(examples?|samples?|demos?|playgrounds?)/", None),
    "build": (
        None,
        r"^(makefile|dockerfile|cmakelists\.txt|justfile|meson\.build|build(\.rs|\.bazel)?|configure\.ac)$"
        r"|^(noxfile\.py|tox\.ini)$|\.(cmake|mk|bzl|nix|dockerfile)$",
    ),
    "script": (r"/(scripts?|tools|hack|xtask|dev)/", r"\.(sh|ps1|bat)$"),
    "config": (r"/\.", r"^\.|\.config\.\w+$|\.(ya?ml|toml|ini|cfg|json|xml)$"),
    "asset": (None, r"\.(png|jpe?g|gif|svg|ico|css|scss|html|po|txt)$"),
}
_KIND_NAMES = (*_KINDS, "source")
_FOLDERS, _FILES = ([re.compile(patterns[side] or "^(?!)") for patterns in _KINDS.values()] for side in (0, 1))


class PathFeatures(NamedTuple):
    kind: str
    name: str
    extension: str
    words: frozenset[str]


def features(subject: str, body: str, edits: Sequence[Edit]) -> list[Group]:
    """``subject`` is without any declared type."""
    subject, body = subject[:_MOST_CHARACTERS], body[:_MOST_CHARACTERS].lower()
    statuses = tuple([status for status, _ in edits])
    paths = [path_features(path) for _, path in edits]
    kinds, names, extensions, words = zip(*paths, strict=True) if paths else ((), (), (), ())
    outline, kinds_of_edit = _outline(statuses, kinds)
    whole = subject_features(subject, "source" in kinds)
    whole.update(outline, [f"closes:{verb}" for verb in _CLOSES.findall(f"{subject.lower()} {body}")])
    prose = set(map(_body_feature, _WORD.findall(_NOT_PROSE.sub("", body) if ":" in body else body)))
    # These are scaled down, so that a long body or a commit of many files does not drown the subject.
    shared = (prose, kinds_of_edit, set(names), set(extensions), set().union(*words))
    return [(whole, 1.0), *[(group, len(group) ** -0.5) for group in shared if group]]


def subject_words(subject: str) -> list[str]:
    return _WORD.findall(subject.lower())


@_remembered
def stem(word: str) -> str:
    return _ENDING.sub("", word)


def subject_features(subject: str, touches_source: bool) -> set[str]:
    stems = list(map(stem, subject_words(subject)))
    # "Add" beside source code is a feature; beside anything else it seldom is.
    place = "source" if touches_source else "other"
    names = {shape for shape, pattern in _SHAPES.items() if pattern.search(subject)}
    names.add(f"length:{_magnitude(len(stems))}")
    previous = None
    for word in stems:
        names.update((f"word:{word}", f"word-{place}:{word}"))
        names.update((f"pair:{previous} {word}",) if previous else (f"first:{word}", f"first-{place}:{word}"))
        previous = word
    return names


@_remembered
def _body_feature(word: str) -> str:
    return f"body:{stem(word)}"


@_remembered
def path_features(path: str) -> PathFeatures:
    folder, _, name = path.lower().rpartition("/")
    folder_rank, folder_words = _read_part(f"/{folder}/", is_folder=True)
    name_rank, name_words = _read_part(name, is_folder=False)
    kind = _KIND_NAMES[min(folder_rank, name_rank)]
    name = name if name.isprintable() else ""
    return PathFeatures(kind, f"file:{name}", f"extension:{name.rpartition('.')[2]}", folder_words | name_words)


@_remembered
def _read_part(part: str, *, is_folder: bool) -> tuple[int, frozenset[str]]:
    """Folders and file names recur far more often than whole paths do."""
    patterns = _FOLDERS if is_folder else _FILES
    rank = next((rank for rank, pattern in enumerate(patterns) if pattern.search(part)), len(patterns))
    return rank, frozenset(f"path:{word}" for word in _WORD.findall(part))


@lru_cache(maxsize=2000)
def _outline(statuses: tuple[str, ...], kinds: tuple[str, ...]) -> tuple[list[str], set[str]]:
    """The features of the commit's shape as a whole, and those of each kind of edit."""
    distinct = sorted(set(kinds))
    whole = [
        "commit",
        f"files:{_magnitude(len(kinds))}",
        f"statuses:{''.join(sorted(set(statuses)))}",
        f"kinds:{' '.join([kind for kind in distinct if kind != 'changelog'] or distinct)}",
        *[f"kind:{kind}" for kind in distinct],
        *[f"mostly:{kind}" for kind in distinct if 2 * kinds.count(kind) > len(kinds)],
    ]
    return whole, {f"edit:{status} {kind}" for status, kind in zip(statuses, kinds, strict=True)}


def _magnitude(number: int) -> int:
    return min(number.bit_length(), 6)

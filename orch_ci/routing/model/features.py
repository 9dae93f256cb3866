"""What the model sees of a commit.

These names are the keys of model files that users keep, and so a part of the file's format: what one means must never
change. That is why nothing here reads the routing table or the vocabulary. A new name is harmless, since a file without
it gives it no weight.
"""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache, partial
from itertools import compress, count, pairwise, repeat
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
    top: str
    words: frozenset[str]


def features(subject: str, body: str, edits: Sequence[Edit]) -> list[Group]:
    """``subject`` is without any declared type."""
    subject, body = subject[:_MOST_CHARACTERS], body[:_MOST_CHARACTERS].lower()
    statuses = tuple([status for status, _ in edits])
    paths = [path_features(path) for _, path in edits]
    kinds, names, extensions, tops, path_words = zip(*paths, strict=True) if paths else ((),) * 5
    outline, kinds_of_edit = _outline(statuses, kinds)
    words, in_paths = subject_words(subject), set().union(*path_words)
    closes = [f"closes:{verb}" for verb in _CLOSES.findall(f"{subject.lower()} {body}")]
    whole = {*word_features(words, set(kinds)), *_manner(subject, words, in_paths), *outline, *closes}
    whole.update(in_every_path(frozenset.intersection(*path_words)) if paths else ())
    prose = set(map(_body_feature, _WORD.findall(_NOT_PROSE.sub("", body) if ":" in body else body)))
    # These are scaled down, so that a long body or a commit of many files does not drown the subject.
    shared = (prose, kinds_of_edit, set(names), set(extensions), set(tops), in_paths)
    return [(whole, 1.0), *[(group, len(group) ** -0.5) for group in shared if group]]


def subject_words(subject: str) -> list[str]:
    return _WORD.findall(subject.lower())


@_remembered
def stem(word: str) -> str:
    return _ENDING.sub("", word)


def word_features(words: list[str], kinds: Collection[str]) -> list[str]:
    """Each name is a colon and the stems that it is about, after what it says of them."""
    stems = list(map(stem, words))
    # "Add" beside source code is a feature; beside anything else it seldom is.
    place = "source" if "source" in kinds else "other"
    names = [f"pair:{one} {other}" for one, other in pairwise(stems)]
    for word in stems:
        names += f"word:{word}", f"word-{place}:{word}"
    if stems:
        verb = stems[0]
        names += f"first:{verb}", f"first-{place}:{verb}", f"opening:{' '.join(stems[:2])}", f"last:{stems[-1]}"
        names += [f"first-with-{kind}:{verb}" for kind in kinds]
    return names


def _manner(subject: str, words: list[str], in_paths: set[str]) -> list[str]:
    """How the subject is written, whatever it is about."""
    names = [shape for shape, pattern in _SHAPES.items() if pattern.search(subject)]
    names.append(f"length:{_magnitude(len(words))}")
    if words:
        names.append(f"ending:{words[0][-3:]}")
        names.append("names-a-path:no" if in_paths.isdisjoint(map("path:".__add__, words)) else "names-a-path:yes")
    return names


@_remembered
def in_every_path(words: frozenset[str]) -> list[str]:
    return [f"every-{word}" for word in words]


@_remembered
def _body_feature(word: str) -> str:
    return f"body:{stem(word)}"


@_remembered
def path_features(path: str) -> PathFeatures:
    folder, _, name = path.lower().rpartition("/")
    folder_rank, folder_words = _read_folder(f"/{folder}/")
    name_rank, name_words = _read_name(name)
    kind = _KIND_NAMES[min(folder_rank, name_rank)]
    name = name if name.isprintable() else ""
    extension, top = name.rpartition(".")[2], folder.partition("/")[0] if folder.isprintable() else ""
    return PathFeatures(kind, f"file:{name}", f"extension:{extension}", f"top:{top}", folder_words | name_words)


def _read_part(patterns: list[re.Pattern[str]], part: str) -> tuple[int, frozenset[str]]:
    rank = next(compress(count(), map(re.Pattern.search, patterns, repeat(part))), len(patterns))
    return rank, frozenset(map("path:".__add__, _WORD.findall(part)))


# Folders and file names recur far more often than whole paths do.
_read_folder = _remembered(partial(_read_part, _FOLDERS))
_read_name = _remembered(partial(_read_part, _FILES))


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
        *[f"files-{kind}:{_magnitude(kinds.count(kind))}" for kind in distinct],
        *[f"mostly:{kind}" for kind in distinct if 2 * kinds.count(kind) > len(kinds)],
    ]
    return whole, {f"edit:{status} {kind}" for status, kind in zip(statuses, kinds, strict=True)}


def _magnitude(number: int) -> int:
    return min(number.bit_length(), 6)

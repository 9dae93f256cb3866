"""The features that the model finds in a commit.

These names are the keys of model files that users keep, and so a part of the file's format: what one means must never
change. That is why nothing here reads the routing table or the vocabulary. A new name is harmless, since a file without
it gives it no weight.
"""

import re
from collections.abc import Callable, Collection, Iterable
from functools import cache, lru_cache, partial
from itertools import compress, pairwise, repeat
from typing import Generic, NamedTuple, Protocol, TypeVar

WORD = re.compile(r"[^\W\d_]{2,24}")
cached = lru_cache(maxsize=20_000)

# The first kind that matches wins. Its patterns see the folder, as "/a/b/", and the file's name, in lower case.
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
_FOLDERS, _FILES = ([patterns[side] for patterns in _KINDS.values()] for side in (0, 1))


class PathFeatures(NamedTuple):
    kind: str
    name: str
    extension: str
    top: str
    words: frozenset[str]


@cached
def path_features(path: str) -> PathFeatures:
    folder, _, name = path.lower().rpartition("/")
    folder_rank, folder_words = _read_folder(f"/{folder}/")
    name_rank, name_words = _read_name(name)
    kind = _KIND_NAMES[min(folder_rank, name_rank)]
    name = name if name.isprintable() else ""
    extension = name.rpartition(".")[2]
    top = folder.partition("/")[0] if folder.isprintable() else ""
    return PathFeatures(kind, f"file:{name}", f"extension:{extension}", f"top:{top}", folder_words | name_words)


def _read_part(patterns: list[str | None], part: str) -> tuple[int, frozenset[str]]:
    ranks = (rank for rank, pattern in enumerate(patterns) if pattern and _compiled(pattern).search(part))
    return next(ranks, len(patterns)), frozenset(WORD.findall(part))


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """Compile on use: a commit that declares its type needs none of these."""
    return re.compile(pattern)


# Folders and file names recur far more often than whole paths do.
_read_folder = cached(partial(_read_part, _FOLDERS))
_read_name = cached(partial(_read_part, _FILES))


Edit = tuple[str, str]  # A status (A, M, D or R) and a path.
MOST_EDITS = 50
_MOST_CHARACTERS = 600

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
Total = TypeVar("Total")


class Scorer(Protocol[Total]):
    """Adds features up: to a model's scores or, in training, to a list of the features themselves."""

    def weigh(self, names: Iterable[str]) -> Total: ...

    def add(self, totals: Iterable[Total]) -> Total: ...

    def scaled(self, total: Total, degree: float) -> Total: ...


class FeatureReader(Generic[Total]):
    """Finds a commit's features and adds them up. Words and paths recur, so their totals are cached."""

    def __init__(self, scorer: Scorer[Total]) -> None:
        self._weigh, self._add, self._scaled = scorer.weigh, scorer.add, scorer.scaled
        self._word = {place: self._cached_total(partial(_of_word, place)) for place in ("source", "other")}
        self._verb, self._style = self._cached_total(_of_verb), self._cached_total(_of_style)
        self._prose = self._cached_total(lambda word: [f"body:{word}"])
        self._outline = lru_cache(maxsize=2000)(self._of_outline)
        self._edits = lru_cache(maxsize=5000)(self._of_edits)

    def read(self, subject: str, body: str, edits: tuple[Edit, ...]) -> Total:
        """Return the total of a commit's features. ``subject`` is without any declared type."""
        subject, body = subject[:_MOST_CHARACTERS], body[:_MOST_CHARACTERS].lower()
        words, (of_edits, kinds, in_paths) = subject_words(subject), self._edits(edits)
        stems = list(map(stem, words))
        shapes = tuple(compress(_SHAPES, map(re.Pattern.search, _SHAPES.values(), repeat(subject))))
        style = self._style(shapes, _magnitude(len(words)), not in_paths.isdisjoint(words))
        totals = [of_edits, style, *map(self._word[_place(kinds)], set(stems))]
        if words:
            totals += self._verb(words[0], kinds), self._weigh(_of_order(stems))
        text = f"{subject.lower()} {body}"
        if "#" in text or "https" in text:
            totals.append(self._weigh(set(map("closes:".__add__, _CLOSES.findall(text)))))
        if ":" in body:
            body = _NOT_PROSE.sub("", body)
        if prose := set(map(stem, WORD.findall(body))):
            totals.append(self._scaled(self._add(map(self._prose, prose)), len(prose) ** -0.5))
        return self._add(totals)

    def _of_edits(self, edits: tuple[Edit, ...]) -> tuple[Total, frozenset[str], frozenset[str]]:
        """Return the total for the edits, the kinds of their paths, and the words in those paths."""
        if not edits:
            return self._outline((), ()), frozenset(), frozenset()
        statuses, paths = zip(*edits, strict=True)
        kinds, names, extensions, tops, words = zip(*map(path_features, paths), strict=True)
        in_any = frozenset[str]().union(*words)
        groups = set(names), set(extensions), set(tops), _of_paths(in_any)
        in_all = self._weigh(_of_all_paths(words))
        return self._add([self._outline(statuses, kinds), in_all, *map(self._damped, groups)]), frozenset(kinds), in_any

    def _of_outline(self, statuses: tuple[str, ...], kinds: tuple[str, ...]) -> Total:
        """Return the total for the commit's shape as a whole, and for each kind of edit."""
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
        edits = {f"edit:{status} {kind}" for status, kind in zip(statuses, kinds, strict=True)}
        return self._add([self._weigh(whole), self._damped(edits)])

    def _damped(self, names: Collection[str]) -> Total:
        """Scale a group's total down, so that a commit of many files does not drown the subject."""
        return self._scaled(self._weigh(names), (len(names) or 1) ** -0.5)

    def _cached_total(self, names_of: Callable[..., Iterable[str]]) -> Callable[..., Total]:
        return cached(lambda *about: self._weigh(names_of(*about)))


def subject_words(subject: str) -> list[str]:
    return WORD.findall(subject.lower())


@cached
def stem(word: str) -> str:
    return _ENDING.sub("", word)


def word_features(words: list[str], kinds: Collection[str]) -> set[str]:
    """Return the features of a subject's words. Each name ends in a colon and the stems that it is about."""
    stems = list(map(stem, words))
    of_each = (name for each in stems for name in _of_word(_place(kinds), each))
    return {*of_each, *_of_verb(words[0], kinds), *_of_order(stems)} if words else set()


def edit_features(edits: tuple[Edit, ...]) -> dict[str, list[str]]:
    """Map each path to the features that it gives the commit."""
    seen = [(status, path, path_features(path)) for status, path in edits]
    in_all = _of_all_paths([of.words for _, _, of in seen]) if seen else []
    features = {}
    for status, path, of in seen:
        by_kind = [f"kind:{of.kind}", f"edit:{status} {of.kind}"]
        features[path] = [*by_kind, of.name, of.extension, of.top, *_of_paths(of.words), *in_all]
    return features


def _of_paths(words: Iterable[str]) -> list[str]:
    return list(map("path:".__add__, words))


def _of_all_paths(words: Iterable[frozenset[str]]) -> list[str]:
    return list(map("every-path:".__add__, frozenset.intersection(*words)))


def _place(kinds: Collection[str]) -> str:
    """Tell source code from the rest, since "add" means a feature only beside source code."""
    return "source" if "source" in kinds else "other"


def _of_word(place: str, word: str) -> list[str]:
    return [f"word:{word}", f"word-{place}:{word}"]


def _of_verb(word: str, kinds: Collection[str]) -> list[str]:
    verb = stem(word)
    with_kinds = [f"first-with-{kind}:{verb}" for kind in kinds]
    return [f"first:{verb}", f"first-{_place(kinds)}:{verb}", f"ending:{word[-3:]}", *with_kinds]


def _of_order(stems: list[str]) -> set[str]:
    pairs = [f"pair:{one} {other}" for one, other in pairwise(stems)]
    return {*pairs, f"opening:{' '.join(stems[:2])}", f"last:{stems[-1]}"}


def _of_style(shapes: tuple[str, ...], length: int, names_a_path: bool) -> list[str]:
    """Return the features of how the subject is written, whatever it is about."""
    features = [*shapes, f"length:{length}"]
    if length:
        features.append("names-a-path:yes" if names_a_path else "names-a-path:no")
    return features


def _magnitude(number: int) -> int:
    return min(number.bit_length(), 6)

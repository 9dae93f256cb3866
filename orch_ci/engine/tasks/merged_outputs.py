"""Merge the outputs of several stages or subtasks. The result does not depend on which finished first."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any

from orch_ci.agents.replies import REMARKS
from orch_ci.agents.similarity import are_alike, contradict
from orch_ci.config.models.pipeline import CODE_CHANGES
from orch_ci.model_words import as_list
from orch_ci.outcomes import SEVERITIES, Severity, severity_of
from orch_ci.values import replace
from orch_ci.wording import shorten

DIGEST_CHARACTERS = 2000  # About 500 tokens.
_MAX_COMPARED = 200  # Remarks of each kind. Comparing is quadratic, and no digest has room for more.


@dataclass(frozen=True)
class Remark:
    """A summary, a risk or a recommendation, and everyone who made it."""

    text: str
    sources: tuple[str, ...]
    severity: Severity = "medium"
    mitigation: str = ""


@dataclass(frozen=True)
class Digest:
    """The merged remarks, most severe first. Each kind is capped in length, and ``omitted`` counts the rest."""

    summaries: tuple[Remark, ...] = ()
    risks: tuple[Remark, ...] = ()
    recommendations: tuple[Remark, ...] = ()
    conflicts: tuple[tuple[Remark, Remark], ...] = ()
    code_changes: tuple[str, ...] = ()
    omitted: int = 0

    def __bool__(self) -> bool:
        return self != Digest()


def merge(outputs: Mapping[str, Mapping[str, Any]]) -> Digest:
    """Return the digest of the outputs, which are keyed by the name of their source."""
    sources = sorted(outputs.items())

    def remarks(kind: str) -> tuple[Remark, ...]:
        return tuple(_remark(item, name) for name, given in sources for item in as_list(given.get(kind)))

    paths = {str(path) for _, given in sources for path in as_list(given.get(CODE_CHANGES))}
    digest = _digest(*map(remarks, REMARKS))
    return replace(digest, code_changes=tuple(sorted(paths)))


def join_values(values: Mapping[str, Any]) -> Any:
    """Combine the values that parallel stages gave for one output. Only exact repeats are dropped."""
    ordered = [values[source] for source in sorted(values)]
    if all(value == ordered[0] for value in ordered):
        return ordered[0]
    if all(isinstance(value, list) for value in ordered):
        return list({json.dumps(item, sort_keys=True): item for value in ordered for item in value}.values())
    if all(isinstance(value, str) for value in ordered):
        return "\n\n".join(f"{source}: {values[source]}" for source in sorted(values))
    return dict(sorted(values.items()))


@lru_cache(maxsize=8)  # A task's page is written at every transition.
def _digest(*kinds: tuple[Remark, ...]) -> Digest:
    merged = [_without_duplicates(remarks) for remarks in kinds]
    summaries, risks, recommendations = shown = [tuple(_capped(remarks)) for remarks in merged]
    pairs = combinations(merged[2][:_MAX_COMPARED], 2)
    conflicts = [
        (one, other) for one, other in pairs if one.sources != other.sources and contradict(one.text, other.text)
    ]
    omitted = sum(map(len, merged)) - sum(map(len, shown))
    return Digest(summaries, risks, recommendations, tuple(conflicts), omitted=omitted)


def _without_duplicates(remarks: Sequence[Remark]) -> list[Remark]:
    kept: list[Remark] = []
    for remark in sorted(remarks, key=lambda remark: SEVERITIES.index(remark.severity)):
        match = next((at for at, each in enumerate(kept[:_MAX_COMPARED]) if are_alike(each.text, remark.text)), None)
        if match is None:
            kept.append(remark)
        else:
            first = kept[match]
            sources = tuple(sorted({*first.sources, *remark.sources}))
            kept[match] = replace(first, sources=sources, mitigation=first.mitigation or remark.mitigation)
    return kept


def _capped(remarks: Iterable[Remark]) -> Iterator[Remark]:
    room = DIGEST_CHARACTERS
    for remark in remarks:
        brief = replace(remark, text=shorten(remark.text, 600), mitigation=shorten(remark.mitigation, 300))
        room -= len(brief.text) + len(brief.mitigation) + sum(map(len, brief.sources))
        if room < 0:
            return
        yield brief


def _remark(item: Any, source: str) -> Remark:
    if not isinstance(item, dict):
        return Remark(str(item), (source,))
    texts = (item.get(key) for key in ("risk", "recommendation", "description", "text", "message", "title"))
    text = next(filter(None, texts), None) or json.dumps(item, ensure_ascii=False, sort_keys=True)
    return Remark(str(text), (source,), severity_of(item.get("severity"), "medium"), str(item.get("mitigation") or ""))

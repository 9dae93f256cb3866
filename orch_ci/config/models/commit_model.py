"""The learned model as a file: the one that we ship, or a repository's own in its place.

A repository's file holds every weight, not a correction to ours, so that retraining ours cannot change its meaning.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from orch_ci.bundled import DEFAULTS
from orch_ci.config.files import MAX_BYTES
from orch_ci.system.files import write_whole

if TYPE_CHECKING:
    from orch_ci.config.document import Document

NAME = "commit-model.json"
FORMAT = 1
LABELS = ("feat", "fix", "refactor", "docs", "test", "ci", "build", "perf", "style", "chore")
UNIT = 100  # Weights are whole hundredths, which add up alike on every machine.
_MOST_WEIGHT = 1_000_000
_ROOM_BYTES = 900_000


class CommitModel(msgspec.Struct, frozen=True, eq=False):
    """For each feature of a commit, how much it speaks for each of ``LABELS``."""

    weights: Mapping[str, tuple[int, ...]]

    def __repr__(self) -> str:
        return f"CommitModel of {len(self.weights):,} features"


class _WeightsOnUse(Mapping[str, tuple[int, ...]]):
    """Decodes a row of weights when it is asked for, since one commit needs few of the thousands."""

    def __init__(self, rows: dict[str, msgspec.Raw]) -> None:
        self._rows = rows

    def __getitem__(self, name: str) -> tuple[int, ...]:
        return tuple(msgspec.json.decode(self._rows[name]))

    def __iter__(self) -> Iterator[str]:
        return iter(self._rows)

    def __len__(self) -> int:
        return len(self._rows)


class _Header(msgspec.Struct):
    format: int


class _File(_Header):
    labels: tuple[str, ...]
    weights: dict[str, tuple[int, ...]]


class _ValidatedFile(msgspec.Struct):
    weights: dict[str, msgspec.Raw]


@cache
def bundled_model() -> CommitModel:
    return read_validated_model((DEFAULTS / NAME).read_bytes())


def read_validated_model(content: bytes) -> CommitModel:
    """Read a model that has been validated before."""
    return CommitModel(_WeightsOnUse(msgspec.json.decode(content, type=_ValidatedFile).weights))


def read_model(file: str, content: bytes) -> "Document":
    """Read a model file. The document's data is a ``CommitModel``, unless it has a problem."""
    from orch_ci.config.document import Document

    document = Document(file)
    try:
        document.data = _decode(content)
    except ValueError as fault:
        document.report((), "bad-model", f"{fault}\nRun orch-ci learn again to replace it.")
    return document


def _decode(content: bytes) -> CommitModel:
    if len(content) > MAX_BYTES:
        raise ValueError("the model is over 1 MiB")
    text = content.decode("utf-8-sig", errors="replace")
    try:
        version = msgspec.json.decode(text, type=_Header).format
        if version > FORMAT:
            raise ValueError(f"the model has format {version}, from a newer orch-ci; this one reads format {FORMAT}")
        stored = msgspec.json.decode(text, type=_File)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"the model is damaged: {error}") from None
    rows = stored.weights.values()
    if version != FORMAT or stored.labels != LABELS or set(map(len, rows)) != {len(LABELS)}:
        raise ValueError("the model is damaged: it lacks a weight for each of the ten commit types")
    if max(map(max, rows)) > _MOST_WEIGHT or min(map(min, rows)) < -_MOST_WEIGHT:
        raise ValueError("the model is damaged: a weight is out of range")
    return CommitModel(stored.weights)


def write_model(model: CommitModel, folder: Path) -> Path:
    """Write the file atomically, since half a model would stop every command."""
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / NAME, encode_model(model))
    return folder / NAME


def encode_model(model: CommitModel, room: int = _ROOM_BYTES) -> bytes:
    """Write one feature a line, sorted, so that a diff can be read. The weakest are left out until the rest fit."""
    import json

    lines = []
    for name in sorted(model.weights, key=lambda name: (min(model.weights[name]) - max(model.weights[name]), name)):
        line = msgspec.json.encode(name) + b":" + msgspec.json.encode(model.weights[name])
        room -= len(line) + len(b",\n")
        if room < 0:
            break
        lines.append(line)
    head = f'{{"format": {FORMAT}, "labels": {json.dumps(LABELS)}, "weights": {{\n'.encode()
    return head + b",\n".join(sorted(lines)) + b"\n}}\n"

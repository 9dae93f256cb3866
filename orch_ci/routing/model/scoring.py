"""A model's score for each label: the sum of the weights of a commit's features."""

import math
import struct
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from orch_ci.config.models.commit_model import LABELS, UNIT, CommitModel
from orch_ci.routing.model.examples import Sample
from orch_ci.routing.model.features import Reader

_DEGREE_UNIT = 1000
_LANES = struct.Struct(f"<{len(LABELS)}q")
# Each lane counts from its middle, so that a negative sum does not borrow from its neighbour.
_MIDDLES = int.from_bytes(_LANES.pack(*[-(1 << 63)] * len(LABELS)), "little")


class _Lanes:
    """The weights for all labels lie side by side in one integer, so that one addition does the work of ten."""

    def __init__(self, model: CommitModel) -> None:
        self._weights, self._packed = model.weights, cache(self._pack)

    def weigh(self, names: Iterable[str]) -> int:
        return sum(map(self._packed, filter(self._weights.__contains__, names)))

    def add(self, totals: Iterable[int]) -> int:
        return sum(totals)

    def scaled(self, total: int, degree: float) -> int:
        return total // _DEGREE_UNIT * round(degree * _DEGREE_UNIT)

    def _pack(self, name: str) -> int:
        return ((int.from_bytes(_LANES.pack(*self._weights[name]), "little") ^ _MIDDLES) - _MIDDLES) * _DEGREE_UNIT


def scores(model: CommitModel, sample: Sample) -> list[float]:
    total = (_reader(model).read(*sample) + _MIDDLES) ^ _MIDDLES
    return [lane / (UNIT * _DEGREE_UNIT) for lane in _LANES.unpack(total.to_bytes(_LANES.size, "little"))]


def softmax(totals: Sequence[float]) -> list[float]:
    highest = max(totals)
    odds = [math.exp(total - highest) for total in totals]
    whole = sum(odds)
    return [each / whole for each in odds]


@lru_cache(maxsize=4)
def _reader(model: CommitModel) -> Reader[int]:
    return Reader(_Lanes(model))

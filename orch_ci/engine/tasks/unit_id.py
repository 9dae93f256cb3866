"""The id of a stage or of a unit in it, such as ``implement#T1#tests``. The record stores it as that text."""

from functools import lru_cache
from typing import NamedTuple

SEPARATOR = "#"
# The last part of the id of a stage that orch-ci adds to another.
TRIAL, TEAM_REVIEW, ONBOARDING = "tests", "review", "onboarding"


class UnitId(NamedTuple):
    base: str  # The stage's id in the pipeline's file. For an instance such as senior-dev#2, the role.
    parts: tuple[str, ...] = ()

    @staticmethod
    @lru_cache(maxsize=10_000)
    def parse(text: str) -> "UnitId":
        base, *parts = text.split(SEPARATOR)
        return UnitId(base, tuple(parts))

    def __str__(self) -> str:
        return SEPARATOR.join([self.base, *self.parts])

    @property
    def name(self) -> str:
        return self.parts[-1] if self.parts else self.base

    @property
    def parent(self) -> "UnitId":
        return UnitId(self.base, self.parts[:-1])

    def is_within(self, other: "UnitId") -> bool:
        """Return whether this is ``other`` or one of its units, at any depth."""
        return self.base == other.base and self.parts[: len(other.parts)] == other.parts

    def ends_with(self, tail: "UnitId") -> bool:
        return self.parts[-1 - len(tail.parts) :] == (tail.base, *tail.parts)


def child_id(parent: str, name: object) -> str:
    return str(UnitId(parent, (str(name),)))

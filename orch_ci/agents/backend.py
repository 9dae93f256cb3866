"""The protocol that every back end keeps."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from orch_ci.outcomes import Usage
from orch_ci.system.process import Capture, Deadline


@dataclass(frozen=True)
class Call:
    agent: str
    unit: str
    mode: Literal["plan", "agent"]
    prompt: Path
    directory: Path
    variables: Mapping[str, str]
    deadline: Deadline
    log: Capture


@dataclass(frozen=True)
class Answer:
    text: str
    usage: Usage = Usage()


class Backend(Protocol):
    """Making one raises ``UnavailableError`` when its program is missing."""

    name: str

    def ask(self, call: Call) -> Answer:
        """Raises ``StageError``, of the kind that says whether another try can help."""

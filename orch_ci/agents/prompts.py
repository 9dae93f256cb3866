"""Build a prompt: what is stable first, so that caches hit, and anything large by reference."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from orch_ci.git.worktree import INPUTS
from orch_ci.markup import as_text, render

PAYLOAD_BUDGET = 4096


@dataclass(frozen=True)
class Brief:
    """All that an agent is told."""

    agent: str
    unit: str  # The instance of a role that is fanned out; otherwise the role.
    role: str | None
    skill: str | None
    goal: str
    edits: bool
    reviews: bool
    outputs: tuple[str, ...]
    touches: tuple[str, ...]
    protected_paths: tuple[str, ...]
    test_command: str | None
    data: Mapping[str, Any]  # Other people's words: the request, earlier outputs, feedback.
    diff: Path | None  # In the workspace's inputs.
    workspace: Path
    task_id: str
    dispatch_id: str


def write_prompt(brief: Brief, folder: Path) -> Path:
    inline, references = _within_budget(brief.data, brief.workspace / INPUTS)
    prompt = folder / "prompt.md"
    prompt.write_text(
        render("prompt.md.j2", {**vars(brief), "inline": inline, "references": references}), encoding="utf-8"
    )
    return prompt


def _within_budget(data: Mapping[str, Any], folder: Path) -> tuple[dict[str, str], dict[str, Path]]:
    inline, references, room = {}, {}, PAYLOAD_BUDGET
    for number, (name, value) in enumerate(data.items()):
        if value in (None, "", [], ()):
            continue
        text = as_text(value)
        if len(text) <= room:
            inline[name], room = text, room - len(text)
        else:
            references[name] = folder / f"input-{number}.txt"
            references[name].write_text(text, encoding="utf-8")
    return inline, references

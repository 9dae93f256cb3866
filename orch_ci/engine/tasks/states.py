"""The states of a task and of a stage, and the only transitions between them."""

from collections.abc import Iterable, Mapping
from typing import Literal

TaskState = Literal[
    "pending",
    "classified",
    "routed",
    "running",
    "stage_done",
    "failed",
    "retrying",
    "waiting",
    "success",
    "dead_letter",
    "cancelled",
]
StageState = Literal["pending", "waiting", "running", "retrying", "success", "failed", "skipped", "cancelled"]

_ALWAYS = ("waiting", "cancelled")
TRANSITIONS: Mapping[Literal["task", "stage"], Mapping[str, tuple[str, ...]]] = {
    "task": {
        "pending": ("classified", *_ALWAYS),
        "classified": ("routed", *_ALWAYS),
        "routed": ("running", *_ALWAYS),
        "running": ("stage_done", "failed", *_ALWAYS),
        "stage_done": ("running", "success", *_ALWAYS),
        "failed": ("retrying", "dead_letter", *_ALWAYS),
        "retrying": ("running", *_ALWAYS),
        "waiting": ("cancelled",),  # Or back to where it was.
        "success": (),
        "dead_letter": (),
        "cancelled": (),
    },
    # A stage goes back to pending when its runner dies, when feedback reaches it, and on a re-run.
    # It stays pending when it expands into units.
    "stage": {
        "pending": ("running", "waiting", "skipped", "failed", "cancelled", "pending"),
        "waiting": ("pending", "cancelled"),
        "running": ("success", "failed", "skipped", "pending", "cancelled"),
        "failed": ("retrying", "pending", "skipped"),
        "retrying": ("running", "failed", "skipped", "pending", "cancelled"),
        "success": ("pending",),
        "skipped": ("pending",),
        "cancelled": (),
    },
}
FINAL_STATES = tuple(state for state, following in TRANSITIONS["task"].items() if not following)
IN_PROGRESS_STATES = ("routed", "running", "stage_done", "retrying")
DONE_STATES = ("success", "skipped")  # A stage in one of these holds up no other.
RETRIABLE_STATES = ("dead_letter", "failed", "cancelled")


class IllegalTransitionError(Exception):
    pass


def is_deferred(task: TaskState, stages: Iterable[StageState]) -> bool:
    """Return whether a task is unfinished, and nothing runs or is awaited."""
    return task in IN_PROGRESS_STATES and {"running", "retrying"}.isdisjoint(stages)

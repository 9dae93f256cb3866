"""A route in a few plain words. The commit hook prints them without loading anything for a terminal."""

from collections.abc import Sequence

from orch_ci.routing.selection import Selection
from orch_ci.wording import printable


def route_headline(types: Sequence[str], pipeline: str | None) -> str:
    shown = " + ".join(types) if len(types) <= 3 else f"{types[0]} + {len(types) - 1} more"
    return f"{shown} -> {pipeline or 'checks only'}"


def commit_line(selection: Selection) -> str:
    """Name no reviewer but those asked for. Who else reviews depends on parsing the files, which would be slow."""
    headline = route_headline([selection.choice.type, *selection.other_types], selection.choice.pipeline)
    asked = f" (asks for {', '.join(selection.mentioned)})" if selection.mentioned else ""
    return printable(f"orch-ci: {headline}{asked}")

"""Colour for a terminal. Click takes it out again where the output is not one."""

import os

import click

from orch_ci.wording import printable

_COLOURS = {
    "green": ("success",),
    "red": ("failed", "dead_letter", "error", "critical", "high"),
    "yellow": ("waiting", "retrying", "cancelled", "warning", "medium"),
    "cyan": ("running",),
}


def paint(text: str, meaning: str = "") -> str:
    """Text in the colour of a state or severity; ``bold``; or ``dim``. Escapes in the text itself are dropped."""
    text = printable(text)
    if os.environ.get("NO_COLOR") or not meaning or not text:
        return text
    colour = next((colour for colour, meanings in _COLOURS.items() if meaning in meanings), None)
    return click.style(text, fg=colour, bold=meaning == "bold" or None, dim=(not colour and meaning != "bold") or None)

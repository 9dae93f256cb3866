"""Read the loose words and shapes in which models answer."""

import json
import re
from typing import Any

from orch_ci.wording import printable

BOOLEANS = {"true": True, "yes": True, "false": False, "no": False}


def snake_case(key: str) -> str:
    """Turn ``dependsOn``, ``Depends On`` and ``depends-on`` alike into ``depends_on``."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[ -]+", "_", key.strip()).lower()


def ensure_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def means_none(text: str) -> bool:
    """Tell whether the whole text is what a model writes in place of an empty list."""
    nothing = r"none|null|false|n/a|0|-|\[\]|no(( blocking)? (issues?|concerns|findings|blockers|dependencies))?"
    return bool(re.fullmatch(rf"({nothing})( (found|identified))?\.?", text.strip(), re.I))


def as_list(value: Any) -> list[Any]:
    """Return a list, whether the agent wrote a list, a single item or nothing."""
    return [item for item in ensure_list(value) if item]


def text_of(value: Any) -> str:
    if not value:
        return ""
    return printable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)).strip()

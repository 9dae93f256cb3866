"""Render templates, and escape other people's text so that it cannot act as Markdown."""

import json
import re
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

from orch_ci.bundled import DEFAULTS
from orch_ci.wording import count, shorten

if TYPE_CHECKING:
    from jinja2 import Environment

# An underscore inside a word is no emphasis, and stays readable. "@" and "#" would ping and link.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")
_REFERENCE = re.compile(r"([@#])(?=\w)")


def escaped(text: str) -> str:
    """Escape text for use inside a line or a table's cell."""
    return _REFERENCE.sub("\\1&#8203;", _MARKUP.sub(r"\\\g<0>", " ".join(text.split())))


def code(text: str) -> str:
    line = " ".join(text.split())
    ticks = _ticks(line, 1)
    return f"`{line}`" if len(ticks) == 1 else f"{ticks} {line} {ticks}"


def code_in_cell(text: str) -> str:
    return code(text.replace("|", "\\|"))


def fenced(text: str, language: str = "text") -> str:
    return f"{_ticks(text, 3)}{language}\n{text.strip(chr(10))}\n{_ticks(text, 3)}"


def suggestion(lines: str) -> str:
    """Return GitHub's block for a replacement. Every line of it counts, and with none it deletes."""
    ticks = _ticks(lines, 3)
    if lines and not lines.endswith("\n"):
        lines += "\n"
    return f"{ticks}suggestion\n{lines}{ticks}"


def as_text(value: Any) -> str:
    """Return a string as it is, and any other data as JSON."""
    return value if isinstance(value, str) else json.dumps(value, indent=1, ensure_ascii=False)


def render(template: str, context: Mapping[str, Any]) -> str:
    return _environment().get_template(template).render(context).rstrip() + "\n"


class TemplateFaultError(Exception):
    pass


def render_own(source: str, context: Mapping[str, Any]) -> str:
    """Render a repository's own template in a sandbox, where it can reach only what it is given."""
    from jinja2 import TemplateError
    from jinja2.sandbox import ImmutableSandboxedEnvironment

    try:
        return _environment(ImmutableSandboxedEnvironment).from_string(source).render(context).rstrip() + "\n"
    except (TemplateError, TypeError, ValueError, ArithmeticError, RecursionError) as error:
        line = getattr(error, "lineno", None)
        raise TemplateFaultError(f"line {line}: {error}" if line else str(error)) from None


def _ticks(text: str, fewest: int) -> str:
    """Return more backticks than the text has in a row, so that it cannot close them."""
    return "`" * max([fewest, *(len(run) + 1 for run in re.findall(r"`+", text))])


@cache
def _environment(kind: "type[Environment] | None" = None) -> "Environment":
    from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

    environment = (kind or Environment)(
        loader=FileSystemLoader(DEFAULTS / "templates"),
        autoescape=select_autoescape(["html.j2"], default_for_string=False),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # It costs more than it saves, for a template that is compiled at every start.
    )
    environment.filters.update(
        escaped=escaped,
        code=code,
        code_in_cell=code_in_cell,
        fenced=fenced,
        as_text=as_text,
        shorten=shorten,
        counted=count,
    )
    return environment

"""Results to stdout, in the format that was asked for, and warnings to stderr."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import click
import msgspec

from orch_ci.wording import printable

if TYPE_CHECKING:
    from orch_ci.outcomes import Finding


def emit(output: str, data: object, text: Callable[[], str]) -> None:
    if output == "json":
        # Bytes, since JSON is UTF-8 whatever the console's encoding is.
        # The escape reads the same, and is no command to GitHub's runner.
        click.echo(msgspec.json.format(msgspec.json.encode(data)).replace(b"##[", rb"#\u0023["))
    else:
        click.echo(text())


def emit_findings(output: str, data: object, text: Callable[[], str], findings: Sequence["Finding"]) -> None:
    from orch_ci.report.annotations import github_annotations, sarif

    if output == "sarif":
        emit("json", sarif(findings), text)
    elif output == "github":
        click.echo(github_annotations(findings).encode(errors="replace"))
    else:
        emit(output, data, text)


def warn(warning: str) -> None:
    click.echo(printable(f"warning: {warning}"), err=True)

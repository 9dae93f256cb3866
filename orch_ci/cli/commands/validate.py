from pathlib import Path

import click

from orch_ci.cli.options import common_options, emit
from orch_ci.config.validation import find_configuration, validate_files
from orch_ci.errors import InvalidConfigurationError
from orch_ci.report.problems import validation_text


@click.command("validate")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--strict", is_flag=True, help="Make warnings errors.")
@common_options
def command(files: tuple[Path, ...], strict: bool, config: Path | None, output: str) -> int:
    """Check the configuration, and report every problem with its place.

    \b
    orch-ci validate
    orch-ci validate --strict configurations/pipelines/release.yml
    """
    validation = validate_files(find_configuration(Path.cwd(), config), files, strict=strict)
    emit(output, {"problems": validation.problems}, lambda: validation_text(validation))
    return 0 if validation.ok else InvalidConfigurationError.exit_code

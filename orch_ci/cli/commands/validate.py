from pathlib import Path

import click

from orch_ci.cli.options import finding_options
from orch_ci.cli.output import emit_findings
from orch_ci.config.validation import validate_files
from orch_ci.errors import InvalidConfigurationError
from orch_ci.report.problems import problem_findings, validation_text


@click.command("validate")
@click.argument("files", metavar="[FILE]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--strict", is_flag=True, help="Make warnings errors.")
@finding_options
def command(files: tuple[Path, ...], strict: bool, config: Path | None, output: str) -> int:
    """Check the configuration, and say where each problem is.

    \b
    orch-ci validate
    orch-ci validate --strict configurations/pipelines/release.yml
    """
    validation = validate_files(Path.cwd(), config, files, strict=strict)
    data = {"problems": validation.problems}

    def page() -> str:
        if files and not validation.files:
            return "Nothing was checked: settings go in orch-ci.yml, and pipelines in pipelines/."
        if output != "markdown":
            return validation_text(validation)
        from orch_ci.markup import render

        return render("problems.md.j2", data)

    emit_findings(output, data, page, problem_findings(validation))
    return 0 if validation.ok else InvalidConfigurationError.exit_code

"""The ``command`` back end: any program that reads a prompt on stdin and answers on stdout."""

import os
import shlex
import shutil
from pathlib import Path

from orch_ci.agents.backend import Answer, Call, UnfitError
from orch_ci.agents.backends.program import dollars
from orch_ci.agents.backends.program_files import installed_files
from orch_ci.agents.prices import priced
from orch_ci.agents.replies import reported_usage
from orch_ci.config.models.settings import BackendSettings
from orch_ci.errors import BackendUnavailableError
from orch_ci.outcomes import StageError, Usage
from orch_ci.system.environment import for_backend
from orch_ci.system.process import Capture, exit_error, run_process


class Command:
    edits = True

    def __init__(self, name: str, settings: BackendSettings, checkout: Path) -> None:
        if not settings.command:
            raise BackendUnavailableError(name, "has no command", f"Set backends.{name}.command in orch-ci.yml.")
        program = settings.command[0]
        if not shutil.which(checkout / program if "/" in program else program):
            raise BackendUnavailableError(
                name,
                f"needs {program}, which is missing or not executable",
                f"Install it, or correct backends.{name}.command.",
            )
        self.name = name
        self._settings = settings
        self._checkout = checkout

    def describe(self) -> str:
        return shlex.join(self._settings.command)

    def ask(self, call: Call) -> Answer:
        env = {**for_backend(self._settings.variables), **call.variables}
        env |= {"ORCH_AGENT": call.agent, "ORCH_MODE": call.mode, "ORCH_UNIT": call.unit}
        env |= {"ORCH_BUDGET_USD": dollars(call.dollars_left), "ORCH_BUDGET_TOKENS": str(call.tokens_left)}
        argv, stdout = self._argv(call.directory), Capture()
        sandbox = call.sandbox and call.sandbox.allowing(installed_files(argv, call.directory))
        with call.prompt.open("rb") as prompt:
            try:
                status = run_process(
                    argv,
                    cwd=call.directory,
                    env=env,
                    deadline=call.deadline,
                    log=call.log,
                    stdin=prompt,
                    stdout=stdout,
                    sandbox=sandbox,
                )
            except StageError as error:
                error.usage = self._usage(stdout)
                raise
            finally:
                call.log.write(stdout.text().encode())
        usage = self._usage(stdout)
        if status:
            failure = exit_error(f"the back end {self.name}", status)
            message = f"{failure}; see the stage's log"
            if failure.kind == "validation_error":
                raise UnfitError(message, usage)
            raise StageError(failure.kind, message, usage=usage)
        if stdout.dropped:
            raise StageError("partial_failure", "the reply is over 1 MiB; logs belong on stderr", usage=usage)
        return Answer(stdout.text(), usage)

    def _usage(self, stdout: Capture) -> Usage:
        usage = reported_usage(stdout.text())
        says_free = usage.cost_usd == 0 and not self._settings.prices
        return usage if says_free else priced(usage, self._settings)

    def _argv(self, directory: Path) -> list[str]:
        """Return the command, pointing at the user's checkout for an uncommitted program such as one in .venv."""
        argv = list(self._settings.command)
        in_venv = f".venv/bin/{argv[0]}"
        has_other_venv = os.environ.get("VIRTUAL_ENV") or (directory / ".venv").exists()
        if not has_other_venv and (self._checkout / in_venv).exists():
            argv[0] = in_venv
        for position, part in enumerate(argv[:2]):
            is_path = "/" in part or position == 1
            if is_path and os.path.isfile(self._checkout / part) and not (directory / part).exists():
                argv[position] = str(self._checkout / part)
        return argv

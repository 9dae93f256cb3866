"""The base class for vendors' agent programs: signing in, a private home folder, and output as JSON lines."""

import json
import os
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, TypeVar

import msgspec

from orch_ci.agents.backend import Answer, Call, UnfitError
from orch_ci.agents.backends.faults import BLIND, CUT_SHORT, FAILED, SILENT, Fault
from orch_ci.agents.backends.program_files import installed_files, link_into
from orch_ci.agents.backends.untrusted_files import OBEYED, find_named, set_aside
from orch_ci.agents.prices import Tokens, priced
from orch_ci.config.models.settings import BackendSettings
from orch_ci.errors import BackendUnavailableError
from orch_ci.git.worktree import INPUTS
from orch_ci.outcomes import StageError, Usage
from orch_ci.system.environment import for_backend, read_key
from orch_ci.system.process import MARKER, Capture, end_processes, run_process
from orch_ci.system.sandbox import Sandbox
from orch_ci.values import replace
from orch_ci.wording import series

if TYPE_CHECKING:
    from orch_ci.agents.backends.relay import Relay

Event = TypeVar("Event")
_LONGEST_LINE = 16 << 20


@dataclass(frozen=True)
class Launch:
    arguments: list[str]
    variables: dict[str, str] = field(default_factory=dict)
    stdin: Path | None = None  # In place of the prompt.


@dataclass(frozen=True)
class Transcript:
    stdout: Path
    status: int = 0

    def events(self, shape: type[Event]) -> Iterator[Event]:
        """Yield the lines that have this shape and skip the rest. Success needs a line that says so."""
        for line in filter(None, self._lines()):
            with suppress(ValueError, RecursionError, msgspec.ValidationError):
                yield msgspec.convert(json.loads(line.decode(errors="replace")), shape)

    @property
    def is_whole(self) -> bool:
        """Return whether every line is short enough to be read."""
        return None not in self._lines()

    def _lines(self) -> Iterator[bytes | None]:
        """Yield each line, or None in place of one that is too long to hold."""
        with suppress(FileNotFoundError), self.stdout.open("rb") as file:
            while line := file.readline(_LONGEST_LINE):
                if len(line) < _LONGEST_LINE:
                    yield line
                    continue
                while line and not line.endswith(b"\n"):
                    line = file.readline(_LONGEST_LINE)
                yield None


@dataclass(frozen=True)
class Reading:
    """The result of a transcript. There is text only if the program said that it had finished."""

    text: str = ""
    usage: Usage = Usage()
    fault: Fault | None = None
    tokens: tuple[Tokens, ...] = ()  # Those of ``usage`` by model, and with what was cached, if the program says.
    could_read: bool = True  # False if it tried to read the tree, and every try failed.


class Program(ABC):
    edits = True
    executable: ClassVar[str]
    installation: ClassVar[str]  # The command that installs it, or the page that says how.
    keys: tuple[str, ...]  # The variables that sign it in. A key from api_key_env is handed over as the first.
    variables: tuple[str, ...] = ()  # Its other variables, which it gets if they are set.
    login: ClassVar[str | None] = None  # What it keeps in the home of a user who has signed in without a key.
    # With these the key stays with us, and the program is pointed at a relay through ``call.base_url``.
    vendors_url: str | None = None
    url_variable: str | None = None  # One of its variables, which names another address.
    headers_variable: ClassVar[str | None] = None  # One of its variables, with further headers for that address.
    between_headers: ClassVar[str] = r"\n"  # A regex.
    # The paths in that home which the sandbox opens to a signed-in program. It rewrites the first when it renews them.
    login_tokens: tuple[str, ...] = ()
    login_settings: tuple[str, ...] = ()

    def __init__(self, name: str, settings: BackendSettings, checkout: Path) -> None:
        self.name = name
        self.settings = settings
        self._checkout = checkout
        self._command = self._find_command()
        self._own_variables = self.saved_variables() | for_backend([*self.variables, *settings.env])
        # The variable that the user keeps the key in, and the one in which the program gets it.
        self._source = settings.api_key_env or next((key for key in self.keys if os.environ.get(key)), None)
        self.key = self.keys[0] if settings.api_key_env else self._source
        self._secret = read_key(self._source, name) if self._source else None
        self.signed_in = not self.key and bool(self.login and os.path.isfile(Path.home() / self.login))
        if not self.has_access():
            otherwise = f", or sign in to {self.executable}" if self.login else ""
            raise BackendUnavailableError(name, "has no key", f"Set {series(self.keys, 'or')}{otherwise}.")
        self.address = None if self.signed_in else self.find_address()
        if self.address:
            self.key = self.key or self.keys[0]  # It gets the token there, even for a server that needs no key.

    @abstractmethod
    def launch(self, call: Call, home: Path) -> Launch:
        """Return how to start the program. ``home`` is empty, and is its HOME unless it is signed in and unconfined."""

    @abstractmethod
    def read(self, transcript: Transcript) -> Reading: ...

    def has_access(self) -> bool:
        """Return whether it may be able to sign in. Further variables, or the user's endpoint, may be a way in."""
        return bool(self.key or self.signed_in or self.settings.env or self.settings.base_url)

    def saved_variables(self) -> dict[str, str]:
        """Return the values that the user has given its ``variables`` in its own settings."""
        return {}

    def find_address(self) -> str | None:
        """Return where to relay its requests, or None if it must send them itself."""
        if not self.vendors_url:
            return None
        named = self.settings.base_url or self._own_variables.get(self.url_variable or "")
        if named:
            return named
        return self.vendors_url if self.key else None

    def read_failure(self, call: Call, reading: Reading) -> Fault | None:
        """Return the fault of a program that answered although its tools could not read the tree."""
        if call.wants_verdict and not reading.could_read:
            return Fault("every read failed", cause=BLIND)
        return None

    def sign_in_advice(self) -> str:
        key = self._source or self.keys[0]
        return f"sign in to {self.executable} again, or set {key}" if self.signed_in else f"check the key in {key}"

    def obeyed(self, tree: Path) -> Iterable[Path]:
        return find_named(OBEYED, tree)

    def describe(self) -> str:
        if self._source and self.address:
            return f"{self._command[0]}, with the key in {self._source}"
        if self._source:
            return f"{self._command[0]}, with the key in {self._source}, which it can read"
        access = "your own sign-in" if self.signed_in else "no key"
        return f"{self._command[0]}, with {access}"

    def ask(self, call: Call) -> Answer:
        stdout, stderr, relay = call.scratch / "stdout", Capture(), self._relay(call)
        try:
            with (
                set_aside(list(self.obeyed(call.directory)), call.directory, call.scratch / "shelf", self._checkout),
                relay.serving() if relay else nullcontext(self.settings.base_url) as base_url,
            ):
                status = self._run(replace(call, base_url=base_url), self._variables(relay), stdout, stderr)
        except StageError as error:
            error.usage = self._reading(Transcript(stdout), relay).usage
            raise
        finally:
            call.log.write(stderr.text().encode())
            with suppress(FileNotFoundError), stdout.open("rb") as lines:
                shutil.copyfileobj(lines, call.log)
        reading = self._reading(Transcript(stdout, status), relay)
        fault = reading.fault
        if reading.text.strip() and not fault and not status:
            fault = self.read_failure(call, reading)
            if not fault:
                return Answer(reading.text, reading.usage)
        fault = fault or Fault(_exit_reason(stderr.text(), status))
        if relay:
            fault = relay.explain(fault)
        failure = fault.error(self.name, self.sign_in_advice(), reading.usage, FAILED if status else SILENT)
        if isinstance(failure, UnfitError) and fault.status and not reading.usage.input_tokens:
            failure.usage = Usage(cost_usd=reading.usage.known_usd)  # The service turned it away, which is free.
        raise failure

    def _relay(self, call: Call) -> "Relay | None":
        if not self.address:
            return None
        from orch_ci.agents.backends.relay import Relay  # Its libraries are slow to import.

        lines = re.split(self.between_headers, self._own_variables.get(self.headers_variable or "", ""))
        headers = {name.strip(): value.strip() for name, _, value in (line.partition(":") for line in lines) if value}
        return Relay(call, replace(self.settings, base_url=self.address), self._secret, headers)

    def _variables(self, relay: "Relay | None") -> dict[str, str]:
        """Return its own variables: with the relay's token and no secret of its service, or else with the key."""
        own = dict(self._own_variables)
        if relay:
            for name in (self._source, self.headers_variable):
                own.pop(name or "", None)
            direct = ",".join(filter(None, [own.get("no_proxy") or own.get("NO_PROXY"), "127.0.0.1"]))
            if direct != "*,127.0.0.1":  # A star stands for every host only when it is alone.
                own |= {"no_proxy": direct, "NO_PROXY": direct}
        if self.key:
            own[self.key] = relay.token if relay else (self._secret or "")
        return own

    def _reading(self, transcript: Transcript, relay: "Relay | None") -> Reading:
        reading = self.read(transcript)
        if not transcript.is_whole:  # The line that was not read may have been the answer.
            reading = replace(reading, fault=Fault("it printed a line of over 16 MiB", cause=CUT_SHORT))
        # What it reports without having asked the relay, it has spent by another way.
        if not relay or (not relay.was_asked and (reading.text or reading.usage != Usage())):
            return replace(reading, usage=priced(reading.usage, self.settings, *reading.tokens))
        usage = relay.meter.usage
        if reading.usage.known_usd > usage.known_usd and not self.settings.prices:  # It may know prices that we lack.
            usage = Usage(0, usage.input_tokens, usage.output_tokens, reading.usage.cost_usd)
        return replace(reading, usage=usage, fault=relay.over_budget or reading.fault)

    def _run(self, call: Call, variables: Mapping[str, str], stdout: Path, stderr: Capture) -> int:
        home, temporary = call.scratch / "home", call.scratch / "tmp"
        home.mkdir()
        temporary.mkdir()
        launch = self.launch(call, home)
        env = dict(variables)
        if call.mode == "agent":  # These put the project's programs on PATH, so that the agent can run its tests.
            env |= call.variables
        sandbox = self._sandbox(call, home, temporary)
        if sandbox or not self.signed_in:
            env["HOME"] = str(home)
        env |= {"TMPDIR": str(temporary), MARKER: str(call.scratch / "output.json"), **launch.variables}
        # Stdout is a file because an exiting Node.js program drops output that a full pipe has not taken.
        with (launch.stdin or call.prompt).open("rb") as prompt, stdout.open("wb") as lines:
            argv = [*self._command, *launch.arguments]
            status = run_process(
                argv,
                cwd=call.directory,
                env=env,
                deadline=call.deadline,
                log=stderr,
                stdin=prompt,
                stdout=lines,
                sandbox=sandbox,
            )
        end_processes(env[MARKER])  # These programs start each shell command in a session of its own.
        return status

    def _sandbox(self, call: Call, home: Path, temporary: Path) -> Sandbox | None:
        """Open the call's sandbox to the program and its sign-in, and link the user's toolchains into ``home``."""
        if not call.sandbox:
            return None
        given = (self._own_variables.get(name, "") for name in (*self.variables, *self.settings.env))
        named = [Path(value) for value in given if value.startswith("/")]  # Such as a cloud's file of credentials.
        read = [*installed_files(self._command, call.directory), *filter(os.path.isfile, named), call.scratch]
        write = [home, temporary]
        if self.signed_in:
            write += [Path.home() / path for path in self.login_tokens or filter(None, [self.login])]
            read += [Path.home() / path for path in self.login_settings]
        sandbox = call.sandbox.allowing(read, write)
        if call.mode == "plan" and sandbox.write:
            sandbox = replace(sandbox, write=sandbox.write - {call.directory})
        link_into(home, sandbox)
        return sandbox

    def _find_command(self) -> list[str]:
        program, *arguments = self.settings.command or [self.executable]
        found = shutil.which(self._checkout / program if "/" in program else program)
        if found:
            return [str(Path(found).absolute()), *arguments]
        advice = f"Correct backends.{self.name}.command." if self.settings.command else f"Get it: {self.installation}"
        raise BackendUnavailableError(self.name, f"needs {program}, which is not installed", advice)


def option(flag: str, value: str | None) -> list[str]:
    return [f"{flag}={value}"] if value else []


def dollars(amount: float) -> str:
    """Return the amount as a plain decimal, with no exponent."""
    return f"{amount:.6f}".rstrip("0").rstrip(".")


def prompt_in_tree(call: Call) -> str:
    """Copy the prompt into the worktree and return its path, for a program that cannot take it on stdin."""
    (call.directory / INPUTS).mkdir(exist_ok=True)
    return Path(shutil.copy(call.prompt, call.directory / INPUTS / "prompt.md")).relative_to(call.directory).as_posix()


def _exit_reason(stderr: str, status: int) -> str:
    if not status:
        return ""
    lines = [line.strip() for line in stderr.splitlines() if line.strip()] or [""]
    complaint = next((line for line in lines if line.lower().startswith("error")), lines[-1])
    return f"exit {status}: {complaint}".removesuffix(": ")

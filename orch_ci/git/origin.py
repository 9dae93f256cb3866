"""Fetch from and push to ``origin``. Nothing else here touches the network."""

import os
import re
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from orch_ci.errors import UnavailableError
from orch_ci.git.repository import Repository, start_git
from orch_ci.wording import printable, shorten

_SILENCE_SECONDS = 60.0
# Each flag undoes a setting by which the user's git would move more than it is asked to.
_FETCH = ("fetch", "--no-tags", "--no-prune", "--no-write-fetch-head", "--recurse-submodules=no", "--refmap=")
_PUSH = ("push", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_COMPLAINTS = (r"^ ! \[[\w ]*\] .*? \((.*)\)$", r"^(?:fatal|error): (.*)$")


class OriginError(UnavailableError):
    """Origin cannot be reached, or has said no."""

    def __init__(self, reason: str) -> None:
        self.reason = reason
        super().__init__(f"Cannot use origin: {reason}. Put that right, then run this again.")


@dataclass(frozen=True)
class Origin:
    repository: Repository
    settings: Mapping[str, str] = field(default_factory=dict)  # Variables for git.

    @property
    def exists(self) -> bool:
        return self.repository.ask("config", "remote.origin.url") is not None

    def fetch(self, wanted: list[str], *flags: str) -> None:
        self._run(*_FETCH, "--progress", *flags, "--stdin", "origin", stdin="".join(f"{each}\n" for each in wanted))

    def push(self, refspecs: list[str], *flags: str) -> None:
        self._run("-c", "remote.origin.mirror=false", *_PUSH, "--progress", *flags, "origin", *refspecs)

    def references(self, pattern: str) -> list[str]:
        return [line.partition("\t")[2] for line in self._run("ls-remote", "origin", pattern).splitlines()]

    def _run(self, *args: str, stdin: str = "") -> str:
        env = {**self.settings, "GIT_DIR": str(self.repository.git_dir)}
        with start_git(args, self.repository.root, env, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            try:
                stdout, stderr = _until_silent(process, stdin.encode())
            except BaseException:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)  # With its ssh. On this signal git removes its locks.
                raise
        if process.returncode:
            raise OriginError(_reason(stderr.decode(errors="replace")))
        return stdout.decode(errors="replace")


def _until_silent(process: "subprocess.Popen[bytes]", stdin: bytes | None) -> tuple[bytes, bytes]:
    """A transfer may take any time, so long as it reports progress."""
    heard = None
    while True:
        try:
            return process.communicate(stdin, _SILENCE_SECONDS)
        except subprocess.TimeoutExpired as timeout:
            if timeout.stderr == heard:
                raise OriginError(f"it has not answered for {_SILENCE_SECONDS:g} s") from None
            stdin, heard = None, timeout.stderr


def _reason(stderr: str) -> str:
    found = (match[1] for pattern in _COMPLAINTS if (match := re.search(pattern, stderr, re.MULTILINE)))
    without_sign_in = re.sub(r"(?<=://)[^/@\s]*@", "", next(found, "no reason given"))
    return shorten(printable(without_sign_in), 200).rstrip(". ")

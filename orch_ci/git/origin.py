"""Fetch from and push to ``origin``."""

import logging
import os
import re
import signal
import subprocess
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from orch_ci.errors import UnavailableError
from orch_ci.git.job_token import as_variables
from orch_ci.git.repository import Repository, start_git
from orch_ci.wording import printable, shorten, without_credentials

_log = logging.getLogger(__name__)
_SILENCE_SECONDS = 60.0
# Each flag undoes a setting by which the user's git would move more than it is asked to.
_FETCH = ("fetch", "--no-tags", "--no-prune", "--no-write-fetch-head", "--recurse-submodules=no", "--refmap=")
_PUSH = ("push", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_ERROR_LINES = (r"^ ! \[[\w ]*\] .*? \((.*)\)$", r"^(?:fatal|error|batch response|batch request|LFS): (.*)$")
_BROKEN_RULE = re.compile(r"^remote: - (.*?)\s*$", re.M)  # As GitHub lists them.
_BRANCH_IN_THE_WAY = re.compile(r"'refs/heads/(\S+)' exists; cannot create 'refs/heads/(\S+)'")


class OriginError(UnavailableError):
    """Origin cannot be reached, or has refused the request."""

    def __init__(self, reason: str) -> None:
        self.reason = reason
        super().__init__(f"Cannot use origin: {reason}. Put that right, then run this again.")


class Origin(Struct, frozen=True):
    repository: Repository
    settings: Sequence[tuple[str, str]] = ()  # Git's, for these calls alone.
    name: str = "origin"

    @property
    def exists(self) -> bool:
        return self.name in self.repository.remotes

    def fetch(self, wanted: list[str], *flags: str) -> None:
        self._run(*_FETCH, "--progress", *flags, "--stdin", self.name, stdin="".join(f"{each}\n" for each in wanted))

    def push(self, refspecs: list[str], *flags: str) -> None:
        self._run("-c", f"remote.{self.name}.mirror=false", *_PUSH, "--progress", *flags, self.name, *refspecs)

    def references(self, pattern: str) -> list[str]:
        return list(self._tips(pattern))

    def tip_of(self, branch: str) -> str | None:
        return self._tips(f"refs/heads/{branch}").get(f"refs/heads/{branch}")

    def _tips(self, pattern: str) -> dict[str, str]:
        rows = (row.partition("\t") for row in self._run("ls-remote", self.name, pattern).split("\n"))
        return {reference: commit for commit, _, reference in rows if reference}

    def lfs(self, *args: str, stdin: str = "") -> None:
        if self.repository.ask("lfs", "version") is None:
            raise OriginError("there are files in LFS, and git-lfs is not installed")
        # Without a terminal it reports no progress unless told to, and so would seem to hang.
        settings = ("-c", "lfs.forceprogress=true", "-c", "lfs.transfer.maxretries=2")
        self._run(*settings, "lfs", *args, stdin=stdin, GIT_LFS_SKIP_SMUDGE="0")

    def variables(self) -> dict[str, str]:
        """Return the settings and the job's token as variables, for a git command that may fetch by itself."""
        if any(key.endswith(".extraheader") for key, _ in self.settings):
            return as_variables(self.settings)
        return as_variables([*self.settings, *self.repository.token_setting()])

    def _run(self, *args: str, stdin: str = "", **env: str) -> str:
        env |= {**self.variables(), "GIT_DIR": str(self.repository.git_dir)}
        with start_git(args, self.repository.root, env, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            try:
                stdout, stderr = _communicate(process, stdin.encode())
            except BaseException:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGTERM)  # With its ssh. On this signal git removes its locks.
                raise
        _log.debug("git exited with %d", process.returncode)
        if process.returncode:
            raise OriginError(_reason(stderr.decode(errors="replace")))
        return stdout.decode(errors="replace")


def _communicate(process: "subprocess.Popen[bytes]", stdin: bytes | None) -> tuple[bytes, bytes]:
    """Return the process's stdout and stderr. A transfer may take any time, so long as it reports progress."""
    last_progress: tuple[bytes | None, bytes | None] = (None, None)
    while True:
        try:
            return process.communicate(stdin, _SILENCE_SECONDS)
        except subprocess.TimeoutExpired as timeout:
            if (timeout.stdout, timeout.stderr) == last_progress:
                raise OriginError(f"it has not answered for {_SILENCE_SECONDS:g} s") from None
            stdin, last_progress = None, (timeout.stdout, timeout.stderr)


def _reason(stderr: str) -> str:
    found = (match[1] for pattern in _ERROR_LINES if (match := re.search(pattern, stderr, re.MULTILINE)))
    reason = next(found, "no reason given")
    if clash := _BRANCH_IN_THE_WAY.search(stderr):
        reason = f"git allows no branch {clash[2]} beside its branch {clash[1]}, which needs another name"
    elif rules := _BROKEN_RULE.findall(stderr):
        reason += f" ({' '.join(rules)})"
    return shorten(printable(without_credentials(reason)), 200).rstrip(". ")

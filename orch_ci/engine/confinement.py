"""Decide which sandbox each command and agent runs in.

An agent, and any command on its code, is kept from the user's files. A person's own command is confined only if the
run holds a key or a token, and then only so far that it cannot read one.
"""

import os
import tempfile
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from msgspec import Struct

from orch_ci.bundled import DEFAULTS
from orch_ci.config.models.settings import Settings
from orch_ci.errors import UnavailableError
from orch_ci.git.credentials import GitFiles, read_git_files, submodule_settings, variables_with_credentials
from orch_ci.git.repository import Repository
from orch_ci.git.submodules import is_checkout
from orch_ci.system.environment import held_credentials, in_ci
from orch_ci.system.files import SCRATCH_PREFIX, scratch_root
from orch_ci.system.sandbox import EVERYTHING, Sandbox, resolved
from orch_ci.system.toolchains import Toolchains, expand, make_folders
from orch_ci.values import replace
from orch_ci.wording import series

_NO_LANDLOCK = "this machine cannot confine commands and agents: that takes Linux 5.19 or later, with Landlock on"
_GIT_STORES = ("~/.git-credentials", "~/.config/git/credentials", "$XDG_CONFIG_HOME/git/credentials")
_WITHOUT_GIT_SCOPE = {"global": {"GIT_CONFIG_GLOBAL": os.devnull}, "system": {"GIT_CONFIG_NOSYSTEM": "1"}}


def can_confine() -> bool:
    from orch_ci.system.sandbox_launcher import MOVES_SINCE, landlock_version

    return landlock_version() >= MOVES_SINCE


class Confinement(Struct, frozen=True, dict=True):
    repository: Repository
    settings: Settings
    trusted: Path | None = None  # The copy of the base commit's rules, which has its back ends' scripts beside it.

    @cached_property
    def held(self) -> list[str]:
        """Return the names of the variables and files in which this run holds a key or a token."""
        variables = [*held_credentials(self.settings.backend_keys), *sorted(self._git_variables)]
        if self._git_files.with_credentials:
            return [*variables, "git's configuration"]
        return variables

    def warning(self, has_agents: bool, is_agents_code: bool) -> str | None:
        """Warn if the run needs a sandbox that the machine lacks. In CI, refuse an agent's code beside a key."""
        if not self.settings.sandbox.enabled or not (has_agents or is_agents_code or self.held) or can_confine():
            return None
        if is_agents_code and self.held and in_ci():
            raise UnavailableError(
                f"An agent's code would run beside {series(self.held, most=3)}, and {_NO_LANDLOCK}. "
                "Use a runner that has it, or accept the risk with sandbox: off in orch-ci.yml."
            )
        return f"Not confined: {_NO_LANDLOCK}."

    def confines(self, *, for_agent: bool) -> bool:
        return self.settings.sandbox.enabled and bool(for_agent or self.held) and can_confine()

    def sandbox(self, *, for_agent: bool) -> Sandbox | None:
        if not self.confines(for_agent=for_agent):
            return None
        if not for_agent:
            return self._for_people
        # Another stage's copy may have borrowed the checkout's .env.
        scratch_folders = set(scratch_root().glob(f"{SCRATCH_PREFIX}*"))
        return replace(self._for_agents, hidden=self._for_agents.hidden | scratch_folders)

    def environment_for(self, env: Mapping[str, str], sandbox: Sandbox | None, spare: Path) -> dict[str, str]:
        """Return the variables without those that hold git's credentials, and lead tools away from what is closed.

        The writable folder ``spare`` serves as the temporary one if a hidden path, such as the checkout, lies in that.
        """
        if not sandbox:
            return dict(env)
        env = {name: value for name, value in env.items() if name not in self._git_variables}
        if not sandbox.hidden:
            return env
        for file, scope in self._git_files.with_credentials.items():
            if file.resolve() in sandbox.hidden:
                env |= _WITHOUT_GIT_SCOPE.get(scope, {})
        temporary = Path(tempfile.gettempdir()).resolve()
        if any(path.is_relative_to(temporary) for path in sandbox.hidden):
            env["TMPDIR"] = str(spare)
        if Path.home().resolve() in sandbox.hidden:  # pre-commit's cache stays closed, since each commit runs its code.
            env |= {"PRE_COMMIT_HOME": str(spare / "pre-commit"), "GOLANGCI_LINT_CACHE": str(spare / "golangci-lint")}
        return env

    @cached_property
    def _git_variables(self) -> set[str]:
        return variables_with_credentials()

    @cached_property
    def _git_files(self) -> GitFiles:
        return read_git_files(self.repository)

    @cached_property
    def _git_credentials(self) -> frozenset[Path]:
        files = [*self._git_files.with_credentials, *filter(os.path.exists, expand(_GIT_STORES))]
        if self._git_files.with_credentials:
            files += submodule_settings(self.repository.git_dir)
        return resolved(files)

    @cached_property
    def _for_people(self) -> Sandbox:
        if self._git_credentials:  # Make the caches now: a new folder on the way to a hidden file cannot be read.
            Toolchains.load().caches()
        return self._with_configured_paths(Sandbox(hidden=self._git_credentials))

    @cached_property
    def _for_agents(self) -> Sandbox:
        toolchains, repository = Toolchains.load(), self.repository
        private = [repository.root, repository.common_dir, *expand(toolchains.hidden)]
        private += filter(is_checkout, repository.root.parents)
        if repository.common_dir.name == ".git":  # In a linked worktree, the main checkout is the user's too.
            private.append(repository.common_dir.parent)
        hidden = self._git_credentials | (resolved(filter(os.path.exists, private)) - EVERYTHING)  # HOME may be "/".
        sandbox = Sandbox(write=frozenset(), hidden=hidden, sockets=frozenset()).allowing(
            read=[DEFAULTS / "templates/python", *toolchains.readable(), *self._git_files.users_own],
            write=[Path(tempfile.gettempdir()), *toolchains.caches()],
        )
        return self._with_configured_paths(sandbox.allowing(read=self.trusted.parent.iterdir() if self.trusted else []))

    def _with_configured_paths(self, sandbox: Sandbox) -> Sandbox:
        """Add the settings' paths. One that is itself hidden is opened, but not those that are hidden inside it."""
        settings, root = self.settings.sandbox, self.repository.root
        read, write = resolved(expand(settings.read, root)), resolved(make_folders(settings.write, root))
        sandbox = replace(sandbox.allowing(read, write), hidden=sandbox.hidden - read - write)
        if sandbox.sockets is None:
            return sandbox
        return replace(sandbox, sockets=write)

"""Which back ends play a role."""

from collections.abc import Callable
from pathlib import Path

from orch_ci.agents.backend import Backend
from orch_ci.agents.command import CommandBackend
from orch_ci.config.settings import BackendSettings, Settings
from orch_ci.errors import InvalidInputError, UnavailableError
from orch_ci.wording import did_you_mean

_TYPES: dict[str, Callable[[str, BackendSettings, Path], Backend]] = {"command": CommandBackend}


class Casting:
    """Which back ends play each role. None does until the user names one, so nothing is spent unasked."""

    def __init__(self, settings: Settings, checkout: Path, chosen: str | None = None) -> None:
        if chosen and chosen not in settings.backend_names:
            hint = did_you_mean(chosen, settings.backend_names).capitalize()
            raise InvalidInputError(f"There is no back end '{chosen}'. {hint}Define it under backends in orch-ci.yml.")
        self._settings = settings
        self._checkout = checkout
        self._chosen = chosen

    def names(self, role: str) -> tuple[str, ...]:
        """In order of preference."""
        roles = self._settings.agents
        return (self._chosen,) if self._chosen else roles.get(role, roles.get("default", ()))

    def available(self, role: str, *, edits: bool = False) -> list[Backend]:
        """The role's back ends that are there, and can edit if that is asked. Raises if it has some, and none is."""
        backends, faults = [], []
        for name in self.names(role):
            try:
                backend = self._backend(name)
            except UnavailableError as fault:
                faults.append(fault)
                continue
            if backend.edits or not edits:
                backends.append(backend)
            else:
                faults.append(
                    UnavailableError(
                        f"The back end '{name}' cannot edit files, and {role} must. "
                        f"Name one that can under agents.{role} in orch-ci.yml, or with --backend."
                    )
                )
        if faults and not backends:
            raise faults[0]
        return backends

    def _backend(self, name: str) -> Backend:
        settings = self._settings.backends.get(name, BackendSettings(type=name))
        if settings.type not in _TYPES or (settings.type == "command" and not settings.command):
            raise UnavailableError(
                f"The back end '{name}' cannot run: this version has only back ends with a command. "
                f"Define backends.{name}.command in orch-ci.yml."
            )
        return _TYPES[settings.type](name, settings, self._checkout)

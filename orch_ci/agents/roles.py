"""Choose and construct the back ends for a role."""

from functools import partial
from importlib import import_module
from pathlib import Path
from typing import cast

from orch_ci.agents.backend import Backend
from orch_ci.agents.plugin import BackendFactory, Plugin
from orch_ci.config.models.settings import BackendSettings, Settings, backend_plugins
from orch_ci.errors import InvalidInputError, UnavailableError
from orch_ci.wording import as_sentence, did_you_mean

_CLASSES = {name.lower(): name for name in ("Claude", "Gemini", "Codex", "OpenCode", "Cursor", "OpenAI", "Command")}


class RoleBackends:
    """The back ends of each role. A role has none until the user names one, so nothing is spent unasked."""

    def __init__(
        self, settings: Settings, checkout: Path, chosen: str | None = None, cheaper: str | None = None
    ) -> None:
        """``chosen`` plays every role. ``cheaper`` is tried first, for each role that has a back end."""
        if chosen and not settings.has_backend(chosen):
            hint = as_sentence(did_you_mean(chosen, settings.backend_names))
            raise InvalidInputError(f"There is no back end '{chosen}'. {hint}Define it under backends in orch-ci.yml.")
        self._settings = settings
        self._checkout = checkout
        self._chosen = chosen
        self._cheaper = cheaper

    def names(self, role: str) -> tuple[str, ...]:
        """Return the names of the role's back ends, in order of preference."""
        if self._chosen:
            return (self._chosen,)
        roles = self._settings.agents
        names = roles.get(role, roles.get("default", ()))
        if names and self._cheaper:
            return tuple(dict.fromkeys([self._cheaper, *names]))
        return names

    def available(self, role: str, *, edits: bool = False) -> list[Backend]:
        """Return the role's usable back ends, or with ``edits`` those that edit. Raise if all of them fail."""
        backends, faults = [], []
        for name in self.names(role):
            try:
                backend = self.backend(name)
            except UnavailableError as fault:
                faults.append(fault)
                continue
            if backend.edits or not edits:
                backends.append(backend)
            else:
                advice = f"Name one that can under agents.{role} in orch-ci.yml, or with --backend."
                faults.append(UnavailableError(f"The back end '{name}' cannot edit files, and {role} must. {advice}"))
        if faults and not backends:
            raise faults[0]
        return backends

    def backend(self, name: str) -> Backend:
        """Construct the back end. Raise ``UnavailableError`` if it cannot run here."""
        settings = self._settings.backends.get(name, BackendSettings(type=name))
        return _factory(settings.type)(name, settings, self._checkout)


def _factory(kind: str) -> BackendFactory:
    """Import a back end's class on use, which keeps start-up fast. A plug-in cannot replace a built-in one."""
    if kind in _CLASSES:
        return cast(BackendFactory, getattr(import_module(f"orch_ci.agents.backends.{kind}"), _CLASSES[kind]))
    try:
        return partial(Plugin, backend_plugins()[kind].load())
    except (Exception, SystemExit) as error:
        raise UnavailableError(f"The plug-in for '{kind}' cannot be loaded: {error!r}. Install it again.") from None

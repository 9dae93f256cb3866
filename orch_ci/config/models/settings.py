"""The settings of ``orch-ci.yml``. Their defaults are in the bundled file of that name."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import msgspec
from msgspec import Struct

from orch_ci.config.models.routing_rules import HookSettings
from orch_ci.config.overlay import deep_merge
from orch_ci.outcomes import ErrorKind
from orch_ci.system.secret_names import names_a_secret

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

BackoffType = Literal["exponential", "linear", "fixed"]
BACKEND_TYPES = ("claude", "gemini", "codex", "opencode", "cursor", "openai", "command")


@dataclass(frozen=True)
class Commands:
    setup: str | None = None
    test: str | None = None
    test_files: str | None = None
    lint: str | None = None


class Package(Struct, frozen=True):
    path: str = ""
    needs: tuple[str, ...] = ()
    commands: Commands = Commands()


class CheckSettings(Struct, frozen=True):
    level: Literal["fail", "warn", "ignore"]
    exclude: tuple[str, ...] = ()


class Prices(Struct, frozen=True):
    """In dollars for a million tokens."""

    input: float
    output: float


class BackendSettings(Struct, frozen=True):
    type: str = "command"
    command: tuple[str, ...] = ()
    env: tuple[str, ...] = ()
    api_key_env: str | None = None
    model: str | None = None
    base_url: str | None = None
    max_turns: int = 40
    max_input_kb: int = 300
    max_output_tokens: int | None = None
    prices: Prices | None = None
    options: dict[str, Any] = {}  # A plug-in's own.

    @property
    def variables(self) -> tuple[str, ...]:
        return (*self.env, self.api_key_env) if self.api_key_env else self.env

    @property
    def is_free(self) -> bool:
        return self.prices == Prices(0, 0)


class Backoff(Struct, frozen=True):
    type: BackoffType
    base_ms: float
    max_ms: float


class RetryPolicy(Struct, frozen=True):
    max_retries: int
    backoff: Backoff
    retry_conditions: tuple[ErrorKind, ...]
    no_retry: tuple[ErrorKind, ...]


class Budget(Struct, frozen=True):
    max_cost_usd: float
    max_agent_calls: int
    max_minutes: float
    max_cost_usd_per_pull_request: float
    max_unpriced_tokens: int
    min_share_usd: float


class StateSettings(Struct, frozen=True):
    store: Literal["git", "folder", "surrealdb"]
    path: str
    push: bool
    logs: Literal["failed", "all", "none"]
    lease_seconds: float


class TeamSettings(Struct, frozen=True):
    onboard: Literal["needed", "always", "never"]


class LowRisk(Struct, frozen=True):
    below: float
    backend: str


class HighRisk(Struct, frozen=True):
    at_least: float
    panel: tuple[str, ...]


class ReviewSettings(Struct, frozen=True):
    everything: bool
    floor: float
    verify: bool
    low: LowRisk | None = None
    high: HighRisk | None = None


class GitHubSettings(Struct, frozen=True):
    enforce: bool
    drafts: bool
    comment: bool
    review: bool
    labels: bool
    status_context: str
    issue_label: str


class SandboxSettings(Struct, frozen=True):
    enabled: bool = True
    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    env: tuple[str, ...] = ()


class Settings(Struct, frozen=True):
    checks: dict[str, CheckSettings]
    retry: RetryPolicy
    budget: Budget
    state: StateSettings
    team: TeamSettings
    review: ReviewSettings
    hooks: HookSettings
    github: GitHubSettings
    protected_paths: tuple[str, ...]
    payload_budget: int
    uat: bool
    commands: Commands = Commands()
    packages: dict[str, Package] = {}
    artifacts: tuple[str, ...] = ()
    reports: tuple[str, ...] = ()
    sandbox: SandboxSettings = SandboxSettings()
    backends: dict[str, BackendSettings] = {}
    agents: dict[str, tuple[str, ...]] = {}

    @property
    def all_commands(self) -> list[Commands]:
        return [self.commands, *(package.commands for package in self.packages.values())]

    def has_command(self, name: str) -> bool:
        """Return whether the repository, or any of its packages, has this command."""
        return any(getattr(commands, name) for commands in self.all_commands)

    @property
    def backend_names(self) -> list[str]:
        return list(dict.fromkeys([*self.backends, *BACKEND_TYPES, *backend_plugins()]))

    def has_backend(self, name: str) -> bool:
        """Return whether the back end exists. Plug-ins are looked for last, since that is slow."""
        return name in self.backends or name in BACKEND_TYPES or name in backend_plugins()

    @property
    def backend_keys(self) -> set[str]:
        """Return the names of the variables that hold back ends' credentials."""
        return {
            name
            for backend in self.backends.values()
            for name in backend.variables
            if name == backend.api_key_env or names_a_secret(name)
        }


def backend_plugins() -> dict[str, "EntryPoint"]:
    from importlib.metadata import entry_points

    return {plugin.name: plugin for plugin in entry_points(group="orch_ci.backends")}


def scalar_text(value: object) -> str:
    """Return a YAML scalar as it was typed: YAML reads the command ``true`` as a boolean."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def build_settings(defaults: dict[str, Any], own: dict[str, Any]) -> Settings:
    """Build the settings from the default file's data, and the repository's in their long form."""
    data = deep_merge(long_form(defaults), own)
    data["backends"] = {
        name: {"type": "command" if "command" in each else name, **each} for name, each in data["backends"].items()
    }
    for mapping in data["backends"].values():
        _drop_incomplete(mapping, "prices", Prices)
    data["review"] = dict(data["review"])
    _drop_incomplete(data["review"], "low", LowRisk)
    _drop_incomplete(data["review"], "high", HighRisk)
    data["checks"] = {name: data["checks"][name] for name in defaults["checks"]}
    # Asking for a kind to be retried takes it off the default list of those that never are.
    asked = own.get("retry", {})
    if "no_retry" not in asked:
        never = [kind for kind in data["retry"]["no_retry"] if kind not in asked.get("retry_conditions", ())]
        data["retry"] = {**data["retry"], "no_retry": never}
    return msgspec.convert(data, Settings, strict=False)


def _drop_incomplete(mapping: dict[str, Any], key: str, model: type[Struct]) -> None:
    """Remove a setting that lacks one of its keys. The schema's check has reported that."""
    if not set(model.__struct_fields__).issubset(mapping.get(key) or ()):
        mapping.pop(key, None)


def long_form(data: dict[str, Any]) -> dict[str, Any]:
    """Expand each setting that is written in its short form."""
    packages, checks, agents = (data.get(key, {}) for key in ("packages", "checks", "agents"))
    data = dict(data)
    data["packages"] = {
        name: {**each, "commands": _as_texts(each.get("commands", {}))} for name, each in packages.items()
    }
    sandbox = data.get("sandbox")
    if isinstance(sandbox, dict):
        data["sandbox"] = {**sandbox, "enabled": True}
    elif sandbox is not None:  # YAML reads a bare "off" as false.
        data["sandbox"] = {"enabled": sandbox not in (False, "off")}
    data["commands"] = _as_texts(data.get("commands", {}))
    data["checks"] = {name: {"level": check} if isinstance(check, str) else check for name, check in checks.items()}
    data["agents"] = {role: [names] if isinstance(names, str) else names for role, names in agents.items()}
    data.setdefault("backends", {})
    return data


def _as_texts(commands: dict[str, Any]) -> dict[str, str]:
    return {name: scalar_text(command) for name, command in commands.items()}
